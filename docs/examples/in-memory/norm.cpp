// Builds sqrt(x * x + y * y) in memory, compiles it and runs it.

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "pirc/Compiler.h"
#include "pirc/Dialect/PdOp/BinaryOps.h"
#include "pirc/Dialect/PdOp/MathOps.h"

using namespace mlir;
using namespace pirc;

int main() {
  MLIRContext context;
  context.loadDialect<pd::PdOpDialect>();
  OpBuilder builder(&context);
  Location loc = builder.getUnknownLoc();
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);

  Type vector =
      RankedTensorType::get({ShapedType::kDynamic}, builder.getF32Type());
  builder.setInsertionPointToEnd(module->getBody());
  auto function = func::FuncOp::create(
      builder, loc, "main", builder.getFunctionType({vector, vector}, vector));
  builder.setInsertionPointToEnd(function.addEntryBlock());
  // An op's result types come from its rule.
  Value xx = pd::SquareOp::create(builder, loc, {function.getArgument(0)});
  Value yy = pd::SquareOp::create(builder, loc, {function.getArgument(1)});
  Value norm = pd::SqrtOp::create(builder, loc,
                                  {pd::AddOp::create(builder, loc, {xx, yy})});
  func::ReturnOp::create(builder, loc, norm);

  std::array x{3.0F, 5.0F}, y{4.0F, 12.0F};
  Tensor result = compile(*module).session().run(
      {{"arg0", {DType::F32, {2}, x.data()}},
       {"arg1", {DType::F32, {2}, y.data()}}})[0];
  llvm::outs() << result.as<float>()[0] << ' ' << result.as<float>()[1] << '\n';
}
