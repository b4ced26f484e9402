#include "Emit.h"
#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Meta/Steps.h"
#include "pirc/Support/Elements.h"
#include "llvm/Support/JSON.h"

#include <list>

using namespace mlir;
using namespace pirc;

namespace {

/// What an op computes, whether or not it is lowered.
struct Computation {
  explicit Computation(Operation *op);
  const OperandSpec &specOf(unsigned operand) const {
    return call ? phi::CallOp(call).getSpec(operand)
                : pd::specOf(cast<pd::SchemaOp>(op), operand);
  }
  bool has(OpFlag flag) const { return schema && schema->has(flag); }

  Operation *op;
  phi::CallOp call;
  /// Null for control flow, and for an op that pirc does not know.
  const OpSchema *schema = nullptr;
  DictionaryAttr attrs;
};

/// A layer of the model, or a region.
struct Group {
  Group &layer(StringRef path);

  std::string label;
  bool isRegion = false;
  std::vector<std::string> nodes;
  std::list<Group> groups;
  llvm::StringMap<Group *> layers;
};

class DotWriter {
public:
  explicit DotWriter(raw_ostream &os) : os(os) {}
  void draw(func::FuncOp function);

private:
  unsigned addNode(Group &group, StringRef label, StringRef style);
  void addEdge(OpOperand &operand, unsigned target, Group &group);
  std::string labelOf(const Computation &computation) const;
  void draw(Block &block, unsigned parent, Group &top);
  void print(const Group &group, const std::string &label);

  raw_ostream &os;
  /// They follow all nodes, as one inside a cluster would draw its ends in.
  std::string edges;
  /// Constants and weights have no node, and are named by their readers.
  DenseMap<Value, unsigned> sources;
  DenseMap<unsigned, StringRef> layers;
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

Computation::Computation(Operation *op)
    : op(op), call(dyn_cast<phi::CallOp>(op)),
      attrs(call ? call.getKernelAttrs() : op->getAttrDictionary()) {
  if (call)
    schema = &call.getSchema();
  else if (auto schemaOp = dyn_cast<pd::SchemaOp>(op))
    schema = &schemaOp.getSchema();
}

Group &Group::layer(StringRef path) {
  constexpr int kMostDepth = 8;
  SmallVector<StringRef> names;
  path.trim('/').split(names, '/', kMostDepth, /*KeepEmpty=*/false);
  Group *group = this;
  for (StringRef name : names) {
    Group *&inner = group->layers[name];
    if (!inner)
      inner = &group->groups.emplace_back(Group{name.str()});
    group = inner;
  }
  return *group;
}

static std::string spell(Type type) {
  if (isa<RankedTensorType>(type))
    return message(pd::toView(type));
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

static std::string spell(Attribute attr) {
  constexpr size_t kMostLetters = 48;
  std::string text;
  llvm::raw_string_ostream os(text);
  auto printNumbers = [&](auto numbers) {
    os << '[';
    llvm::interleaveComma(numbers.asArrayRef(), os,
                          [&](auto number) { os << message(number); });
    os << ']';
  };
  TypeSwitch<Attribute>(attr)
      .Case([&](StringAttr string) { os << string.strref(); })
      .Case([&](FloatAttr number) { os << message(number.getValueAsDouble()); })
      .Case<DenseI64ArrayAttr, DenseF64ArrayAttr>(printNumbers)
      .Default([&](Attribute) { attr.print(os, /*elideType=*/true); });
  return text.size() > kMostLetters ? text.substr(0, kMostLetters) + "..."
                                    : text;
}

/// A few numbers by their values, and a weight by its name and its type.
static std::string spellConstant(Value value, Role role = Role::Data) {
  constexpr int64_t kMostNumbers = 6;
  TensorView type = pd::typeOf(value);
  if (auto parameter = value.getDefiningOp<pd::ParameterOp>())
    return message(parameter.getParameterName(), " ", type);
  bool isShort = pd::isSmall(type) && type.numElements() <= kMostNumbers &&
                 kReal.contains(type.dtype) && type.rank() <= 1 &&
                 role != Role::Param;
  std::optional<Tensor> contents =
      isShort ? pd::contentsOf(value) : std::nullopt;
  if (!contents)
    return message(type);
  SmallVector<std::string> numbers;
  for (int64_t i = 0; i < type.numElements(); ++i)
    numbers.push_back(message(loadFloat(*contents, i)));
  return message("[", llvm::join(numbers, ", "), "]");
}

/// Whether an attribute tells a reader more than its default would.
static bool isKey(const OpSchema *schema, NamedAttribute attr) {
  static constexpr StringRef kMinor[] = {
      "data_format", "infer_flags",          "interp_method",   "is_test",
      "momentum",    "trainable_statistics", "use_global_stats"};
  if (!schema)
    return true;
  int index = schema->findAttr(attr.getName().strref());
  if (index < 0 || llvm::is_contained(kMinor, attr.getName().strref()))
    return false;
  auto *makeDefault = schema->attrs[index].makeDefault;
  return !makeDefault ||
         attr.getValue() !=
             pd::toAttribute(attr.getName().getContext(), makeDefault());
}

std::string DotWriter::labelOf(const Computation &computation) const {
  auto [op, call, schema, attrs] = computation;
  std::string label =
      call ? message(call.getKernel(), " <", nameOf(call.getKey().getBackend()),
                     ", ", call.getKey().getDtype(), ">")
           : op->getName().stripDialect().str();
  if (auto format = attrs.getAs<StringAttr>("data_format"))
    label += " " + format.str();
  for (Attribute step :
       call ? call.getSteps().getValue() : ArrayRef<Attribute>())
    label +=
        message("\n+ ", schemaOf(cast<phi::StepAttr>(step).getKind()).name);
  for (auto [index, value] : llvm::enumerate(op->getOperands()))
    if (schema && !sources.contains(value))
      label += message("\n", computation.specOf(index).name, ": ",
                       spellConstant(value, computation.specOf(index).role));
  for (NamedAttribute attr : attrs)
    if (isKey(schema, attr))
      label +=
          message("\n", attr.getName().strref(), " = ", spell(attr.getValue()));
  return label;
}

static StringRef styleOf(const Computation &computation) {
  if (!computation.op->isRegistered())
    return "shape=box, style=filled, fillcolor=mistyrose";
  if (computation.has(OpFlag::View))
    return "shape=box, color=gray60, fontcolor=gray40";
  if (computation.schema && computation.schema->amp == AmpClass::White)
    return "shape=box, style=filled, fillcolor=lightsteelblue1";
  return "shape=box";
}

unsigned DotWriter::addNode(Group &group, StringRef label, StringRef style) {
  ++count;
  group.nodes.push_back(
      message("  n", count, " [label=", quote(label), ", ", style, "];\n"));
  return count;
}

void DotWriter::addEdge(OpOperand &operand, unsigned target, Group &group) {
  Value value = operand.get();
  Computation reader(operand.getOwner());
  unsigned source = sources.lookup(value);
  if (source == 0 && reader.schema)
    return;
  if (source == 0)
    source = addNode(group, spellConstant(value), "shape=plain");
  auto takesIt = [&](AliasPair pair) {
    return pair.operand == operand.getOperandNumber();
  };
  bool isInplace =
      reader.call && llvm::any_of(reader.call.getInplacePairs(), takesIt);
  edges += message(
      "  n", source, " -> n", target, " [label=",
      quote(spell(value.getType()) + (isInplace ? "\ninplace" : "")),
      isInplace ? ", color=red3, fontcolor=red3, penwidth=2];\n" : "];\n");
}

/// What a region yields flows back into `parent`, the node of its if or while.
void DotWriter::draw(Block &block, unsigned parent, Group &top) {
  for (Operation &op : block) {
    Computation computation(&op);
    bool onlyPassesOn = computation.has(OpFlag::View) || isa<phi::CopyOp>(op) ||
                        (computation.schema && op.getNumOperands() == 0 &&
                         !computation.has(OpFlag::Random));
    auto isDrawn = [&](Value value) { return sources.contains(value); };
    if (isa<func::ReturnOp, pd::ConstantOp, pd::ParameterOp>(op) ||
        (onlyPassesOn && llvm::none_of(op.getOperands(), isDrawn)))
      continue;

    // Paddle names no layer for some ops, which then join their operand's.
    StringRef layer;
    for (pd::SourceName name : pd::sourceNamesOf(op.getLoc()))
      layer = layer.empty() ? name.layer : layer;
    for (Value operand : op.getOperands())
      layer = layer.empty() ? layers.lookup(sources.lookup(operand)) : layer;
    bool isYield = isa<pd::YieldOp>(op);
    Group &group = isYield ? top : top.layer(layer);
    unsigned node =
        isYield ? parent
                : addNode(group, labelOf(computation), styleOf(computation));
    layers.try_emplace(node, layer);
    for (OpOperand &operand : op.getOpOperands())
      addEdge(operand, node, group);
    for (Value result : op.getResults())
      sources[result] = node;
    for (Region &region : op.getRegions()) {
      StringRef name = isa<pd::FusionOp>(op)           ? "fusion"
                       : !isa<pd::IfOp>(op)            ? "body"
                       : region.getRegionNumber() == 0 ? "then"
                                                       : "else";
      Group &inner = group.groups.emplace_back(Group{name.str(), true});
      for (Block &each : region) {
        for (Value argument : each.getArguments())
          sources[argument] = node;
        draw(each, node, inner);
      }
    }
  }
}

/// A layer that holds only one thing has no frame of its own.
void DotWriter::print(const Group &group, const std::string &label) {
  bool isFramed =
      !label.empty() &&
      (group.isRegion || group.nodes.size() + group.groups.size() > 1);
  if (isFramed)
    os << "  subgraph cluster_" << ++count << " {\n  label=" << quote(label)
       << "; style=" << (group.isRegion ? "dashed" : "rounded") << ";\n";
  for (const std::string &node : group.nodes)
    os << node;
  for (const Group &inner : group.groups)
    print(inner,
          isFramed || label.empty() ? inner.label : label + "/" + inner.label);
  if (isFramed)
    os << "  }\n";
}

void DotWriter::draw(func::FuncOp function) {
  Group body, outputs;
  for (BlockArgument input : function.getArguments())
    sources[input] = addNode(
        body, pd::inputName(function, input.getArgNumber()), "shape=ellipse");
  draw(function.front(), 0, body);
  print(body, "");
  os << std::exchange(edges, {});
  for (OpOperand &output : function.front().getTerminator()->getOpOperands())
    addEdge(output,
            addNode(outputs,
                    pd::outputName(function, output.getOperandNumber()),
                    "shape=ellipse"),
            outputs);
  print(outputs, "");
  os << std::exchange(edges, {});
}

void pirc::emitDot(ModuleOp module, raw_ostream &os) {
  os << "digraph program {\n"
        "  graph [fontname=Helvetica, fontsize=11, labeljust=l, color=gray50, "
        "ranksep=0.3];\n"
        "  node [fontname=Helvetica, fontsize=11];\n"
        "  edge [fontname=Helvetica, fontsize=9];\n";
  DotWriter writer(os);
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal())
      writer.draw(function);
  os << "}\n";
}
