#ifndef PIRC_DIALECT_PDOP_UPGRADE_H
#define PIRC_DIALECT_PDOP_UPGRADE_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"

namespace pirc::pd {

/// Whether the op is as an earlier format version stored it. Text carries no
/// version, so this goes by its form. The verifier leaves such an op alone, so
/// that MLIR's own parser reads a stored program too.
bool hasOldForm(mlir::Operation *op);
/// What format version 1 stated, in attributes, of the tensor that an op reads
/// from an array. Callers of the op's builder may still do so.
std::optional<TensorView> oldReadType(mlir::DictionaryAttr attrs);

/// Brings a verified program up to the current format, and verifies it again.
mlir::LogicalResult upgrade(mlir::func::FuncOp program);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_UPGRADE_H
