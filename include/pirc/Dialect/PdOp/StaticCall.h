#ifndef PIRC_DIALECT_PDOP_STATICCALL_H
#define PIRC_DIALECT_PDOP_STATICCALL_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"

namespace pirc::pd {

/// An op in IR as the `Call` that rules and kernels take. Host operands have
/// their data where it is known. Throws an `Error` if the op is malformed.
class StaticCall {
public:
  explicit StaticCall(SchemaOp op);
  StaticCall(const OpSchema &schema, mlir::DictionaryAttr attributes,
             llvm::ArrayRef<int32_t> groupSizes, mlir::ValueRange values,
             mlir::TypeRange resultTypes);

  /// Refers to this object's members.
  Call get() { return {&schema, attrs, groupSizes, operands, results}; }
  void setOperand(unsigned index, const Tensor &contents);

  const OpSchema &schema;
  std::vector<AttrValue> attrs;
  std::vector<int32_t> groupSizes;
  std::vector<TensorView> operands, results;

private:
  std::vector<Tensor> held;
};

/// Runs `body`, and reports an `Error` from it as a diagnostic on `op`.
mlir::LogicalResult reportErrors(mlir::Operation *op,
                                 llvm::function_ref<void()> body);
/// Throws unless the rule accepts the call, and agrees with its result types.
void checkAgainstRule(StaticCall &call);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_STATICCALL_H
