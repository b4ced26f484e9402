// What the rewrites that move transposes share.

#ifndef PIRC_LIB_DIALECT_PDOP_TRANSFORMS_RELAYOUT_H
#define PIRC_LIB_DIALECT_PDOP_TRANSFORMS_RELAYOUT_H

#include "GraphBuilder.h"

namespace pirc::pd {

/// Whether the reshape is known to give the batch size that `source` has.
bool keepsBatch(ReshapeOp op, mlir::Value source);

/// Gives each op that reads only the shape of the transpose's result that of
/// its operand, in the same order. Then no data need move for their sake.
void readShapesThrough(TransposeOp op, mlir::RewriterBase &rewriter);

/// Carries the keys and the values that a loop appends to with their positions
/// before their heads, where appending moves nothing.
mlir::LogicalResult reorderCache(FusedAttentionOp op,
                                 mlir::PatternRewriter &rewriter);

} // namespace pirc::pd

#endif // PIRC_LIB_DIALECT_PDOP_TRANSFORMS_RELAYOUT_H
