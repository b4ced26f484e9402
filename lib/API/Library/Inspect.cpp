#include "pirc/API/Inspect.h"

#include "Loader.h"
#include "pirc/Dialect/PdOp/Passes.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Paddle/Import.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::internal;

ModelPair internal::loadWithReference(const std::string &path,
                                      const Options &options) {
  ModelFiles files = ModelFiles::find(path, options.weights);
  Model reference = loadFiles(
      files,
      {.threads = options.threads, .optLevel = 0, .shapes = options.shapes},
      Purpose::Verify);
  return {loadFiles(files, options, Purpose::Verify), reference};
}

/// The inputs and outputs as Paddle declares them, for a program that cannot be
/// imported.
static void describeDeclared(const paddle::Block &program, ModelInfo &info) {
  std::map<int64_t, TensorView> types;
  for (const paddle::Op &op : program.ops) {
    for (const paddle::Value &result : op.results)
      types[result.id] = result.type.tensor;
    bool isInput = op.name == "pd_op.data" || op.name == "pd_op.feed";
    bool isOutput =
        op.name == "pd_op.fetch" || op.name == "builtin.shadow_output";
    if (isInput ? op.results.empty() : !isOutput || op.operands.empty())
      continue;
    const TensorView &type = types[isInput ? op.results[0].id : op.operands[0]];
    (isInput ? info.inputs : info.outputs)
        .push_back({op.string(op.find("name") ? "name" : "output_name"),
                    type.dtype, type.shape});
  }
}

ModelInfo internal::describeModel(const std::string &path,
                                  const Options &options) {
  Loader loader(ModelFiles::find(path, options.weights), options);
  ModelInfo info;
  if (std::optional<paddle::Block> program =
          readPaddleProgram(*loader.files.program.bytes)) {
    info.opCounts = paddle::countOps(*program);
    info.unsupportedOps = paddle::unsupportedOps(&loader.context, *program);
    if (!info.unsupportedOps.empty()) {
      describeDeclared(*program, info);
      info.inputs = withShapes(info.inputs, options.shapes, loader.name);
      return info;
    }
  }
  OwningOpRef<ModuleOp> module = loader.read(Weights::Skip);
  func::FuncOp program = loader.programOf(*module);
  if (info.opCounts.empty())
    for (Operation *op : pd::opsInOrder(program)) {
      auto call = dyn_cast<phi::CallOp>(op);
      ++info.opCounts[(call ? call.getKernel() : op->getName().getStringRef())
                          .str()];
    }
  if (program->hasAttr(pd::kDeclaredTypesAttr))
    loader.check(succeeded(pd::guardSqueezes(program)) &&
                 succeeded(pd::inferTypesIfDeclared(program)));
  info.inputs = specsOf(program, program.getArgumentTypes(), pd::inputName);
  info.outputs = specsOf(program, program.getResultTypes(), pd::outputName);
  return info;
}
