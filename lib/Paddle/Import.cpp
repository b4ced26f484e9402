#include "pirc/Paddle/Import.h"
#include "pirc/Meta/Rules.h"

#include "Schemas.h"
#include "Variables.h"
#include "mlir/IR/Verifier.h"
#include "pirc/Dialect/PdOp/Arrays.h"
#include "pirc/Dialect/PdOp/MathOps.h"
#include "pirc/Dialect/PdOp/MovementOps.h"
#include "pirc/Dialect/PdOp/PeelLoops.h"
#include "pirc/Dialect/PdOp/Rewriting.h"
#include "pirc/Dialect/PdOp/ViewOps.h"
#include "pirc/Meta/BinaryOps.h"
#include "pirc/Meta/CreationOps.h"
#include "pirc/Meta/LinearOps.h"
#include "pirc/Meta/MathOps.h"
#include "pirc/Meta/MovementOps.h"
#include "pirc/Meta/TrainingOps.h"
#include "pirc/Support/Elements.h"
#include "llvm/ADT/StringSet.h"

#include <unordered_set>

using namespace pirc;
using namespace pirc::paddle;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::Location;
using Variable = Variables::Variable;

namespace {

/// An error, at the innermost op that was being imported.
struct OpError {
  Location loc;
  std::string text;
};

/// Lists and shared values let a short file stand for a vast program, so this
/// counts what is made of it.
struct Growth : mlir::OpBuilder::Listener {
  void notifyOperationInserted(mlir::Operation *op,
                               mlir::OpBuilder::InsertPoint) override {
    ++ops;
    operands += op->getNumOperands();
  }
  void check() const {
    require(ops <= kMaxOps, "is past the limit of ", kMaxOps, " ops");
    require(operands <= kMaxOperands, "is past the limit of ", kMaxOperands,
            " operands");
  }

  size_t ops = 0, operands = 0;
};

/// Which of the values that may go either way have a record in the weight file.
struct Saved {
  bool persistableData = false, dropoutStates = false;
};

class Importer {
public:
  using Handler = void (Importer::*)(const Op &);

  Importer(mlir::func::FuncOp program, StringRef fileName, Saved saved)
      : builder(program.getBody(), &growth), loc(program.getLoc()),
        program(program), fileName(builder.getStringAttr(fileName)),
        saved(saved) {}
  void run(const Block &block);
  /// For the ops that are structure, not computation.
  static Handler handlerFor(StringRef name);

private:
  struct Output {
    int64_t column;
    std::string name;
    mlir::Value value;
  };

  void import(const Op &op);
  void importInput(const Op &op);
  void importParameter(const Op &op);
  void importOutput(const Op &op);
  void importSetParameter(const Op &op);
  void importCombine(const Op &op);
  void importSplit(const Op &op);
  void importSlice(const Op &op);
  void importCopy(const Op &op);
  void importEinsum(const Op &op);
  void importCoalesce(const Op &op);
  void importAssignOut(const Op &op);
  void importPyLayer(const Op &op);
  void importIf(const Op &op);
  void importWhile(const Op &op);
  void importSchemaOp(const Op &op);
  void importComplexValues(const Op &op, bool isInplace);
  void importUnknownOp(const Op &op);

  SmallVector<mlir::Value> importRegion(const Block &block,
                                        mlir::Region &region,
                                        Variables::Writes &writes);
  void defineRegionResults(const Op &op, mlir::Operation *created,
                           const Variables::Writes &writes);
  pd::OperandGroup importOperand(const Op &op, const OperandSpec &spec,
                                 std::optional<int64_t> id);
  void defineResults(const Op &op, pd::SchemaOp created, bool isInplace);
  void defineGradients(const Op &op, mlir::Operation *created);
  void markStops(const Op &op);
  void addParameter(const Op &op, const std::string &name);
  void addOutput(Output output);
  mlir::Type tensorType(const Type &type);
  void requireTopLevel() {
    require(builder.getBlock() == &program.front(),
            "cannot be inside a region");
  }

  Growth growth;
  mlir::OpBuilder builder;
  Location loc;
  mlir::func::FuncOp program;
  mlir::StringAttr fileName;
  Saved saved;
  Variables variables;
  std::map<std::string, Variable> parameters;
  llvm::StringSet<> inputNames, outputNames;
  /// The ids whose stop_gradient is set.
  std::unordered_set<int64_t> stopped;
  SmallVector<mlir::DictionaryAttr> inputAttrs;
  std::vector<Output> outputs;
};

} // namespace

static void requireCounts(const Op &op, size_t operands, size_t results) {
  require(op.operands.size() == operands && op.results.size() == results,
          "has ", op.operands.size(), " operands and ", op.results.size(),
          " results, not ", operands, " and ", results);
}

static int64_t integerOr(const Op &op, StringRef name, int64_t fallback) {
  const Attribute *attr = op.find(name);
  const auto *value = attr ? std::get_if<int64_t>(&attr->value) : nullptr;
  return value ? *value : fallback;
}

static bool isPersistableData(const Op &op) {
  const Attribute *attr =
      op.name == "pd_op.data" ? op.find("persistable") : nullptr;
  const auto *list =
      attr ? std::get_if<Attribute::List>(&attr->value) : nullptr;
  const auto *flag = list && !list->empty()
                         ? std::get_if<bool>(&list->front().value)
                         : nullptr;
  return flag && *flag;
}

static StringRef stringOrEmpty(const Op &op, StringRef name) {
  const Attribute *attr = op.find(name);
  const auto *text = attr ? std::get_if<std::string>(&attr->value) : nullptr;
  return text ? StringRef(*text) : "";
}

/// An RNN's, which `save_inference_model` writes and `jit.save` does not.
static bool isDropoutState(const Op &op) {
  return stringOrEmpty(op, "parameter_name")
      .contains("dropout_state__non_persistable");
}

/// Goes by how many records there are.
static Saved findSaved(const Block &program, size_t weightCount) {
  llvm::StringSet<> parameters, states;
  for (const Op &op : program.ops)
    if (op.name == "builtin.parameter")
      (isDropoutState(op) ? states : parameters)
          .insert(stringOrEmpty(op, "parameter_name"));
  size_t data = llvm::count_if(program.ops, isPersistableData);
  for (Saved saved : {Saved{true, false}, {true, true}, {false, true}})
    if (weightCount == parameters.size() + (saved.persistableData ? data : 0) +
                           (saved.dropoutStates ? states.size() : 0))
      return saved;
  return {};
}

mlir::Type Importer::tensorType(const Type &type) {
  require(type.kind != Type::Unsupported,
          "has a value of an unsupported type: ", type.name);
  require(type.kind != Type::List, "has a list where a tensor belongs");
  // Any type will do where none is declared: inference replaces it. So it does
  // for an array, as Paddle declares placeholders so too: `typeArrays` knows.
  TensorView tensor = type.tensor;
  tensor.dtype = tensor.dtype == DType::None ? DType::F32 : tensor.dtype;
  return pd::toType(builder.getContext(), tensor);
}

void Importer::addParameter(const Op &op, const std::string &name) {
  requireTopLevel();
  requireCounts(op, 0, 1);
  if (!parameters.contains(name))
    parameters[name] = variables.create(pd::ParameterOp::create(
        builder, loc, tensorType(op.results[0].type), name, nullptr));
  variables.define(op.results[0].id, {{parameters[name]}});
}

void Importer::importParameter(const Op &op) {
  if (isDropoutState(op) && !saved.dropoutStates) {
    requireCounts(op, 0, 1);
    return variables.define(
        op.results[0].id,
        pd::createConstant(builder, loc, Tensor::allocate(DType::U8, {0})));
  }
  addParameter(op, op.string(op.name == "builtin.constant" ? "value"
                                                           : "parameter_name"));
}

void Importer::importInput(const Op &op) {
  const std::string &name = op.string("name");
  if (saved.persistableData && isPersistableData(op))
    return addParameter(op, name);
  requireTopLevel();
  requireCounts(op, 0, 1);
  require(inputNames.insert(name).second, "declares the input '", name,
          "' twice");
  mlir::Type type = tensorType(op.results[0].type);
  require(op.results[0].type.tensor.dtype != DType::None, "declares no dtype");
  variables.define(op.results[0].id, program.front().addArgument(type, loc));
  inputAttrs.push_back(builder.getDictionaryAttr(
      {{pd::kNameAttr, builder.getStringAttr(name)}}));
}

void Importer::addOutput(Output output) {
  require(outputNames.insert(output.name).second, "declares the output '",
          output.name, "' twice");
  outputs.push_back(std::move(output));
}

void Importer::importOutput(const Op &op) {
  bool isFetch = op.name == "pd_op.fetch";
  requireTopLevel();
  requireCounts(op, 1, isFetch);
  require(!isFetch || op.results[0].type.kind != Type::Array,
          "cannot give a tensor array as an output");
  addOutput({integerOr(op, "col", std::ssize(outputs)),
             op.string(isFetch ? "name" : "output_name"),
             variables.valueOf(op.operands[0])});
  if (isFetch)
    variables.define(op.results[0].id, variables.entryOf(op.operands[0]));
}

void Importer::importSetParameter(const Op &op) {
  requireCounts(op, 1, 0);
  const std::string &name = op.string("parameter_name");
  mlir::Value value = variables.valueOf(op.operands[0]);
  if (auto known = parameters.find(name); known != parameters.end())
    return variables.write(
        known->second, pd::AssignOp::create(builder, loc, {value}), builder);
  requireTopLevel();
  pd::SetParameterOp::create(builder, loc, name, value);
}

void Importer::importCombine(const Op &op) {
  requireCounts(op, op.operands.size(), 1);
  Variables::Entry list{.isList = true};
  for (int64_t id : op.operands)
    list.variables.push_back(variables.variableOf(id));
  variables.define(op.results[0].id, list);
}

void Importer::importSplit(const Op &op) {
  requireCounts(op, 1, op.results.size());
  Variables::Entry list = variables.entryOf(op.operands[0]);
  requireCounts(op, 1, list.variables.size());
  for (auto [result, variable] : llvm::zip_equal(op.results, list.variables))
    variables.define(result.id, {{variable}});
}

void Importer::importSlice(const Op &op) {
  requireCounts(op, 1, 1);
  Variables::Entry list = variables.entryOf(op.operands[0]);
  int64_t index = integerOr(op, "index", -1);
  require(index >= 0 && index < std::ssize(list.variables), "has the index ",
          index, " into a list of ", list.variables.size());
  variables.define(op.results[0].id, {{list.variables[index]}});
}

/// Kernel selection decides anew where each value is, and nothing is printed.
void Importer::importCopy(const Op &op) {
  requireCounts(op, 1, 1);
  variables.define(
      op.results[0].id,
      pd::AssignOp::create(builder, loc, {variables.valueOf(op.operands[0])}));
}

/// An RNN lays its weights end to end for cuDNN. Their values stay the same,
/// and nothing reads the joined buffer.
void Importer::importCoalesce(const Op &op) {
  requireCounts(op, 1, 2);
  const Attribute *fills = op.find("set_constant");
  require(!fills || holdsOnly(*fills, 0), "does not support set_constant");
  variables.define(op.results[0].id,
                   Variables::Entry(variables.entryOf(op.operands[0])));
}

/// Its last result is how Paddle hands its operands to `einsum_grad`.
void Importer::importEinsum(const Op &op) {
  importSchemaOp(op);
  if (op.results.size() == 3 && variables.has(op.results[2].id))
    for (auto [kept, operand] :
         llvm::zip(variables.entryOf(op.results[2].id).variables,
                   variables.entryOf(op.operands[0]).variables))
      variables.rebind(kept, variables.held(operand));
}

void Importer::importAssignOut(const Op &op) {
  requireCounts(op, 2, 1);
  Variable target = variables.variableOf(op.operands[1]);
  variables.write(
      target,
      pd::AssignOp::create(builder, loc, {variables.valueOf(op.operands[0])}),
      builder);
  variables.define(op.results[0].id, {{target}});
}

/// Its region is the forward pass, which is all that runs.
void Importer::importPyLayer(const Op &op) {
  require(op.regions.size() == 1, "needs one region");
  const Block &block = op.regions[0];
  require(!block.ops.empty() && block.ops.back().name == "cf.yield",
          "has a region that does not end in a yield");
  const std::vector<int64_t> &yielded = block.ops.back().operands;
  requireCounts(
      op, block.arguments.empty() ? op.operands.size() : block.arguments.size(),
      yielded.size());
  for (auto [argument, id] : llvm::zip(block.arguments, op.operands))
    variables.define(argument.id, variables.entryOf(id));
  for (const Op &inner : llvm::drop_end(block.ops))
    import(inner);
  for (auto [result, id] : llvm::zip_equal(op.results, yielded))
    if (id != kNullValue)
      variables.define(result.id, variables.entryOf(id));
}

/// Returns what the region yields, for the caller to finish it with.
SmallVector<mlir::Value> Importer::importRegion(const Block &block,
                                                mlir::Region &region,
                                                Variables::Writes &writes) {
  mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&region.front());
  SmallVector<mlir::Value> yielded;
  require(block.arguments.size() == region.getNumArguments(),
          "has a region of ", block.arguments.size(), " arguments, not ",
          region.getNumArguments());
  writes = variables.inRegion([&] {
    for (auto [argument, value] :
         llvm::zip_equal(block.arguments, region.getArguments()))
      variables.define(argument.id, value);
    for (const Op &op : block.ops) {
      if (op.name != "cf.yield" || &op != &block.ops.back())
        import(op);
      else
        for (int64_t id : op.operands)
          yielded.push_back(variables.valueOf(id));
    }
  });
  return yielded;
}

/// The op's own results come first, then the outer variables that it wrote.
void Importer::defineRegionResults(const Op &op, mlir::Operation *created,
                                   const Variables::Writes &writes) {
  for (auto [result, value] :
       llvm::zip_first(op.results, created->getResults()))
    variables.define(result.id, value);
  for (auto [write, value] : llvm::zip_equal(
           writes, created->getResults().drop_front(op.results.size())))
    variables.rebind(write.first, value);
}

void Importer::importIf(const Op &op) {
  requireCounts(op, 1, op.results.size());
  require(op.regions.size() == 1 || op.regions.size() == 2,
          "needs two regions");
  mlir::Value condition = variables.valueOf(op.operands[0]);
  // The regions stay attached to an op, which owns them if an error is thrown.
  auto draft = pd::IfOp::create(builder, loc, mlir::TypeRange(), condition);
  std::array<Variables::Writes, 2> writes;
  std::array<SmallVector<mlir::Value>, 2> yields;
  Variables::Writes written;
  for (size_t side : {0, 1}) {
    draft.getRegion(side).emplaceBlock();
    if (side < op.regions.size())
      yields[side] =
          importRegion(op.regions[side], draft.getRegion(side), writes[side]);
    require(yields[side].size() == op.results.size(), "has ", op.results.size(),
            " results, but yields ", yields[side].size());
    for (auto write : writes[side])
      written.insert(write);
  }
  for (size_t side : {0, 1})
    for (Variable variable : llvm::make_first_range(written))
      yields[side].push_back(writes[side].contains(variable)
                                 ? writes[side][variable]
                                 : variables.held(variable));
  auto created = pd::IfOp::create(
      builder, loc, mlir::ValueRange(yields[0]).getTypes(), condition);
  for (size_t side : {0, 1}) {
    created.getRegion(side).takeBody(draft.getRegion(side));
    auto end = mlir::OpBuilder::atBlockEnd(&created.getRegion(side).front());
    pd::YieldOp::create(end, loc, yields[side]);
  }
  draft.erase();
  defineRegionResults(op, created, written);
}

void Importer::importWhile(const Op &op) {
  requireCounts(op, op.results.size() + 1, op.results.size());
  require(op.regions.size() == 1, "needs one region");
  mlir::Value condition = variables.valueOf(op.operands[0]);
  auto draft = pd::WhileOp::create(builder, loc, mlir::TypeRange(), condition,
                                   mlir::ValueRange());
  mlir::Block &body = draft.getBody().emplaceBlock();
  SmallVector<mlir::Value> inputs;
  auto carry = [&](mlir::Value input) {
    inputs.push_back(input);
    return body.addArgument(input.getType(), loc);
  };
  for (int64_t id : llvm::drop_begin(op.operands))
    carry(variables.valueOf(id));
  Variables::Writes writes;
  SmallVector<mlir::Value> yielded =
      importRegion(op.regions[0], draft.getBody(), writes);
  require(yielded.size() == op.operands.size(), "must yield a condition and ",
          op.results.size(), " values");
  for (mlir::Value last : llvm::make_second_range(writes))
    yielded.push_back(last);
  auto end = mlir::OpBuilder::atBlockEnd(&body);
  pd::YieldOp::create(end, loc, yielded);
  // An outer variable that the body writes is carried like its own.
  for (Variable variable : llvm::make_first_range(writes)) {
    mlir::Value outer = variables.held(variable);
    outer.replaceUsesWithIf(carry(outer), [&](mlir::OpOperand &use) {
      return draft->isProperAncestor(use.getOwner());
    });
  }
  auto created = pd::WhileOp::create(builder, loc, body.getArgumentTypes(),
                                     condition, inputs);
  created.getBody().takeBody(draft.getBody());
  draft.erase();
  defineRegionResults(op, created, writes);
}

pd::OperandGroup Importer::importOperand(const Op &op, const OperandSpec &spec,
                                         std::optional<int64_t> id) {
  Location helper = pd::helperLoc(loc);
  if (const Attribute *attr = id ? nullptr : op.find(spec.name))
    return pd::createConstant(builder, helper, attributeAsTensor(*attr, spec));
  if (id.value_or(kNullValue) == kNullValue) {
    require(spec.arity != Arity::One, "lacks the operand '", spec.name, "'");
    return {};
  }
  const Variables::Entry &entry = variables.entryOf(id.value_or(kNullValue));
  pd::OperandGroup group;
  for (Variable variable : entry.variables)
    group.push_back(variables.held(variable));
  if (spec.arity == Arity::List || !entry.isList)
    return group;

  // A list of sizes may come as a list of tensors with one size each.
  require(spec.role == Role::Shape || spec.role == Role::Host,
          "takes a tensor as '", spec.name, "', not a list");
  if (group.empty())
    return pd::createInts(builder, helper, {});
  for (mlir::Value &size : group)
    size = pd::ReshapeOp::create(
        builder, helper,
        {pd::CastOp::create(builder, helper, {size}, {{"dtype", DType::I64}}),
         pd::createInts(builder, helper, Dims{1})});
  return pd::ConcatOp::create(
      builder, helper, {group, pd::createInts(builder, helper, Dims{0})});
}

/// Brings an op, which may be of an older Paddle, up to its schema.
static Op modernize(Op op, const OpSchema &schema) {
  if ((&schema == &ops::Adam::kSchema || &schema == &ops::Adamw::kSchema) &&
      op.results.size() == schema.results.size() - 1 &&
      op.operands.size() > 5) {
    op.operands.insert(op.operands.begin() + 5, kNullValue);
    op.results.insert(op.results.begin() + 3, {kNullValue});
  }
  if (&schema == &ops::Assert::kSchema && op.results.empty())
    op.results.push_back({kNullValue, {Type::Tensor, {DType::Bool}}});
  // Its three results are one list, whose parts `defineGradients` names again.
  if (&schema == &ops::RnnGrad::kSchema && op.results.size() == 3) {
    Type all{Type::List, {}, {op.results[0].type}};
    for (const Value &list : llvm::drop_begin(op.results))
      llvm::append_range(all.elements, list.type.elements);
    op.results = {{op.results[0].id, all}};
  }
  // Views had a second result, which held their operand's shape.
  if (schema.has(OpFlag::View) && op.results.size() == 2)
    op.results.pop_back();
  return op;
}

/// The dtype in which Paddle's own kernel computes a function of integers. For
/// other functions, its exporter adds the cast.
static DType floatForIntegers(const OpSchema &schema) {
  if (&schema == &ops::Atan2::kSchema)
    return DType::F64;
  return llvm::is_contained({&ops::Exp::kSchema, &ops::Expm1::kSchema,
                             &ops::Log::kSchema, &ops::Log2::kSchema,
                             &ops::Log10::kSchema, &ops::Log1p::kSchema},
                            &schema)
             ? DType::F32
             : DType::None;
}

void Importer::defineResults(const Op &op, pd::SchemaOp created,
                             bool isInplace) {
  const OpSchema &schema = created.getSchema();
  SmallVector<SmallVector<Variable, 1>> targets(op.results.size());
  if (isInplace && schema.operands.empty() && !op.operands.empty())
    targets[0] = {variables.variableOf(op.operands[0])};
  if (isInplace && schema.mutates(pd::StaticCall(created).get()))
    for (auto [result, operand] : schema.mutations)
      if (operand < op.operands.size() && op.operands[operand] != kNullValue)
        targets[result] =
            schema.results[result].arity == Arity::List
                ? variables.entryOf(op.operands[operand]).variables
                : SmallVector<Variable, 1>{
                      variables.variableOf(op.operands[operand])};

  auto next = created->result_begin();
  for (auto [result, spec, written] :
       llvm::zip_equal(op.results, schema.results, targets)) {
    Variables::Entry entry{.isList = spec.arity == Arity::List};
    for (size_t i = 0; i < (entry.isList ? result.type.elements.size() : 1);
         ++i) {
      mlir::Value value = *next++;
      bool overwrites = i < written.size();
      if (overwrites && !isa<mlir::NoneType>(value.getType()))
        variables.write(written[i], value, builder);
      entry.variables.push_back(overwrites ? written[i]
                                           : variables.create(value));
    }
    variables.define(result.id, entry);
  }
}

/// Gives the op's results, tensors or lists, the created op's in order.
void Importer::defineGradients(const Op &op, mlir::Operation *created) {
  auto next = created->result_begin();
  for (auto [index, result] : llvm::enumerate(op.results)) {
    Variables::Entry entry{.isList = index > 0};
    while (entry.variables.size() <
           (index > 0 ? result.type.elements.size() : 1))
      entry.variables.push_back(variables.create(*next++));
    variables.define(result.id, entry);
  }
}

/// An `assign_value` of pairs, which no attribute of pirc's could hold.
void Importer::importComplexValues(const Op &op, bool isInplace) {
  requireCounts(op, isInplace, 1);
  const Attribute *values = op.find("values"), *sizes = op.find("shape");
  const auto *pairs =
      values ? std::get_if<Attribute::List>(&values->value) : nullptr;
  require(pairs && sizes, "needs a shape and a list of values");
  std::vector<double> parts;
  for (const Attribute &pair : *pairs) {
    auto both = std::get<std::vector<double>>(
        convertAttribute(pair, AttrKind::Floats, "values"));
    require(both.size() == 2, "needs each of its values to have two parts");
    llvm::append_range(parts, both);
  }
  Dims shape = staticShape(std::get<std::vector<int64_t>>(
      convertAttribute(*sizes, AttrKind::Ints, "shape")));
  require(shape.product() == std::ssize(*pairs), "has ", pairs->size(),
          " values for the shape ", shape);
  DType dtype = op.results[0].type.tensor.dtype;
  Tensor rounded = convertTensor(
      {DType::F64, {std::ssize(parts)}, parts.data()}, partType(dtype));
  mlir::Value value = pd::createConstant(
      builder, loc, Tensor::copyOf({dtype, shape, rounded.data}));
  if (!isInplace)
    return variables.define(op.results[0].id, value);
  Variable target = variables.variableOf(op.operands[0]);
  variables.write(target, value, builder);
  variables.define(op.results[0].id, {{target}});
}

void Importer::importSchemaOp(const Op &original) {
  // Paddle 3.3 renamed this op, and gave its name to one with two results.
  bool wasRenamed =
      original.name == "pd_op.rms_norm" && original.results.size() == 3;
  auto [schema, isInplace] =
      resolve(builder.getContext(), wasRenamed ? "pd_op.fused_rms_norm_quant"
                                               : StringRef(original.name));
  if (!schema && original.name != "cf.yield")
    return importUnknownOp(original);
  require(schema, "cannot stand here");
  if (schema == &ops::AssignValue::kSchema && !original.results.empty() &&
      kComplex.contains(original.results[0].type.tensor.dtype))
    return importComplexValues(original, isInplace);
  Op op = modernize(original, *schema);
  // An in-place op that reads nothing, such as assign_value_, takes its target.
  size_t most = std::max<size_t>(schema->operands.size(), isInplace);
  if (op.operands.size() > most || op.results.size() != schema->results.size())
    requireCounts(op, most, schema->results.size());
  require(op.regions.empty(), "cannot have regions");

  pd::OperandGroups groups;
  for (auto [index, spec] : llvm::enumerate(schema->operands))
    groups.push_back(importOperand(op, spec,
                                   index < op.operands.size()
                                       ? std::optional(op.operands[index])
                                       : std::nullopt));
  if (DType dtype = floatForIntegers(*schema); dtype != DType::None)
    for (pd::OperandGroup &group : groups)
      if (kIndex.contains(pd::typeOf(group.front()).dtype))
        group.front() =
            pd::castTo(builder, pd::helperLoc(loc), group.front(), dtype);
  mlir::OperationState state(loc, message("pd_op.", schema->name));
  state.attributes = convertAttributes(builder.getContext(), *schema, op);
  pd::addOperandGroups(state, *schema, groups);
  for (auto [result, spec] : llvm::zip_equal(op.results, schema->results)) {
    if (spec.arity == Arity::List)
      for (const Type &element : result.type.elements)
        state.addTypes(tensorType(element));
    else if (spec.arity == Arity::Optional && result.type.kind == Type::Null)
      state.addTypes(builder.getNoneType());
    else
      state.addTypes(tensorType(result.type));
  }
  auto created = cast<pd::SchemaOp>(builder.create(state));
  if (op.results.size() < original.results.size() &&
      schema == &ops::RnnGrad::kSchema)
    return defineGradients(original, created);
  defineResults(op, created, isInplace);
  if (isa<pd::ShareDataOp>(*created) && !isInplace &&
      op.results[0].id != kNullValue) {
    Variables::Entry shared = variables.peek(op.results[0].id);
    variables.share(shared.variables.front(),
                    variables.variableOf(op.operands[0]));
  }
}

static mlir::Attribute asAttribute(mlir::Builder &builder,
                                   const Attribute &attr) {
  using Result = mlir::Attribute;
  return std::visit(
      llvm::makeVisitor(
          [&](std::monostate) -> Result { return builder.getUnitAttr(); },
          [&](const Attribute::List &list) -> Result {
            return builder.getArrayAttr(llvm::map_to_vector(
                list, [&](const auto &x) { return asAttribute(builder, x); }));
          },
          [&](const auto &scalar) -> Result {
            return pd::toAttribute(builder.getContext(), scalar);
          }),
      attr.value);
}

/// For a context that allows unregistered ops. Lists are flattened.
void Importer::importUnknownOp(const Op &op) {
  require(op.regions.empty(), "is unknown, and has regions");
  // MLIR takes no unknown op in a dialect that it knows.
  mlir::OperationState state(loc, "paddle." + op.name);
  for (int64_t id : op.operands)
    if (id != kNullValue)
      for (Variable variable : variables.entryOf(id).variables)
        state.addOperands(variables.held(variable));
  for (const auto &[name, attr] : op.attrs)
    if (!name.empty() && !isBookkeeping(name))
      state.attributes.set(name, asAttribute(builder, attr));
  auto typesOf = [](const Value &result) {
    return result.type.kind == Type::List ? llvm::ArrayRef(result.type.elements)
                                          : llvm::ArrayRef(result.type);
  };
  for (const Value &result : op.results)
    for (const Type &type : typesOf(result))
      state.addTypes(type.kind == Type::Null ? builder.getNoneType()
                                             : tensorType(type));
  auto next = builder.create(state)->result_begin();
  for (const Value &result : op.results) {
    Variables::Entry entry{.isList = result.type.kind == Type::List};
    while (entry.variables.size() < typesOf(result).size())
      entry.variables.push_back(variables.create(*next++));
    variables.define(result.id, entry);
  }
}

Importer::Handler Importer::handlerFor(StringRef name) {
  return llvm::StringSwitch<Handler>(name)
      .Cases("pd_op.data", "pd_op.feed", &Importer::importInput)
      .Cases("builtin.parameter", "builtin.constant", "builtin.get_parameter",
             &Importer::importParameter)
      .Cases("pd_op.fetch", "builtin.shadow_output", &Importer::importOutput)
      .Case("builtin.set_parameter", &Importer::importSetParameter)
      .Case("builtin.combine", &Importer::importCombine)
      .Case("builtin.split", &Importer::importSplit)
      .Case("builtin.slice", &Importer::importSlice)
      .Cases("pd_op.shadow_feed", "pd_op.memcpy", "pd_op.memcpy_h2d",
             "pd_op.memcpy_d2h", &Importer::importCopy)
      .Case("pd_op.assign_out_", &Importer::importAssignOut)
      .Case("pd_op.print", &Importer::importCopy)
      .Case("pd_op.coalesce_tensor", &Importer::importCoalesce)
      .Case("pd_op.einsum", &Importer::importEinsum)
      .Case("pd_op.pylayer", &Importer::importPyLayer)
      .Case("pd_op.if", &Importer::importIf)
      .Case("pd_op.while", &Importer::importWhile)
      .Default(nullptr);
}

/// Paddle also sets stop_gradient on whatever is made from stopped values
/// alone. That is not marked, so that asking for an input's gradient overrides
/// it.
void Importer::markStops(const Op &op) {
  const Attribute *attr = op.find("stop_gradient");
  const auto *flags =
      attr ? std::get_if<Attribute::List>(&attr->value) : nullptr;
  if (!flags || flags->size() != op.results.size() || op.name == "pd_op.fetch")
    return;
  bool receives = op.name.starts_with("pd_op.share_data") ||
                  op.name == "builtin.parameter" ||
                  llvm::any_of(op.operands, [&](int64_t id) {
                    return id != kNullValue && !stopped.contains(id);
                  });
  for (auto [index, result, flag] : llvm::enumerate(op.results, *flags)) {
    if (result.id == kNullValue || holdsOnly(flag, 0))
      continue;
    stopped.insert(result.id);
    if (!receives || result.type.kind != Type::Tensor ||
        !kFloat.contains(result.type.tensor.dtype) || !variables.has(result.id))
      continue;
    Variables::Entry entry = variables.peek(result.id);
    mlir::Operation *maker =
        entry.isList ? nullptr
                     : variables.held(entry.variables[0]).getDefiningOp();
    auto computed = dyn_cast_or_null<pd::SchemaOp>(maker);
    bool isPiece =
        op.name.starts_with("builtin.") || isa_and_present<pd::IfOp>(maker);
    if (!maker || isa<pd::ConstantOp>(maker) || (index > 0 && !isPiece) ||
        (computed && (computed.getSchema().has(OpFlag::IsGradient) ||
                      computed.getSchema().has(OpFlag::Updates))))
      continue;
    // One of several pieces gets an op of its own.
    if (isPiece && maker->getNumResults() > 1) {
      maker = pd::AssignOp::create(builder, pd::helperLoc(loc),
                                   {variables.held(entry.variables[0])});
      variables.rebind(entry.variables[0], maker->getResult(0));
    }
    maker->setAttr(pd::kStopGradientAttr, builder.getUnitAttr());
  }
}

void Importer::import(const Op &op) {
  Location outer = loc;
  loc = mlir::FileLineColLoc::get(fileName, op.line, op.column);
  const Attribute *layer = op.find("struct_name");
  const auto *path = layer ? std::get_if<std::string>(&layer->value) : nullptr;
  if (op.line == 0 || path) {
    std::string name = op.results.empty() || op.line != 0
                           ? op.name
                           : message("%", op.results[0].id);
    loc = mlir::NameLoc::get(
        builder.getStringAttr(path ? name + " in " + *path : name), loc);
  }
  try {
    Handler handler = handlerFor(op.name);
    (this->*(handler ? handler : &Importer::importSchemaOp))(op);
    markStops(op);
    growth.check();
  } catch (const Error &error) {
    throw OpError{loc, message("'", op.name, "' op ", error.what())};
  }
  loc = outer;
}

void Importer::run(const Block &block) {
  for (const Op &op : block.ops)
    import(op);
  if (outputs.empty())
    for (const Op &op : block.ops)
      for (const Value &result : op.results)
        for (mlir::Value value : variables.unusedValuesOf(result.id))
          if (!isa<mlir::NoneType>(value.getType()))
            addOutput({0, message("fetch_name_", outputs.size()), value});

  for (const auto &[name, variable] : parameters)
    if (!variables.held(variable).getDefiningOp<pd::ParameterOp>())
      pd::SetParameterOp::create(builder, loc, name, variables.held(variable));

  std::ranges::stable_sort(outputs, {}, &Output::column);
  SmallVector<mlir::Value> values;
  SmallVector<mlir::DictionaryAttr> outputAttrs;
  for (const Output &output : outputs) {
    values.push_back(output.value);
    outputAttrs.push_back(builder.getDictionaryAttr(
        {{pd::kNameAttr, builder.getStringAttr(output.name)}}));
  }
  mlir::func::ReturnOp::create(builder, loc, values);
  program.setType(builder.getFunctionType(program.front().getArgumentTypes(),
                                          mlir::ValueRange(values).getTypes()));
  program.setAllArgAttrs(inputAttrs);
  program.setAllResultAttrs(outputAttrs);
}

std::map<std::string, int64_t> paddle::countOps(const Block &program) {
  std::map<std::string, int64_t> counts;
  for (const Op &op : program.ops) {
    ++counts[op.name];
    for (const Block &region : op.regions)
      for (const auto &[name, count] : countOps(region))
        counts[name] += count;
  }
  return counts;
}

std::vector<std::string> paddle::unsupportedOps(mlir::MLIRContext *context,
                                                const Block &program) {
  context->loadDialect<pd::PdOpDialect>();
  std::vector<std::string> names;
  for (const auto &[name, count] : countOps(program))
    if (name != "cf.yield" && !Importer::handlerFor(name) &&
        !resolve(context, name).schema)
      names.push_back(name);
  return names;
}

mlir::OwningOpRef<mlir::ModuleOp>
paddle::importProgram(mlir::MLIRContext *context, const Block &program,
                      StringRef fileName, size_t weightCount) {
  Location loc = mlir::FileLineColLoc::get(context, fileName, 0, 0);
  size_t ops = 0;
  for (const auto &[name, count] : countOps(program))
    ops += count;
  if (ops > kMaxOps) {
    mlir::emitError(
        loc, message("it has ", ops, " ops, and the limit is ", kMaxOps));
    return nullptr;
  }
  if (std::vector<std::string> names = unsupportedOps(context, program);
      !names.empty() && !context->allowsUnregisteredDialects()) {
    mlir::emitError(loc, "unsupported ops: ") << llvm::join(names, ", ");
    return nullptr;
  }

  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(loc);
  mlir::OpBuilder builder(module->getBodyRegion());
  auto function = mlir::func::FuncOp::create(builder, loc, "main",
                                             builder.getFunctionType({}, {}));
  function.addEntryBlock();
  function->setAttr(pd::kDeclaredTypesAttr, builder.getUnitAttr());
  try {
    Importer(function, fileName, findSaved(program, weightCount)).run(program);
  } catch (const OpError &error) {
    mlir::emitError(error.loc, error.text);
    return nullptr;
  }
  if (failed(pd::typeArrays(function)) || failed(mlir::verify(*module)))
    return nullptr;
  pd::peelLoops(function);
  return module;
}
