#include "PassReport.h"

#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PdOp/StructureOps.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Support/Message.h"
#include "llvm/Support/Format.h"

using namespace mlir;
using namespace pirc;

struct PassReport::Observer : pd::PassObserver {
  Observer(Dialect *dialect, PassReport &report)
      : PassObserver(dialect), report(report) {}

  void count(StringRef statistic) override {
    if (report.current)
      ++report.counts[report.current][statistic.str()];
  }

  void missed(Operation *op, StringRef rewrite, StringRef reason) override {
    count(message(rewrite, " missed"));
    if (!report.current ||
        !report.options.explains(report.current->getArgument()))
      return;
    auto call = dyn_cast<phi::CallOp>(op);
    emitRemark(op->getLoc())
        << message(rewrite, " missed '",
                   call ? call.getKernel() : op->getName().stripDialect(),
                   "': ", reason, " [", report.current->getArgument(), "]");
  }

  PassReport &report;
};

PassReport &PassReport::attachTo(PassManager &manager,
                                 const ReportOptions &options) {
  auto owned = std::make_unique<PassReport>(options);
  PassReport &report = *owned;
  manager.addInstrumentation(std::move(owned));
  if (options.missedIn || options.statistics)
    manager.getContext()
        ->getOrLoadDialect<pd::PdOpDialect>()
        ->addInterface<Observer>(report);
  return report;
}

/// Of the functions' bodies, less their terminators and their constants. A
/// fusion counts as one op.
static int64_t countOps(Operation *root) {
  int64_t count = 0;
  root->walk([&](Operation *op) {
    count += !isa<ModuleOp, func::FuncOp>(op) &&
             !isa<pd::FusionOp>(op->getParentOp()) &&
             !op->hasTrait<OpTrait::IsTerminator>() &&
             !op->hasTrait<OpTrait::ConstantLike>();
  });
  return count;
}

void PassReport::runBeforePass(Pass *pass, Operation *op) {
  // The adaptors that hold nested passes have no flag.
  if (pass->getArgument().empty())
    return;
  current = pass;
  counts[pass]["ops before"] += options.statistics ? countOps(op) : 0;
}

void PassReport::runAfterPass(Pass *pass, Operation *op) {
  if (std::exchange(current, nullptr) && options.statistics)
    counts[pass]["ops after"] += countOps(op);
}

bool PassReport::hasRun(StringRef pass) const {
  return llvm::any_of(llvm::make_first_range(counts),
                      [&](Pass *each) { return each->getArgument() == pass; });
}

void PassReport::printStatistics(raw_ostream &os) const {
  if (!options.statistics)
    return;
  std::vector<std::pair<std::string, Counts>> sections;
  std::map<std::string, Counts> merged;
  for (const auto &[pass, own] : counts) {
    std::string title =
        message(pass->getName(), " (", pass->getArgument(), ")");
    sections.emplace_back(title, own);
    for (const auto &[name, count] : own)
      merged[title][name] += count;
  }
  if (options.statistics == PassDisplayMode::List)
    sections.assign(merged.begin(), merged.end());

  std::string rule = "===" + std::string(73, '-') + "===\n";
  (os << rule).indent(25) << "... Pass statistics report ...\n" << rule;
  for (auto &[title, own] : sections) {
    auto printLine = [&](StringRef name, int64_t count) {
      os << "  (S) " << llvm::format_decimal(count, 5) << ' ' << name << '\n';
    };
    os << title << '\n';
    for (const char *name : {"ops before", "ops after"}) {
      printLine(name, own[name]);
      own.erase(name);
    }
    for (const auto &[name, count] : own)
      printLine(name, count);
  }
}

LogicalResult FallbackSummary::take(Diagnostic &diagnostic) {
  for (const DiagnosticArgument &datum : diagnostic.getMetadata()) {
    if (datum.getKind() !=
        DiagnosticArgument::DiagnosticArgumentKind::Attribute)
      continue;
    if (auto key = dyn_cast<phi::KernelKeyAttr>(datum.getAsAttribute())) {
      ++counts[message(nameOf(key.getBackend()), " in ", key.getDtype())];
      ++total;
      return success();
    }
  }
  return failure();
}

void FallbackSummary::print(raw_ostream &os) const {
  if (total == 0)
    return;
  os << "pirc-opt: note: " << total
     << (total == 1 ? " op falls back (" : " ops fall back (");
  llvm::interleaveComma(counts, os, [&](const auto &entry) {
    os << entry.second << " to " << entry.first;
  });
  os << "); --pass-remarks-missed=pd-select-kernels says why\n";
}
