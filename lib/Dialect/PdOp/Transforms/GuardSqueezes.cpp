#include "pirc/Dialect/PdOp/GuardSqueezes.h"

#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/Rules.h"
#include "llvm/ADT/MapVector.h"

namespace pirc::pd {
#define GEN_PASS_DEF_GUARDSQUEEZESPASS
#include "pirc/Dialect/PdOp/Passes.h.inc"
} // namespace pirc::pd

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static constexpr int64_t kNoSite = -1;

namespace {

/// Infers types under one set of outcomes after another, depth first. The guess
/// that is revised first is the last one before the op that failed.
class Search {
public:
  Search(func::FuncOp program, const SqueezeHints &hints);
  LogicalResult run();
  /// Infers types once, under the present guesses.
  LogicalResult attempt();
  /// With `namesSites`, a wrong guess tells the library what to revise.
  SqueezeOutcomes placeGuards(bool namesSites);
  SqueezeOutcomes outcomes() const;

private:
  struct Site {
    int64_t number;
    TensorView stated;
    /// Empty until inference reaches the op.
    std::vector<SqueezeOutcome> candidates;
    size_t choice = 0;
    bool isOpen = false, isByCount = false;

    SqueezeOutcome outcome() const {
      return candidates[std::min(choice, candidates.size() - 1)];
    }
  };

  void choose(Site &site, const Call &call) const;
  bool backtrack();

  func::FuncOp program;
  const SqueezeHints &hints;
  llvm::MapVector<Operation *, Site> sites;
  int64_t opsVisited = 0;
};

} // namespace

static ScopedDiagnosticHandler ignoreErrors(MLIRContext *context) {
  return {context, [](Diagnostic &diagnostic) {
            return success(diagnostic.getSeverity() ==
                           DiagnosticSeverity::Error);
          }};
}

Search::Search(func::FuncOp program, const SqueezeHints &hints)
    : program(program), hints(hints) {
  program.walk([&](SqueezeOp op) {
    sites.insert({op, {std::ssize(sites), typeOf(op.getOut())}});
  });
}

void Search::choose(Site &site, const Call &call) const {
  const Dims &shape = call.operands[0].shape;
  Dims axes = readDims(call.operands[1], "axis");
  site.candidates = possibleOutcomes(shape, axes, site.stated);
  site.isOpen = site.candidates.size() > 1;
  site.isByCount = axes.contains(kUnknown);
  auto moveToFront = [&](const SqueezeOutcomes &given) {
    auto hint = given.find(site.number);
    auto found = hint == given.end()
                     ? site.candidates.end()
                     : llvm::find(site.candidates, hint->second);
    if (found == site.candidates.end())
      return false;
    std::rotate(site.candidates.begin(), found, found + 1);
    return true;
  };
  moveToFront(hints.likely);
  if (moveToFront(hints.known))
    site.candidates.resize(1);
  call.results[0].shape = squeezedShape(shape, axes, site.outcome());
}

LogicalResult Search::attempt() {
  for (auto &[op, site] : sites) {
    site.candidates.clear();
    site.isOpen = false;
  }
  return tryInferTypes(program, [&](SchemaOp op, const Call &call) {
    ++opsVisited;
    if (isa<SqueezeOp>(op))
      choose(sites[op], call);
  });
}

/// If nothing is left to try, it returns to the first guesses.
bool Search::backtrack() {
  for (auto &[op, site] : llvm::reverse(sites)) {
    if (++site.choice < site.candidates.size())
      return true;
    site.choice = 0;
  }
  return false;
}

LogicalResult Search::run() {
  constexpr int kMaxAttempts = 256;
  constexpr int64_t kMaxOpsVisited = 1 << 20;
  if (sites.empty())
    return success();
  for (int i = 0; i < kMaxAttempts && opsVisited < kMaxOpsVisited; ++i) {
    ScopedDiagnosticHandler quiet = ignoreErrors(program.getContext());
    if (succeeded(attempt()))
      return success();
    if (!backtrack())
      break;
  }
  // The error to report is that of the likeliest guesses.
  for (auto &[op, site] : sites)
    site.choice = 0;
  return attempt();
}

SqueezeOutcomes Search::placeGuards(bool namesSites) {
  SqueezeOutcomes guesses;
  IRRewriter rewriter(program.getContext());
  for (auto &[op, site] : sites) {
    if (!site.isOpen)
      continue;
    guesses[site.number] = site.outcome();
    rewriter.setInsertionPoint(op);
    rewriter.replaceOp(op, GuardedSqueezeOp::create(
                               rewriter, op->getLoc(),
                               {op->getOperand(0), op->getOperand(1)},
                               {{"dropped", site.outcome()},
                                {"by_count", site.isByCount},
                                {"site", namesSites ? site.number : kNoSite}}));
  }
  return guesses;
}

SqueezeOutcomes Search::outcomes() const {
  SqueezeOutcomes reached;
  for (const auto &[op, site] : sites)
    if (!site.candidates.empty())
      reached[site.number] = site.outcome();
  return reached;
}

FailureOr<SqueezeOutcomes> pd::guardSqueezes(func::FuncOp program,
                                             const SqueezeHints &hints) {
  // A guess that the program came with cannot be revised.
  program.walk([](GuardedSqueezeOp op) {
    op.setSiteAttr(Builder(op).getI64IntegerAttr(kNoSite));
  });
  Search search(program, hints);
  if (failed(search.run()))
    return failure();
  return search.placeGuards(/*namesSites=*/true);
}

SqueezeOutcomes pd::predictSqueezes(func::FuncOp program,
                                    const SqueezeOutcomes &known) {
  ScopedDiagnosticHandler quiet = ignoreErrors(program.getContext());
  SqueezeHints hints{known};
  Search search(program, hints);
  (void)search.attempt();
  return search.outcomes();
}

static WalkResult stopIfOpen(SqueezeOp op) {
  StaticCall call(op);
  Dims axes = readDims(call.operands[1], "axis");
  return possibleOutcomes(call.operands[0].shape, axes, {}).size() > 1
             ? WalkResult::interrupt()
             : WalkResult::advance();
}

namespace {
struct GuardSqueezesPass : pd::impl::GuardSqueezesPassBase<GuardSqueezesPass> {
  void runOnOperation() override {
    func::FuncOp program = getOperation();
    if (failed(inferTypesIfDeclared(program)))
      return signalPassFailure();
    if (!program.walk(stopIfOpen).wasInterrupted())
      return;
    SqueezeHints none;
    Search search(program, none);
    if (failed(search.run()))
      return signalPassFailure();
    search.placeGuards(/*namesSites=*/false);
    if (failed(inferTypes(program)))
      signalPassFailure();
  }
};
} // namespace
