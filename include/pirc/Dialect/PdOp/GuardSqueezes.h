#ifndef PIRC_DIALECT_PDOP_GUARDSQUEEZES_H
#define PIRC_DIALECT_PDOP_GUARDSQUEEZES_H

#include "pirc/Dialect/PdOp/PdOpDialect.h"
#include "pirc/Meta/Squeeze.h"

namespace pirc::pd {

struct SqueezeHints {
  /// Outcomes that must hold, and those to try first.
  SqueezeOutcomes known, likely;
};

/// Finds outcomes for the squeezes whose rank is open, under which the program
/// is valid, and turns each into a `guarded_squeeze`. Returns those outcomes.
mlir::FailureOr<SqueezeOutcomes> guardSqueezes(mlir::func::FuncOp program,
                                               const SqueezeHints &hints = {});

/// Infers types as far as the program is valid, and returns the outcomes that
/// follow from them. Reports nothing.
SqueezeOutcomes predictSqueezes(mlir::func::FuncOp program,
                                const SqueezeOutcomes &known);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_GUARDSQUEEZES_H
