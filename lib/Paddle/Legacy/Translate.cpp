// Turns an old program's variables into values, and its blocks into regions.

#include "Draft.h"
#include "Prune.h"
#include "pirc/Paddle/Legacy.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <set>

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

namespace {

class Translator {
public:
  Translator(const ProgramDesc &old, Block &program)
      : old(old), scope(&old.blocks[0]), builder(program) {}
  void run(ArrayRef<Tensor> records);

private:
  /// Translates the first op, and any after it that belong with it. Returns how
  /// many that were.
  using Handler = size_t (Translator::*)(ArrayRef<OpDesc>);
  /// The last values of the outer variables that a block wrote.
  using Writes = llvm::MapVector<StringRef, Ref>;

  /// What each result of an `if` is if its condition holds, and if not.
  using Yields = llvm::DenseMap<int64_t, std::array<Ref, 2>>;
  /// An `if` of the current block, whose results `select_input` can look
  /// through.
  struct Branch {
    size_t position;
    /// Values from here on are not defined before the `if`.
    int64_t firstId;
    Yields yields;
  };

  static Handler handlerFor(StringRef type);
  void survey();
  void declareParameters(ArrayRef<Tensor> records);
  void declareInputs();
  void translateOps();
  size_t translateFeed(ArrayRef<OpDesc> ops);
  size_t translateFetch(ArrayRef<OpDesc> ops);
  size_t translateConditional(ArrayRef<OpDesc> ops);
  size_t translateSelectInput(ArrayRef<OpDesc> ops);
  size_t translateWhile(ArrayRef<OpDesc> ops);
  size_t translateUnknown(ArrayRef<OpDesc> ops);
  size_t translateByTable(ArrayRef<OpDesc> ops);
  Ref conditionOf(const OpDesc &conditional);
  Ref select(Ref mask, ArrayRef<Ref> choices, int64_t first);
  Writes translateBody(const BlockDesc &body, Block &region,
                       const Writes &initial = {});

  Type declaredType(StringRef name) const;
  Ref read(StringRef name);
  void write(StringRef name, Ref value);

  const ProgramDesc &old;
  const BlockDesc *scope;
  /// The op that an error is about.
  const OpDesc *current = nullptr;
  Builder builder;
  llvm::DenseMap<StringRef, Ref> variables;
  /// Each write to a variable, and what it held before.
  std::vector<std::pair<StringRef, Ref>> history;
  llvm::DenseSet<StringRef> everRead, fetched;
  llvm::DenseSet<int64_t> readValues;
  std::map<StringRef, Ref> parameters;
  std::set<std::string> unknownOps;
  /// By their conditions.
  llvm::DenseMap<int64_t, Branch> branches;
  /// The condition that each integer mask was cast from.
  llvm::DenseMap<int64_t, Ref> maskSources;
};

} // namespace

static int64_t columnOf(const OpDesc &op) {
  const Attribute *attr = op.find("col");
  const auto *column = attr ? std::get_if<int64_t>(&attr->value) : nullptr;
  require(column, "lacks the attribute 'col'");
  return *column;
}

static const BlockDesc &bodyOf(const OpDesc &op) {
  require(op.body, "has no block");
  return *op.body;
}

/// A block's own variables hide outer ones of the same name.
static bool isLocal(const BlockDesc &block, StringRef name) {
  auto found = block.variables.find(name);
  return found != block.variables.end() && !found->second.isSaved;
}

/// The outer variables that a block may change.
static llvm::SetVector<StringRef> writesOf(const BlockDesc &block) {
  llvm::SetVector<StringRef> names;
  for (const OpDesc &op : block.ops) {
    if (op.body)
      names.insert_range(writesOf(*op.body));
    // A loop assigns all that it reads, even to itself.
    else if (op.type != "assign" ||
             variablesIn(op.inputs, "X") != variablesIn(op.outputs, "Out"))
      for (const Slot &slot : op.outputs)
        names.insert_range(slot.variables);
  }
  names.remove_if([&](StringRef name) { return isLocal(block, name); });
  return names;
}

Type Translator::declaredType(StringRef name) const {
  const VarDesc *variable = scope->lookup(name);
  return variable ? variable->type : Type{Type::Tensor};
}

Ref Translator::read(StringRef name) {
  Ref value = variables.lookup(name);
  // No op creates an array: it starts empty.
  if (!value && declaredType(name).kind == Type::Array)
    return builder.placeholder(declaredType(name));
  require(bool(value), "reads '", name, "', which nothing has set");
  readValues.insert(value.id);
  return value;
}

void Translator::write(StringRef name, Ref value) {
  history.emplace_back(name, std::exchange(variables[name], value));
}

Translator::Writes Translator::translateBody(const BlockDesc &body,
                                             Block &region,
                                             const Writes &initial) {
  llvm::SaveAndRestore inScope(scope, &body);
  llvm::SaveAndRestore inRegion(builder.block, &region);
  llvm::SaveAndRestore keepsLabel(builder.label);
  auto outerBranches =
      std::exchange(branches, llvm::DenseMap<int64_t, Branch>());
  const OpDesc *owner = current;
  size_t start = history.size();
  for (auto [name, value] : initial)
    write(name, value);
  translateOps();
  Writes writes;
  for (auto [name, before] : llvm::drop_begin(history, start))
    if (!isLocal(body, name))
      writes.try_emplace(name, variables.lookup(name));
  for (; history.size() > start; history.pop_back())
    variables[history.back().first] = history.back().second;
  branches = std::move(outerBranches);
  current = owner;
  return writes;
}

static bool hasScalarCondition(const OpDesc &conditional) {
  const Attribute *isScalar = conditional.find("is_scalar_condition");
  return isScalar && !hasNoEffect("", *isScalar);
}

Ref Translator::conditionOf(const OpDesc &conditional) {
  if (hasScalarCondition(conditional))
    return read(conditional.input("Cond"));
  // The other kind runs unless one of its inputs is empty.
  Ref condition = builder.full({}, 1, DType::Bool);
  for (StringRef name : variablesIn(conditional.inputs, "Input"))
    condition = builder.make(
        "logical_and",
        {condition,
         builder.cast(builder.make("numel", {read(name)}), DType::Bool)});
  return condition;
}

/// Paddle writes an if with an else as two blocks, with a negation between.
static bool hasElse(ArrayRef<OpDesc> ops) {
  if (ops.size() < 3 || ops[1].type != "logical_not" ||
      ops[2].type != ops[0].type || !hasScalarCondition(ops[0]) ||
      !hasScalarCondition(ops[2]))
    return false;
  StringRef condition = ops[0].input("Cond"), negation = ops[2].input("Cond");
  llvm::SetVector<StringRef> written = writesOf(bodyOf(ops[0]));
  return variablesIn(ops[1].inputs, "X").equals(condition) &&
         variablesIn(ops[1].outputs, "Out").equals(negation) &&
         negation != condition && !written.contains(condition) &&
         !written.contains(negation);
}

size_t Translator::translateConditional(ArrayRef<OpDesc> ops) {
  bool isPaired = hasElse(ops);
  Ref condition = conditionOf(ops[0]);
  if (isPaired)
    translateByTable(ops.drop_front());
  Branch branch{builder.block->ops.size(), builder.define({}).id, Yields()};
  Op &made = builder.createIf(condition);
  std::array<Writes, 2> writes;
  llvm::SetVector<StringRef> names;
  for (size_t side = 0; side < (isPaired ? 2 : 1); ++side) {
    Block &region = made.regions[side];
    region.ops.clear();
    writes[side] = translateBody(bodyOf(ops[2 * side]), region);
    region.ops.push_back({"cf.yield"});
    names.insert_range(llvm::make_first_range(writes[side]));
  }
  for (StringRef name : names) {
    std::array<Ref, 2> yields;
    for (auto [value, written] : llvm::zip_equal(yields, writes))
      value = written.contains(name) ? written[name] : variables.lookup(name);
    if (yields[0] == yields[1] && yields[0] == variables.lookup(name))
      continue;
    readValues.insert_range(
        llvm::map_range(yields, [](Ref r) { return r.id; }));
    write(name, builder.addResult(made, yields[0], yields[1]));
    branch.yields[variables[name].id] = yields;
  }
  branches[condition.id] = std::move(branch);
  return isPaired ? 3 : 1;
}

/// `choices[mask - first]`, as a tree of ifs.
Ref Translator::select(Ref mask, ArrayRef<Ref> choices, int64_t first) {
  if (choices.size() == 1)
    return choices[0];
  size_t half = choices.size() / 2;
  int64_t middle = first + static_cast<int64_t>(half);
  Ref low = select(mask, choices.take_front(half), first);
  Ref high = select(mask, choices.drop_front(half), middle);
  Ref isLow = builder.make(
      "less_than", {mask, builder.number(static_cast<double>(middle), mask)});
  return builder.addResult(builder.createIf(isLow), low, high);
}

size_t Translator::translateSelectInput(ArrayRef<OpDesc> ops) {
  Ref mask = read(ops[0].input("Mask"));
  Group choices;
  for (StringRef name : variablesIn(ops[0].inputs, "X"))
    choices.push_back(read(name));
  require(!choices.empty(), "has nothing to select from");
  // A choice between an if's branches is one more result of that if.
  auto found = branches.find(maskSources.lookup(mask.id).id);
  std::array<Ref, 2> sides;
  if (found != branches.end() && choices.size() == 2)
    for (size_t side : {0, 1}) {
      Ref choice = choices[1 - side];
      sides[side] = choice.id < found->second.firstId
                        ? choice
                        : found->second.yields.lookup(choice.id)[side];
    }
  Ref chosen;
  if (sides[0] && sides[1]) {
    chosen = builder.addResult(builder.block->ops[found->second.position],
                               sides[0], sides[1]);
    found->second.yields[chosen.id] = sides;
  } else {
    chosen = select(mask, choices, 0);
  }
  write(ops[0].output("Out"), chosen);
  return 1;
}

size_t Translator::translateWhile(ArrayRef<OpDesc> ops) {
  const BlockDesc &body = bodyOf(ops[0]);
  StringRef conditionName = ops[0].input("Condition");
  Ref condition = read(conditionName);
  Writes initial, arguments, last;
  for (StringRef name : writesOf(body))
    initial[name] = variables.lookup(name)
                        ? read(name)
                        : builder.placeholder(declaredType(name));
  Block region;
  // A second pass follows if a variable starts as a stand-in of another kind.
  for (int pass = 0, isStale = true; pass < 2 && isStale; ++pass) {
    region = {};
    for (auto [name, value] : initial) {
      Type type = builder.valueOf(value).type;
      if (type.tensor.shape != declaredType(name).tensor.shape)
        type.tensor.shape = Dims::filled(type.tensor.rank(), kDynamic);
      region.arguments.push_back(
          builder.valueOf(arguments[name] = builder.define(type)));
    }
    last = translateBody(body, region, arguments);
    isStale = false;
    for (auto &[name, value] : initial) {
      Ref start = builder.conform(variables.lookup(name), last[name]);
      if (pass == 0 && !builder.haveSameKind(start, value)) {
        value = start;
        isStale = true;
      }
    }
  }
  Group inputs(condition), results;
  Op yield{
      "cf.yield",
      {(last.contains(conditionName) ? last[conditionName] : condition).id}};
  for (auto [name, value] : initial) {
    inputs.push_back(value);
    yield.operands.push_back(last[name].id);
    Type type = builder.valueOf(last[name]).type;
    if (type.tensor.shape != builder.typeOf(arguments[name]).shape)
      type.tensor.shape = Dims::filled(type.tensor.rank(), kDynamic);
    write(name, results.emplace_back(builder.define(type)));
  }
  region.ops.push_back(std::move(yield));
  builder.append("pd_op.while", inputs, results)
      .regions.push_back(std::move(region));
  return 1;
}

size_t Translator::translateFeed(ArrayRef<OpDesc> ops) {
  require(!scope->parent, "cannot be inside a block");
  return 1;
}

size_t Translator::translateFetch(ArrayRef<OpDesc> ops) {
  require(!scope->parent, "cannot be inside a block");
  StringRef name = ops[0].input("X");
  Ref value = read(name);
  if (fetched.insert(name).second)
    builder.append("pd_op.fetch", value,
                   builder.define(builder.valueOf(value).type),
                   {{"name", {name.str()}}, {"col", {columnOf(ops[0])}}});
  return 1;
}

size_t Translator::translateUnknown(ArrayRef<OpDesc> ops) {
  Group operands, results;
  for (const Slot &slot : ops[0].inputs)
    for (StringRef name : slot.variables)
      operands.push_back(variables.lookup(name));
  for (const Slot &slot : ops[0].outputs)
    for (StringRef name : slot.variables)
      write(name, results.emplace_back(builder.define(declaredType(name))));
  builder.append("legacy." + ops[0].type.str(), operands, results);
  return 1;
}

size_t Translator::translateByTable(ArrayRef<OpDesc> ops) {
  const OpDesc &op = ops[0];
  require(!op.body, "cannot have a block");
  Draft draft(builder, *findTranslation(op.type));
  for (const Slot &slot : op.inputs)
    if (!llvm::is_contained(draft.translation.ignored, slot.name))
      draft.addInput(slot.name,
                     {llvm::map_to_vector(slot.variables, [&](StringRef name) {
                       return read(name);
                     })});
  // This op alone reads its output.
  if (op.type == "write_to_array")
    draft.addInput("array", read(op.output("Out")));
  for (const auto &[name, attr] : op.attrs)
    draft.addAttribute(name, attr);
  for (const Slot &slot : op.outputs) {
    Draft::Output output{slot.name, slot.variables};
    for (StringRef name : slot.variables) {
      output.declared.push_back(declaredType(name));
      output.isRead |= everRead.contains(name);
    }
    draft.addOutput(std::move(output));
  }
  Ref source = op.type == "cast" ? draft.peek("X") : Ref();
  for (const Draft::Output &output : draft.translate())
    for (auto [name, declared, value] :
         llvm::zip(output.variables, output.declared, output.values)) {
      if (!value)
        continue;
      // Before Paddle 2.5, what is now a scalar had the shape [1].
      bool wasVector = !builder.isArray(value) && builder.rankOf(value) == 0 &&
                       declared.tensor.rank() == 1;
      write(name, wasVector ? builder.unsqueeze(value, {0}) : value);
      if (source && builder.typeOf(source).dtype == DType::Bool)
        maskSources[variables[name].id] = source;
    }
  return 1;
}

Translator::Handler Translator::handlerFor(StringRef type) {
  return llvm::StringSwitch<Handler>(type)
      .Case("feed", &Translator::translateFeed)
      .Cases("fetch", "fetch_v2", &Translator::translateFetch)
      .Cases("conditional_block", "conditional_block_infer",
             &Translator::translateConditional)
      .Case("select_input", &Translator::translateSelectInput)
      .Case("while", &Translator::translateWhile)
      .Default(findTranslation(type) ? &Translator::translateByTable
                                     : &Translator::translateUnknown);
}

/// The variable that users know an op by.
static StringRef labelOf(const OpDesc &op) {
  for (StringRef slot : {"Out", "Output", "Y"})
    if (ArrayRef<StringRef> names = variablesIn(op.outputs, slot);
        !names.empty())
      return names.front();
  return op.outputs.empty() ? "" : op.outputs.front().variables.front();
}

void Translator::translateOps() {
  for (ArrayRef<OpDesc> ops = scope->ops; !ops.empty();) {
    current = &ops.front();
    builder.label = labelOf(*current);
    ops = ops.drop_front((this->*handlerFor(current->type))(ops));
  }
}

void Translator::survey() {
  for (const BlockDesc &block : old.blocks)
    for (const OpDesc &op : block.ops) {
      if (handlerFor(op.type) == &Translator::translateUnknown)
        unknownOps.insert("legacy." + op.type.str());
      for (const Slot &slot : op.inputs)
        everRead.insert_range(slot.variables);
    }
}

/// Paddle never compares a record with its declaration, and some tools leave
/// stale ones: for scales, for quantised weights, and for what nothing reads.
/// A matrix of another size is left to be refused as another model's.
static bool isStale(const TensorView &declared, const TensorView &record) {
  return declared.rank() <= 1 || declared.shape.contains(kDynamic) ||
         declared.numElements() == record.numElements();
}

void Translator::declareParameters(ArrayRef<Tensor> records) {
  std::map<StringRef, const VarDesc *> saved = old.savedVariables();
  for (auto [index, entry] : llvm::enumerate(saved)) {
    auto [name, variable] = entry;
    Type type = variable->type;
    if (records.size() == saved.size() &&
        (!everRead.contains(name) || isStale(type.tensor, records[index])))
      type = {Type::Tensor, {records[index].dtype, records[index].shape}};
    builder.label = name;
    write(name, parameters[name] = builder.define(type));
    builder.append("builtin.parameter", {}, parameters[name],
                   {{"parameter_name", {name.str()}}});
  }
}

void Translator::declareInputs() {
  std::multimap<int64_t, StringRef> feeds;
  for (const OpDesc &op : scope->ops)
    if (current = &op; op.type == "feed")
      feeds.emplace(columnOf(op), op.output("Out"));
  current = nullptr;
  for (auto [column, name] : feeds) {
    require(declaredType(name).kind != Type::Array, "its input '", name,
            "' is a tensor array, which is not supported");
    builder.label = name;
    write(name, builder.define(declaredType(name)));
    builder.append("pd_op.data", {}, variables[name], {{"name", {name.str()}}});
  }
}

void Translator::run(ArrayRef<Tensor> records) {
  survey();
  try {
    declareParameters(records);
    declareInputs();
    translateOps();
  } catch (const Error &error) {
    // What follows from an unknown op cannot be trusted.
    require(unknownOps.empty(),
            "unsupported ops: ", llvm::join(unknownOps, ", "));
    if (!current)
      throw;
    StringRef label = labelOf(*current);
    fail("its '", current->type, "' op ",
         label.empty() ? "" : message("for '", label, "' "), error.what());
  }
  require(!fetched.empty(),
          "it has no fetch op, so it is truncated, or was not written by "
          "save_inference_model or paddle.jit.save");
  // A saved variable that is read and then written keeps its value for the next
  // run.
  for (auto [name, first] : parameters)
    if (variables[name] != first && readValues.contains(first.id))
      builder.append("builtin.set_parameter", variables[name], {},
                     {{"parameter_name", {name.str()}}});
  if (unknownOps.empty())
    prune(*builder.block);
}

Block paddle::readLegacy(StringRef bytes, ArrayRef<Tensor> records) {
  Block program;
  Translator(ProgramDesc(bytes), program).run(records);
  return program;
}
