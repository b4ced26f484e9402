// Matches Paddle's ops and attributes with pirc's schemas.

#ifndef PIRC_LIB_PADDLE_SCHEMAS_H
#define PIRC_LIB_PADDLE_SCHEMAS_H

#include "mlir/IR/OperationSupport.h"
#include "pirc/Meta/OpSchema.h"
#include "pirc/Paddle/Program.h"

namespace pirc::paddle {

struct ResolvedOp {
  const OpSchema *schema = nullptr;
  /// Whether it is the `name_` form.
  bool isInplace = false;
};

/// The schema is null if pirc does not have the op.
ResolvedOp resolve(mlir::MLIRContext *context, llvm::StringRef name);

/// Attributes for Paddle's own bookkeeping, none of which changes a result.
bool isBookkeeping(llvm::StringRef name);
/// Whether the attribute is this number, or a list of it.
bool holdsOnly(const Attribute &attr, double number);
/// Throws if the attribute, which is called `name`, is of another kind.
AttrValue convertAttribute(const Attribute &attr, AttrKind kind,
                           llvm::StringRef name);
/// Gives every attribute its one width, and its default if it is absent. Throws
/// for one that is unknown and may change the result, or of another kind.
mlir::NamedAttrList convertAttributes(mlir::MLIRContext *context,
                                      const OpSchema &schema, const Op &op);
/// A number or a list that older programs give as an attribute, where newer
/// ones have an operand.
Tensor attributeAsTensor(const Attribute &attr, const OperandSpec &operand);

} // namespace pirc::paddle

#endif // PIRC_LIB_PADDLE_SCHEMAS_H
