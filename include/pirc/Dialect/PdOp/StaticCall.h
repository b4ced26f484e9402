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
  Call get() {
    return {&schema, attrs, groupSizes, operands,   results,
            nullptr, steps, algorithm,  areConstant};
  }
  void setOperand(unsigned index, const Tensor &contents);

  const OpSchema &schema;
  std::vector<AttrValue> attrs;
  std::vector<int32_t> groupSizes;
  std::vector<TensorView> operands, results;
  std::vector<Step> steps;
  Algorithm algorithm = Algorithm::Direct;

private:
  llvm::SmallVector<uint8_t> areConstant;
  std::vector<Tensor> held;
};

/// Where the layers that throw meet MLIR: runs `body`, and turns an `Error`
/// into a failure, and into a diagnostic on the op if there is a location.
mlir::LogicalResult reportErrors(std::optional<mlir::Location> loc,
                                 mlir::OperationName op,
                                 llvm::function_ref<void()> body);
/// The same for an op that exists, and that `body` does not erase.
mlir::LogicalResult reportErrors(mlir::Operation *op,
                                 llvm::function_ref<void()> body);
/// Throws unless the rule accepts the call, and agrees with its result types.
void checkAgainstRule(StaticCall &call);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_STATICCALL_H
