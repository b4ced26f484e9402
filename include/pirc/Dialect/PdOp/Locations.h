// Locations follow an op through every rewrite and into execution, where they
// name it in errors, and tell `--verify` which source value it computes.

#ifndef PIRC_DIALECT_PDOP_LOCATIONS_H
#define PIRC_DIALECT_PDOP_LOCATIONS_H

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Location.h"

namespace pirc::pd {

/// "model.mlir:3:8", or for JSON, which has no lines, "model.json: %12".
std::string describe(mlir::Location loc);
/// The diagnostic and its notes, a line each.
std::string describe(const mlir::Diagnostic &diagnostic);

/// What a model calls an op. Its location is named "VALUE" or "VALUE in LAYER".
struct SourceName {
  /// "%12", or the name of a variable.
  llvm::StringRef value;
  /// "/Head/Conv2D_1/", or empty.
  llvm::StringRef layer;
};
/// One for each named op that went into the op at `loc`, in their order.
llvm::SmallVector<SourceName> sourceNamesOf(mlir::Location loc);

/// For an op that helps the one at `loc`, and computes no value of the source.
mlir::Location helperLoc(mlir::Location loc);
/// For an op that computes the value at `loc` with its channels last.
mlir::Location channelsLastLoc(mlir::Location loc);
/// Marks the op at `loc` as the `index`th of the source program.
mlir::Location numberedLoc(mlir::Location loc, unsigned index);

/// The numbered op whose results an op computes. Of fused ops, that is the
/// last.
struct Origin {
  unsigned index;
  bool channelsLast;
};
std::optional<Origin> originOf(mlir::Location loc);

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_LOCATIONS_H
