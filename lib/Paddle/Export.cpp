#include "pirc/Paddle/Export.h"

#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Paddle/Weights.h"
#include "pirc/Support/Elements.h"

using namespace pirc;
using namespace pirc::paddle;

namespace {

class Exporter {
public:
  explicit Exporter(Format format) : format(format) {}
  std::optional<Exported> run(mlir::func::FuncOp function);

private:
  mlir::LogicalResult exportBlock(mlir::Block &source, Block &target);
  void exportOp(mlir::Operation *op, Block &block);
  void exportSchemaOp(pd::SchemaOp op, Block &block);
  void exportConstant(pd::ConstantOp op, Block &block);
  Op parameter(const std::string &name, mlir::Value result);
  Value fresh(Type type) { return {++lastId, std::move(type)}; }
  Value define(mlir::Value value);
  std::vector<int64_t> idsOf(mlir::ValueRange values) const;

  Format format;
  Exported exported;
  llvm::DenseMap<mlir::Value, int64_t> ids;
  int64_t lastId = 0, lastArgumentId = 0;
  /// Large constants can join the weight file only if all the others are in it.
  bool writesWeights = false;
};

} // namespace

static Type typeOf(mlir::Value value) {
  TensorView tensor = pd::typeOf(value);
  return {tensor.dtype == DType::None ? Type::Null : Type::Tensor, tensor};
}

static Type listOf(mlir::ValueRange values) {
  Type list{Type::List};
  llvm::append_range(list.elements, llvm::map_range(values, ::typeOf));
  return list;
}

static Attribute toAttribute(const AttrValue &value, std::string_view tag) {
  return std::visit(
      llvm::makeVisitor(
          [&](const auto &scalar) { return Attribute{scalar, tag}; },
          [&](DType dtype) {
            return Attribute{namesOf(dtype).attribute.str(), tag};
          },
          [&]<class T>(const std::vector<T> &values) {
            Attribute::List list;
            for (T element : values)
              list.push_back({element, tag});
            return Attribute{list, tag};
          }),
      value);
}

/// How a format stores an attribute. Version 4 widened some floats.
static std::string_view tagIn(Format format, const OpSchema &schema,
                              const AttrSpec &spec) {
  static constexpr llvm::StringRef kWidened[] = {"group_norm", "leaky_relu",
                                                 "logit", "pad3d", "softplus"};
  llvm::StringRef name = schema.name;
  name.consume_back("_grad");
  bool wasWidened =
      spec.paddleTag == "f64" &&
      (llvm::is_contained(kWidened, name) || name.ends_with("_interp"));
  return format == Format::V3 && wasWidened ? "f32" : spec.paddleTag;
}

static void addPlace(Op &op) {
  op.attrs.emplace_back("place", Attribute{"Place(cpu)", "place"});
}

static void addShapeAndDType(Op &op, const TensorView &type,
                             std::string_view shapeTag) {
  op.attrs.emplace_back(
      "shape",
      toAttribute(std::vector(type.shape.begin(), type.shape.end()), shapeTag));
  op.attrs.emplace_back("dtype", toAttribute(type.dtype, "dtype"));
  addPlace(op);
}

Value Exporter::define(mlir::Value value) {
  Value defined = fresh(::typeOf(value));
  ids[value] = defined.id;
  return defined;
}

std::vector<int64_t> Exporter::idsOf(mlir::ValueRange values) const {
  std::vector<int64_t> list;
  for (mlir::Value value : values)
    list.push_back(ids.lookup(value));
  return list;
}

Op Exporter::parameter(const std::string &name, mlir::Value result) {
  return {"builtin.parameter",
          {},
          {define(result)},
          {{"parameter_name", {name, "str"}}}};
}

void Exporter::exportConstant(pd::ConstantOp op, Block &block) {
  Tensor tensor = pd::toTensor(op.getValue());
  auto resource = dyn_cast<mlir::DenseResourceElementsAttr>(op.getValue());
  if (resource && writesWeights) {
    // Folding may have left one resource under several shapes.
    std::string name = resource.getRawHandle().getKey().str();
    while (!exported.weights.try_emplace(name, tensor).second)
      name += '_';
    exported.program.ops.push_back(parameter(name, op));
    return;
  }
  Op made{"pd_op.assign_value", {}, {define(op)}};
  if (tensor.dtype == DType::I64 && tensor.rank() == 1) {
    made.name = "pd_op.full_int_array";
    std::vector values(tensor.as<int64_t>(),
                       tensor.as<int64_t>() + tensor.shape[0]);
    made.attrs = {{"value", toAttribute(values, "i64")},
                  {"dtype", toAttribute(DType::I64, "dtype")}};
    addPlace(made);
  } else if (op.getValue().isSplat() && tensor.numElements() > 0) {
    made.name = "pd_op.full";
    made.attrs = {{"value", {loadFloat(tensor), "f64"}}};
    addShapeAndDType(made, tensor, "intarray");
  } else {
    Tensor wide = convertTensor(tensor, DType::F64);
    std::vector values(wide.as<double>(),
                       wide.as<double>() + wide.numElements());
    made.attrs = {{"values", toAttribute(values, "f64")}};
    addShapeAndDType(made, tensor, "i32");
  }
  block.ops.push_back(std::move(made));
}

void Exporter::exportSchemaOp(pd::SchemaOp op, Block &block) {
  const OpSchema &schema = op.getSchema();
  require(!schema.has(OpFlag::Internal),
          "is pirc's own: Paddle does not have it");

  require(!schema.has(OpFlag::UsesArrays),
          "is on pirc's own form of a tensor array, which cannot be exported");
  Op made{message("pd_op.", schema.name,
                  schema.has(OpFlag::OnlyInplaceInPaddle) ? "_" : "")};
  pd::OperandGroups groups = pd::groupsOf(op);
  for (auto [index, spec, group] : llvm::enumerate(schema.operands, groups)) {
    int64_t id = group.empty() ? kNullValue : ids.lookup(group.front());
    if (spec.arity == Arity::List && !group.empty()) {
      block.ops.push_back(
          {"builtin.combine", idsOf(group), {fresh(listOf(group))}});
      id = lastId;
    } else if (schema.has(OpFlag::OnlyInplaceInPaddle) && !group.empty() &&
               std::ranges::count(schema.mutations, index,
                                  &AliasPair::operand)) {
      block.ops.push_back(
          {"pd_op.assign", {id}, {fresh(::typeOf(group.front()))}});
      id = lastId;
    }
    made.operands.push_back(id);
  }
  pd::StaticCall call(op);
  for (auto [spec, value] : llvm::zip_equal(schema.attrs, call.attrs))
    made.attrs.emplace_back(spec.name,
                            toAttribute(value, tagIn(format, schema, spec)));
  if (schema.has(OpFlag::HasPlace))
    addPlace(made);

  std::vector<Op> splits;
  for (auto [index, spec] : llvm::enumerate(schema.results)) {
    std::span<TensorView> list = call.get().resultList(index);
    mlir::ValueRange values =
        op->getResults().slice(list.data() - call.results.data(), list.size());
    made.results.push_back(spec.arity == Arity::List ? fresh(listOf(values))
                                                     : define(values[0]));
    // Paddle's forward kernels write every result, wanted or not.
    if (made.results.back().type.kind == Type::Null &&
        !schema.name.ends_with("_grad") &&
        !schema.has(OpFlag::OnlyInplaceInPaddle))
      made.results.back().type = {
          Type::Tensor, {computeType(call.get().keyType()), {kDynamic}}};
    if (spec.arity != Arity::List)
      continue;
    splits.push_back({"builtin.split", {lastId}});
    for (mlir::Value value : values)
      splits.back().results.push_back(define(value));
  }
  block.ops.push_back(std::move(made));
  llvm::append_range(block.ops, splits);
}

void Exporter::exportOp(mlir::Operation *op, Block &block) {
  if (auto schemaOp = dyn_cast<pd::SchemaOp>(op))
    return exportSchemaOp(schemaOp, block);
  if (auto constant = dyn_cast<pd::ConstantOp>(op))
    return exportConstant(constant, block);
  if (auto weight = dyn_cast<pd::ParameterOp>(op)) {
    std::string name = weight.getParameterName().str();
    if (mlir::ElementsAttr value = weight.getValueAttr())
      exported.weights[name] = pd::toTensor(value);
    block.ops.push_back(parameter(name, weight));
  } else if (auto store = dyn_cast<pd::SetParameterOp>(op)) {
    block.ops.push_back(
        {"builtin.set_parameter",
         idsOf(op->getOperands()),
         {},
         {{"parameter_name", {store.getParameterName().str(), "str"}}}});
  } else if (isa<pd::YieldOp>(op)) {
    block.ops.push_back({"cf.yield", idsOf(op->getOperands())});
  } else {
    require(isa<mlir::func::ReturnOp>(op), "has no form in Paddle's formats");
    auto function = op->getParentOfType<mlir::func::FuncOp>();
    for (auto [index, value] : llvm::enumerate(op->getOperands()))
      block.ops.push_back(
          {"pd_op.fetch",
           {ids.lookup(value)},
           {fresh(::typeOf(value))},
           {{"name", {pd::outputName(function, index), "str"}},
            {"col", {static_cast<int64_t>(index), "i32"}},
            {"persistable", {Attribute::List{{true, "bool"}}}}}});
  }
}

mlir::LogicalResult Exporter::exportBlock(mlir::Block &source, Block &target) {
  for (mlir::Operation &op : source) {
    if (!isa<pd::IfOp, pd::WhileOp>(op)) {
      if (failed(pd::reportErrors(&op, [&] { exportOp(&op, target); })))
        return mlir::failure();
      continue;
    }
    Op made{op.getName().getStringRef().str(), idsOf(op.getOperands())};
    for (mlir::Value result : op.getResults())
      made.results.push_back(define(result));
    for (mlir::Region &region : op.getRegions()) {
      Block &block = made.regions.emplace_back();
      for (mlir::Value argument : region.getArguments())
        block.arguments.push_back(
            {ids[argument] = --lastArgumentId, ::typeOf(argument)});
      if (failed(exportBlock(region.front(), block)))
        return mlir::failure();
    }
    target.ops.push_back(std::move(made));
  }
  return mlir::success();
}

std::optional<Exported> Exporter::run(mlir::func::FuncOp function) {
  writesWeights = unboundParameters(function).empty();
  for (mlir::BlockArgument input : function.getArguments()) {
    Op data{"pd_op.data",
            {},
            {define(input)},
            {{"name", {pd::inputName(function, input.getArgNumber()), "str"}}}};
    addShapeAndDType(data, pd::typeOf(input), "intarray");
    exported.program.ops.push_back(std::move(data));
  }
  if (failed(exportBlock(function.front(), exported.program)))
    return std::nullopt;
  return std::move(exported);
}

std::optional<Exported> paddle::exportProgram(mlir::func::FuncOp program,
                                              Format format) {
  return Exporter(format).run(program);
}
