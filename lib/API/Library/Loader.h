// From a program to a compiled model, which holds no MLIR.

#ifndef PIRC_LIB_API_LIBRARY_LOADER_H
#define PIRC_LIB_API_LIBRARY_LOADER_H

#include "State.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "pirc/API/Source.h"
#include "pirc/Dialect/PdOp/GuardSqueezes.h"

namespace pirc::internal {

using Shapes = std::map<std::string, Dims>;

/// Compiles in a context, whose errors become exceptions while it lives.
class Compiler {
public:
  Compiler(mlir::MLIRContext *context, const Options &options);

  mlir::func::FuncOp programOf(mlir::ModuleOp module) const;
  /// Gives inputs other shapes, and leaves the other types to be inferred.
  void declareShapes(mlir::ModuleOp module, const Shapes &shapes) const;
  /// Lowers `module`. With `consumesWeights`, it frees each weight once packed.
  std::shared_ptr<ModelState> compile(mlir::ModuleOp module,
                                      const Options &options, Purpose purpose,
                                      bool consumesWeights);
  /// The same, for a model that exists.
  std::shared_ptr<const Variant> compileVariant(mlir::func::FuncOp program,
                                                ModelState &model,
                                                const pd::SqueezeHints &hints,
                                                bool consumesWeights);
  void check(bool succeeded) const { require(succeeded, errors); }

  /// What messages call the program.
  std::string name = "the program";

private:
  SqueezeOutcomes lower(mlir::func::FuncOp program, const ModelState &model,
                        const pd::SqueezeHints &hints, bool consumesWeights);

  std::string errors;
  mlir::ScopedDiagnosticHandler handler;
};

struct OwnContext {
  OwnContext();
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
};

/// A compiler with a context of its own, and a model's files to read into it.
struct Loader : OwnContext, Compiler {
  Loader(ModelFiles files, const Options &options);
  /// For the source that a model has kept, unless that was overwritten.
  explicit Loader(const ModelState &model);
  Loader(const Loader &) = delete;
  Loader &operator=(const Loader &) = delete;
  ~Loader();
  /// The program, with the shapes that the options give its inputs.
  mlir::OwningOpRef<mlir::ModuleOp> read(Weights weights);

  ModelFiles files;
  Shapes shapes;
};

Model loadFiles(const ModelFiles &files, const Options &options,
                Purpose purpose);
Model compileModule(mlir::ModuleOp module, const Options &options,
                    Purpose purpose);
/// Runs passes on the program with its inputs' sizes hidden, so that it can be
/// loaded with other shapes later. Null if a rank, or whether a branch is
/// valid, depends on those sizes.
mlir::OwningOpRef<mlir::ModuleOp>
simplifyForAnySizes(Loader &loader, const ModelState &model,
                    llvm::function_ref<void(mlir::OpPassManager &)> addPasses);
std::string savedForm(mlir::ModuleOp module);
Shapes shapesOf(std::span<const TensorSpec> inputs);

/// `inputs`, with `shapes` in place of their own. Refuses unknown names.
std::vector<TensorSpec> withShapes(std::vector<TensorSpec> inputs,
                                   const Shapes &shapes,
                                   std::string_view fileName);

std::vector<TensorSpec>
specsOf(mlir::func::FuncOp program, mlir::TypeRange types,
        std::string (*nameOf)(mlir::func::FuncOp, unsigned));

} // namespace pirc::internal

#endif // PIRC_LIB_API_LIBRARY_LOADER_H
