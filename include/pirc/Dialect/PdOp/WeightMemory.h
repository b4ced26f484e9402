// Keeps the compiler from holding a model's weights more than once.

#ifndef PIRC_DIALECT_PDOP_WEIGHTMEMORY_H
#define PIRC_DIALECT_PDOP_WEIGHTMEMORY_H

#include "pirc/Dialect/PdOp/Constants.h"

namespace pirc::pd {

/// Whether one more copy of the tensor would show in the peak of loading.
bool isHuge(const TensorView &type);

/// As `toTensor`, but a huge tensor is not copied to align it, and those in
/// Paddle's files are at any address. `convertElements` can read such data.
Tensor toUnalignedTensor(mlir::ElementsAttr elements);

/// Lets `collectWeights` work from now on. Only a context's owner may call
/// this, once it needs no other module's weights.
void allowCollectingWeights(mlir::MLIRContext *context);
/// Now and then, frees the weights that nothing in `op`'s module reads. A pass
/// calls it between rewrites, and must later erase the constants without uses.
void collectWeights(mlir::Operation *op);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_WEIGHTMEMORY_H
