// The kernel of the op in Squared.td, and a pass that finds uses for it.

#include "SquaredRelu.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "pirc/Dialect/PdOp/ActivationOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/SquaredOps.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/SquaredOps.h"

using namespace mlir;
using namespace pirc;

namespace {
PIRC_UNARY(SquaredRelu, x < 0 ? 0 : x * x);

LogicalResult fuse(pd::SquareOp square, PatternRewriter &rewriter) {
  auto relu = square.getX().getDefiningOp<pd::ReluOp>();
  if (!relu)
    return failure();
  rewriter.replaceOp(square, pd::SquaredReluOp::create(
                                 rewriter, square.getLoc(), {relu.getX()}));
  return success();
}

struct FusePass : PassWrapper<FusePass, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FusePass)
  StringRef getArgument() const override { return "fuse-squared-relu"; }

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add(fuse);
    if (failed(pd::applyPatterns(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};
} // namespace

void registerSquaredRelu() {
  PassRegistration<FusePass>();
  registerExtension({
      .addOps = pd::registerSquaredOps,
      .addKernels =
          [](KernelRegistry &kernels) {
            addUnary<ops::SquaredRelu, SquaredRelu>(kernels, Floats());
          },
      .addPasses =
          [](OpPassManager &passes) {
            passes.addPass(std::make_unique<FusePass>());
          },
  });
}
