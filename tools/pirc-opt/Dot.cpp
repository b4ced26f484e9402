#include "Emit.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace pirc;

namespace {
class DotWriter {
public:
  explicit DotWriter(raw_ostream &os) : os(os) {}
  void draw(func::FuncOp function);

private:
  unsigned addNode(StringRef label, StringRef shape);
  void addEdge(Value value, unsigned target);
  void draw(Block &block, unsigned parent);

  raw_ostream &os;
  DenseMap<Value, unsigned> sources;
  unsigned count = 0;
};
} // namespace

/// Names from a model stay text: DOT reads escapes and entities in labels.
static std::string quote(StringRef text) {
  std::string quoted = "\"";
  for (char c : llvm::json::fixUTF8(text)) {
    if (c == '"' || c == '\\')
      quoted += {'\\', c};
    else if (c == '&')
      quoted += "&amp;";
    else if (c == '\n')
      quoted += "\\n";
    else
      quoted += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return quoted + '"';
}

static std::string labelOf(Operation *op) {
  if (auto call = dyn_cast<phi::CallOp>(op))
    return message(call.getKernel(), "\n", nameOf(call.getKey().getBackend()));
  if (auto name = op->getAttrOfType<StringAttr>("parameter_name"))
    return name.str();
  return op->getName().stripDialect().str();
}

unsigned DotWriter::addNode(StringRef label, StringRef shape) {
  os << "  n" << ++count << " [label=" << quote(label) << ", shape=" << shape
     << "];\n";
  return count;
}

void DotWriter::addEdge(Value value, unsigned target) {
  os << "  n" << sources.lookup(value) << " -> n" << target
     << " [label=" << quote(message(pd::typeOf(value))) << "];\n";
}

/// What a region yields flows back into `parent`, the node of its if or while.
void DotWriter::draw(Block &block, unsigned parent) {
  for (Operation &op : block) {
    if (isa<func::ReturnOp>(op))
      continue;
    unsigned node =
        isa<pd::YieldOp>(op)
            ? parent
            : addNode(labelOf(&op), op.getNumOperands() ? "box" : "plain");
    for (Value operand : op.getOperands())
      addEdge(operand, node);
    for (Value result : op.getResults())
      sources[result] = node;
    for (Region &region : op.getRegions()) {
      os << "  subgraph cluster_" << ++count << " {\n";
      for (Block &inner : region) {
        for (Value argument : inner.getArguments())
          sources[argument] = node;
        draw(inner, node);
      }
      os << "  }\n";
    }
  }
}

void DotWriter::draw(func::FuncOp function) {
  for (BlockArgument input : function.getArguments())
    sources[input] =
        addNode(pd::inputName(function, input.getArgNumber()), "ellipse");
  draw(function.front(), 0);
  for (auto [index, output] :
       llvm::enumerate(function.front().getTerminator()->getOperands()))
    addEdge(output, addNode(pd::outputName(function, index), "ellipse"));
}

void pirc::emitDot(ModuleOp module, raw_ostream &os) {
  os << "digraph program {\n  node [fontname=Helvetica];\n"
        "  edge [fontname=Helvetica, fontsize=9];\n";
  DotWriter writer(os);
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal())
      writer.draw(function);
  os << "}\n";
}
