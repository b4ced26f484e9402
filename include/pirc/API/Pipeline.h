#ifndef PIRC_API_PIPELINE_H
#define PIRC_API_PIPELINE_H

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

#include <functional>

namespace pirc {

struct PipelineOptions : mlir::PassPipelineOptions<PipelineOptions> {
  Option<std::string> device{*this, "device", llvm::cl::desc("cpu or cuda"),
                             llvm::cl::init("cpu")};
  Option<std::string> precision{*this, "precision",
                                llvm::cl::desc("f32, bf16 or f16"),
                                llvm::cl::init("f32")};
  Option<int> optLevel{*this, "opt-level", llvm::cl::desc("0 or 2"),
                       llvm::cl::init(2)};
  Option<bool> cpuFallback{
      *this, "cpu-fallback",
      llvm::cl::desc("Run an op that has no GPU kernel on the CPU"),
      llvm::cl::init(true)};
  Option<std::string> ampLevel{*this, "amp-level", llvm::cl::desc("O1 or O2"),
                               llvm::cl::init("O2")};
  ListOption<std::string> ampWhite{
      *this, "amp-white",
      llvm::cl::desc("Further ops, or layers, that run in 16 bits")};
  ListOption<std::string> ampBlack{
      *this, "amp-black",
      llvm::cl::desc("Further ops, or layers, that stay in f32")};
  Option<std::string> isa{*this, "isa",
                          llvm::cl::desc("The CPU's instruction set"),
                          llvm::cl::init("host")};
};

/// Adds all that is done to a program before it runs to a module's pass
/// manager. Throws an `Error` for a bad option.
void buildPipeline(mlir::OpPassManager &manager,
                   const PipelineOptions &options);

/// Adds the passes whose result holds for every device and precision.
void buildNeutralPipeline(mlir::OpPassManager &manager);

class KernelRegistry;

/// What another project adds to pirc. Each part may be unset.
struct Extension {
  std::function<void(mlir::DialectRegistry &)> addOps;
  std::function<void(KernelRegistry &)> addKernels;
  /// These run on the function, once it is simplified and before it is fused.
  std::function<void(mlir::OpPassManager &)> addPasses;
};

/// Call it before anything else of pirc's, and before starting threads.
void registerExtension(const Extension &extension);

void registerDialects(mlir::DialectRegistry &registry);
/// Makes every pass, and the pipeline, known by its flag.
void registerPasses();

} // namespace pirc

#endif // PIRC_API_PIPELINE_H
