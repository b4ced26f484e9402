#include "pirc/Paddle/Export.h"

#include "Legalize.h"
#include "pirc/Dialect/PdOp/ArrayOps.h"
#include "pirc/Dialect/PdOp/LinearOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/ReduceOps.h"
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
  Op branch(mlir::Operation *op);
  Value fresh(Type type) { return {++lastId, std::move(type)}; }
  Value define(mlir::Value value);
  std::vector<int64_t> idsOf(mlir::ValueRange values) const;

  Format format;
  Exported exported;
  llvm::DenseMap<mlir::Value, int64_t> ids;
  int64_t lastId = 0, lastArgumentId = 0;
  /// Constants join the weight file if one is large, and all parameters are in
  /// it.
  bool writesWeights = false;
};

} // namespace

/// Paddle gives even an empty array a dtype: that of what it will hold.
static TensorView elementsOf(mlir::Value array) {
  llvm::SetVector<mlir::Value> later;
  later.insert(array);
  for (size_t next = 0; next < later.size(); ++next) {
    mlir::Value value = later[next];
    auto type = dyn_cast<pd::ArrayType>(value.getType());
    if (!type)
      continue;
    if (type.getTensorType())
      return pd::toView(type.getElement());
    require(bool(type.getElement()), "has an array of several dtypes or ranks, "
                                     "for which Paddle has no type");
    for (mlir::OpOperand &use : value.getUses()) {
      later.insert_range(pd::destinationsOf(use));
      if (isa<pd::ArrayOpInterface>(use.getOwner()))
        later.insert(use.getOwner()->getResult(0));
    }
  }
  return {DType::F32};
}

static Type typeOf(mlir::Value value) {
  if (isa<pd::ArrayType>(value.getType()))
    return {Type::Array, elementsOf(value)};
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

static std::string nameInPaddle(pd::SchemaOp op) {
  // Unlike Paddle's array_read, this takes a position from the end.
  if (isa<pd::ArrayReadOp>(*op))
    return "pd_op.slice_array_dense";
  bool isInplace = op.getSchema().has(OpFlag::OnlyInplaceInPaddle) ||
                   isa<pd::ArrayWriteOp>(*op);
  return message("pd_op.", op.getSchema().name, isInplace ? "_" : "");
}

static void addStopGradient(Op &made, mlir::Operation *op) {
  if (op->hasAttr(pd::kStopGradientAttr))
    made.attrs.emplace_back(
        "stop_gradient",
        Attribute{Attribute::List(made.results.size(), {true, "bool"})});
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

/// Paddle's oneDNN passes compute wrong results from a bias that is no
/// parameter.
static bool isWeight(pd::ConstantOp op) {
  auto isComputedWith = [](mlir::OpOperand &use) {
    auto user = dyn_cast<pd::SchemaOp>(use.getOwner());
    Role role =
        user ? pd::specOf(user, use.getOperandNumber()).role : Role::Other;
    return isData(role) || role == Role::Param;
  };
  TensorView type = pd::typeOf(op);
  return kFloat.contains(type.dtype) && type.numElements() > 0 &&
         (!op.getValue().isSplat() || pd::isSmall(type)) &&
         llvm::any_of(op->getUses(), isComputedWith);
}

void Exporter::exportConstant(pd::ConstantOp op, Block &block) {
  Tensor tensor = pd::toTensor(op.getValue());
  auto resource = dyn_cast<mlir::DenseResourceElementsAttr>(op.getValue());
  if (writesWeights && (resource || isWeight(op))) {
    // Folding may have left one resource under several shapes.
    std::string name = resource ? resource.getRawHandle().getKey().str()
                                : message("constant_", lastId);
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
  require(format != Format::V3 || !isa<pd::VarOp>(*op),
          "is newer than Paddle's format 3");
  require(!isa<pd::RnnGradOp>(*op),
          "cannot be written; run --pd-decompose first");
  bool isAssert = isa<pd::AssertOp>(*op);
  require(!isAssert || op->use_empty(), "has no result in Paddle");
  Op made{nameInPaddle(op)};
  pd::OperandGroups groups = pd::groupsOf(op);
  for (auto [index, spec, group] : llvm::enumerate(schema.operands, groups)) {
    std::vector<int64_t> own = idsOf(group);
    if (schema.has(OpFlag::OnlyInplaceInPaddle) &&
        std::ranges::count(schema.mutations, index, &AliasPair::operand))
      for (auto [id, value] : llvm::zip_equal(own, group)) {
        block.ops.push_back({"pd_op.assign", {id}, {fresh(::typeOf(value))}});
        id = lastId;
      }
    if (spec.arity == Arity::List && (!group.empty() || isAssert)) {
      block.ops.push_back({"builtin.combine", own, {fresh(listOf(group))}});
      own = {lastId};
    }
    made.operands.push_back(own.empty() ? kNullValue : own.front());
  }
  pd::StaticCall call(op);
  for (auto [spec, value] : llvm::zip_equal(schema.attrs, call.attrs))
    if (!spec.paddleTag.empty())
      made.attrs.emplace_back(spec.name,
                              toAttribute(value, tagIn(format, schema, spec)));
  if (isa<pd::CreateArrayOp>(*op))
    made.attrs = {
        {"dtype", toAttribute(elementsOf(op->getResult(0)).dtype, "dtype")}};
  if (schema.has(OpFlag::HasPlace))
    addPlace(made);

  if (isAssert)
    return block.ops.push_back(std::move(made));

  std::vector<Op> splits;
  for (auto [index, spec] : llvm::enumerate(schema.results)) {
    std::span<TensorView> list = call.get().resultList(index);
    mlir::ValueRange values =
        op->getResults().slice(list.data() - call.results.data(), list.size());
    made.results.push_back(spec.arity == Arity::List ? fresh(listOf(values))
                                                     : define(values[0]));
    // Paddle's forward kernels write every result, wanted or not.
    if (made.results.back().type.kind == Type::Null &&
        !schema.has(OpFlag::IsGradient) &&
        !schema.has(OpFlag::OnlyInplaceInPaddle))
      made.results.back().type = {
          Type::Tensor, {computeType(call.get().keyType()), {kDynamic}}};
    if (spec.arity != Arity::List)
      continue;
    splits.push_back({"builtin.split", {lastId}});
    for (mlir::Value value : values)
      splits.back().results.push_back(define(value));
  }
  addStopGradient(made, op);
  block.ops.push_back(std::move(made));
  llvm::append_range(block.ops, splits);
}

/// Leaves the regions' ops to the caller.
Op Exporter::branch(mlir::Operation *op) {
  Op made{op->getName().getStringRef().str(), idsOf(op->getOperands())};
  for (mlir::Value result : op->getResults())
    made.results.push_back(define(result));
  for (mlir::Region &region : op->getRegions()) {
    Block &block = made.regions.emplace_back();
    for (mlir::Value argument : region.getArguments())
      block.arguments.push_back(
          {ids[argument] = --lastArgumentId, ::typeOf(argument)});
  }
  return made;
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
    addStopGradient(block.ops.back(), op);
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
    std::optional<Op> made;
    if (failed(pd::reportErrors(&op, [&] {
          if (isa<pd::IfOp, pd::WhileOp>(op))
            made = branch(&op);
          else
            exportOp(&op, target);
        })))
      return mlir::failure();
    if (!made)
      continue;
    for (auto [region, block] : llvm::zip_equal(op.getRegions(), made->regions))
      if (failed(exportBlock(region.front(), block)))
        return mlir::failure();
    target.ops.push_back(std::move(*made));
  }
  return mlir::success();
}

std::optional<Exported> Exporter::run(mlir::func::FuncOp function) {
  function.walk([&](pd::ConstantOp op) {
    writesWeights |= isa<mlir::DenseResourceElementsAttr>(op.getValue());
  });
  writesWeights &= unboundParameters(function).empty();
  auto isArray = llvm::IsaPred<pd::ArrayType>;
  if (llvm::any_of(function.getArgumentTypes(), isArray) ||
      llvm::any_of(function.getResultTypes(), isArray))
    return function.emitOpError("cannot take or give a tensor array in Paddle"),
           std::nullopt;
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
  mlir::OwningOpRef<mlir::func::FuncOp> copy = program.clone();
  if (failed(legalize(*copy, format)))
    return std::nullopt;
  return Exporter(format).run(*copy);
}
