#include "pirc/API/Pipeline.h"

#include "mlir/Transforms/Passes.h"
#include "pirc/Conversion/Passes.h"
#include "pirc/Dialect/PdOp/Gradients.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PhiKernel/Passes.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Support/Spellings.h"

using namespace mlir;
using namespace pirc;

static std::vector<Extension> &extensions() {
  static std::vector<Extension> registered;
  return registered;
}

void pirc::registerExtension(const Extension &extension) {
  extensions().push_back(extension);
  if (extension.addKernels)
    extension.addKernels(builtinKernels());
}

static void addFrontEnd(OpPassManager &passes, bool optimizes) {
  passes.addPass(pd::createInferTypesPass());
  passes.addPass(pd::createGuardSqueezesPass());
  passes.addPass(pd::createDecomposePass());
  if (!optimizes)
    return;
  passes.addPass(pd::createSimplifyPass());
  for (const Extension &extension : extensions())
    if (extension.addPasses)
      extension.addPasses(passes);
}

void pirc::buildNeutralPipeline(OpPassManager &manager) {
  OpPassManager &passes = manager.nest<func::FuncOp>();
  addFrontEnd(passes, /*optimizes=*/true);
  passes.addPass(pd::createFusePass({.epilogues = false}));
}

void pirc::buildPipeline(OpPassManager &manager,
                         const PipelineOptions &options) {
  std::optional<DType> dtype = parsePrecision(options.precision);
  if (!dtype)
    fail("the precision is f32, bf16 or f16, not '",
         options.precision.getValue(), "'");
  std::string precision(nameOf(*dtype));
  require(options.optLevel == 0 || options.optLevel == 2,
          "the optimisation level is 0 or 2, not ",
          options.optLevel.getValue());
  require(precision != "f32" ||
              (options.ampLevel == "O2" && options.ampWhite.empty() &&
               options.ampBlack.empty()),
          "AMP's level and lists need the precision bf16 or f16");
  bool optimizes = options.optLevel == 2,
       isGpu = parseDevice(options.device) >= 0;

  OpPassManager &passes = manager.nest<func::FuncOp>();
  addFrontEnd(passes, optimizes);
  std::string device = isGpu ? "cuda" : "cpu";

  // All before AMP, so that weights are folded in f32 and rounded only once.
  if (optimizes) {
    if (!isGpu)
      passes.addPass(pd::createQuantizePass());
    passes.addPass(pd::createSimulateQuantizationPass());
    passes.addPass(pd::createFuseAttentionPass(
        {.device = device, .isa = options.isa, .precision = precision}));
    // Regions are made last, so that the passes between see ordinary ops.
    passes.addPass(pd::createFusePass({.epilogues = false}));
    passes.addPass(pd::createChannelsLastPass());
    passes.addPass(pd::createSimplifyPass());
    passes.addPass(pd::createRestructurePass({.device = device}));
  }
  if (precision != "f32")
    passes.addPass(
        pd::createAmpPass({.dtype = precision,
                           .level = options.ampLevel,
                           .white = llvm::to_vector(options.ampWhite),
                           .black = llvm::to_vector(options.ampBlack)}));
  if (optimizes) {
    if (precision != "f32")
      passes.addPass(pd::createSimplifyPass());
    passes.addPass(createLoopInvariantCodeMotionPass());
    passes.addPass(
        pd::createFuseElementwisePass({.device = device, .isa = options.isa}));
  }
  SelectKernelsPassOptions selection{.device = options.device,
                                     .isa = options.isa,
                                     .cpuFallback = options.cpuFallback};
  if (!optimizes)
    selection.skip = {"onednn", "simd", "cublas", "cudnn"};
  passes.addPass(createSelectKernelsPass(selection));
  if (optimizes)
    passes.addPass(phi::createInplacePass());
}

void pirc::registerDialects(DialectRegistry &registry) {
  registry.insert<func::FuncDialect, pd::PdOpDialect, phi::PhiKernelDialect>();
  pd::registerGradientRules(registry);
  for (const Extension &extension : extensions())
    if (extension.addOps)
      extension.addOps(registry);
}

void pirc::registerPasses() {
  pd::registerPdOpPasses();
  phi::registerPhiKernelPasses();
  registerConversionPasses();
  registerCanonicalizerPass();
  registerCSEPass();
  registerLoopInvariantCodeMotionPass();
  registerStripDebugInfoPass();
  PassPipelineRegistration<PipelineOptions>(
      "pirc-pipeline", "All that pirc-run does before running", buildPipeline);
}
