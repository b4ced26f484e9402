// Tensors as attributes. Small ones are inline. Large ones are resources, which
// the context keeps until they are released.

#ifndef PIRC_DIALECT_PDOP_CONSTANTS_H
#define PIRC_DIALECT_PDOP_CONSTANTS_H

#include "pirc/Dialect/PdOp/StructureOps.h"

namespace pirc::pd {

/// The most elements that count as a shape, or a list of axes or sizes. Such
/// tensors are computed on the host, and before the run where they can be.
inline constexpr int64_t kSmallTensorElements = 64;
bool isSmall(const TensorView &type);

mlir::ElementsAttr toElements(mlir::MLIRContext *context, const Tensor &tensor);
/// A resource on memory that `tensor` keeps alive, which need not be aligned.
mlir::ElementsAttr toResource(mlir::MLIRContext *context, const Tensor &tensor,
                              llvm::StringRef name);
/// Gives a resource `tensor`'s memory, and counts it among those to release.
void adoptResource(mlir::DenseResourceElementsAttr resource,
                   const Tensor &tensor);
/// Throws unless the attribute holds all of its elements.
void checkDense(mlir::ElementsAttr elements);
/// May borrow the attribute's memory.
Tensor toTensor(mlir::ElementsAttr elements);
/// The same elements under a type with another encoding.
mlir::ElementsAttr withType(mlir::ElementsAttr elements, mlir::Type type);

mlir::Value createConstant(mlir::OpBuilder &builder, mlir::Location loc,
                           const Tensor &tensor);
/// A list of i64, as ops take their shapes and axes.
mlir::Value createInts(mlir::OpBuilder &builder, mlir::Location loc,
                       Ints values);
/// One number, with the shape [1].
mlir::Value createScalar(mlir::OpBuilder &builder, mlir::Location loc,
                         double value, DType dtype = DType::F64);
bool isConstant(mlir::Value value);
/// The contents of a constant, or of a small tensor that an op makes from its
/// attributes alone.
std::optional<Tensor> contentsOf(mlir::Value value);

/// Makes a constant of each parameter that has a value, and is never written.
void freezeParameters(mlir::func::FuncOp program);

/// Frees a resource's memory. Only a context's owner may call these.
void releaseResource(mlir::ElementsAttr elements);
void releaseUnusedResources(mlir::Operation *root);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_CONSTANTS_H
