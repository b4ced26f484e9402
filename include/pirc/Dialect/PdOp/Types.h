// Conversions between MLIR's types and attributes and those of the rules.

#ifndef PIRC_DIALECT_PDOP_TYPES_H
#define PIRC_DIALECT_PDOP_TYPES_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"
#include "pirc/Meta/OpSchema.h"
#include "pirc/Support/Tensor.h"

namespace pirc::pd {

/// `DType::None` and MLIR's `none` stand for each other.
mlir::Type toElementType(mlir::MLIRContext *context, DType dtype);
mlir::Type toType(mlir::MLIRContext *context, const TensorView &tensor,
                  mlir::Attribute encoding = {});
/// `old` as a rule describes it. An array, of which rules see only the bytes,
/// keeps its type.
mlir::Type withView(mlir::Type old, const TensorView &tensor);
/// These throw an `Error` for what pirc has no tensor for. An array's view is
/// of its bytes.
DType toDType(mlir::Type element);
TensorView toView(mlir::Type type);
inline TensorView typeOf(mlir::Value value) { return toView(value.getType()); }

mlir::Attribute toAttribute(mlir::MLIRContext *context, const AttrValue &value);
/// Nothing, if the attribute is not of that kind.
std::optional<AttrValue> toAttrValue(mlir::Attribute attr, AttrKind kind);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_TYPES_H
