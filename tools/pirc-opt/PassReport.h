// What pirc-opt says about passes: missed rewrites, statistics and fallbacks.

#ifndef PIRC_TOOLS_PIRC_OPT_PASSREPORT_H
#define PIRC_TOOLS_PIRC_OPT_PASSREPORT_H

#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/Regex.h"

#include <map>

namespace pirc {

struct ReportOptions {
  bool explains(llvm::StringRef pass) const {
    return missedIn && missedIn->match(pass);
  }

  /// Matches the flags of the passes whose missed rewrites become remarks.
  std::optional<llvm::Regex> missedIn;
  std::optional<mlir::PassDisplayMode> statistics;
};

/// Follows the one pass manager of a context, which runs on one thread.
class PassReport : public mlir::PassInstrumentation {
public:
  static PassReport &attachTo(mlir::PassManager &manager,
                              const ReportOptions &options);
  explicit PassReport(const ReportOptions &options) : options(options) {}

  bool hasRun(llvm::StringRef pass) const;
  void printStatistics(llvm::raw_ostream &os) const;

private:
  struct Observer;
  using Counts = std::map<std::string, int64_t>;

  void runBeforePass(mlir::Pass *pass, mlir::Operation *op) override;
  void runAfterPass(mlir::Pass *pass, mlir::Operation *op) override;

  const ReportOptions &options;
  mlir::Pass *current = nullptr;
  llvm::MapVector<mlir::Pass *, Counts> counts;
};

/// Sums up the remarks on kernel fallbacks.
class FallbackSummary {
public:
  /// Fails for a diagnostic of another kind.
  mlir::LogicalResult take(mlir::Diagnostic &diagnostic);
  void print(llvm::raw_ostream &os) const;

private:
  std::map<std::string, int64_t> counts;
  int64_t total = 0;
};

} // namespace pirc

#endif // PIRC_TOOLS_PIRC_OPT_PASSREPORT_H
