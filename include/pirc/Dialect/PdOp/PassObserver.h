// How a tool hears what passes do, and what they decline to do. MLIR's own pass
// statistics count nothing in a release build of LLVM.

#ifndef PIRC_DIALECT_PDOP_PASSOBSERVER_H
#define PIRC_DIALECT_PDOP_PASSOBSERVER_H

#include "mlir/IR/DialectInterface.h"
#include "pirc/Dialect/PdOp/PdOpDialect.h"

namespace pirc::pd {

/// A tool adds one to its context's `pd_op` dialect. `applyPatterns` tells it
/// of each pattern that succeeds, and of each `notifyMatchFailure`.
class PassObserver : public mlir::DialectInterface::Base<PassObserver> {
public:
  explicit PassObserver(mlir::Dialect *dialect) : Base(dialect) {}

  /// Null if nobody listens, so that no reason has to be found.
  static PassObserver *of(mlir::MLIRContext *context) {
    auto *dialect = context->getLoadedDialect<PdOpDialect>();
    return dialect ? dialect->getRegisteredInterface<PassObserver>() : nullptr;
  }

  virtual void count(llvm::StringRef statistic) = 0;
  /// `op` was a candidate for `rewrite`, but stays as it is.
  virtual void missed(mlir::Operation *op, llvm::StringRef rewrite,
                      llvm::StringRef reason) = 0;
};

inline void countStatistic(mlir::Operation *op, llvm::StringRef statistic) {
  if (PassObserver *observer = PassObserver::of(op->getContext()))
    observer->count(statistic);
}

} // namespace pirc::pd

#endif // PIRC_DIALECT_PDOP_PASSOBSERVER_H
