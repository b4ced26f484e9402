#include "pirc/Meta/Call.h"

#include "pirc/Meta/Steps.h"
#include "pirc/Support/Elements.h"

using namespace pirc;

template <class Spec>
static int findByName(std::span<const Spec> specs, std::string_view name) {
  auto found = std::ranges::find(specs, name, &Spec::name);
  return found == specs.end() ? -1 : static_cast<int>(found - specs.begin());
}

int OpSchema::findAttr(std::string_view attrName) const {
  return findByName(attrs, attrName);
}

int OpSchema::findOperand(std::string_view operandName) const {
  return findByName(operands, operandName);
}

std::span<TensorView> Call::resultList(unsigned group) const {
  size_t lists =
      std::ranges::count(schema->results, Arity::List, &ResultSpec::arity);
  if (lists == 0)
    return results.subspan(group, 1);
  size_t length = (results.size() + lists - schema->results.size()) / lists;
  auto sizeOfGroup = [&](unsigned i) {
    return schema->results[i].arity == Arity::List ? length : 1;
  };
  size_t start = 0;
  for (unsigned i = 0; i < group; ++i)
    start += sizeOfGroup(i);
  return results.subspan(start, sizeOfGroup(group));
}

const OperandSpec &Call::specOf(size_t index) const {
  static constexpr OperandSpec kStepInput{"step input", Arity::List, Role::Data,
                                          kFloat};
  for (size_t group = 0; group < groupSizes.size();
       index -= groupSizes[group++])
    if (index < static_cast<size_t>(groupSizes[group]))
      return schema->operands[group];
  return kStepInput;
}

std::array<double, 3> Call::constants() const {
  auto toNumber = []<class T>(const T &value) {
    if constexpr (std::is_arithmetic_v<T>)
      return static_cast<double>(value);
    return 0.0;
  };
  std::array<double, 3> numbers{};
  size_t count = 0;
  for (size_t i = 1; i < operands.size() && count < numbers.size(); ++i)
    if (specOf(i).role == Role::Host)
      numbers[count++] = loadFloat(operands[i]);
  for (size_t i = 0; i < attrs.size() && count < numbers.size(); ++i)
    numbers[count++] = std::visit(toNumber, attrs[i]);
  return numbers;
}

Layout Call::layout() const {
  int format = schema->findAttr("data_format");
  if (format < 0)
    return Layout::Any;
  return std::get<std::string>(attrs[format]).ends_with('C') ? Layout::NHWC
                                                             : Layout::NCHW;
}

DType Call::keyType() const {
  for (size_t i = 0; i < operands.size(); ++i)
    if (isData(specOf(i).role))
      return operands[i].dtype;
  for (const TensorView &result : results)
    if (result.dtype != DType::None)
      return result.dtype;
  return DType::None;
}

static void checkCounts(const Call &call) {
  const OpSchema &schema = *call.schema;
  require(call.groupSizes.size() == schema.operands.size(), "takes ",
          schema.operands.size(), " operands, not ", call.groupSizes.size());
  size_t total = 0;
  for (size_t i = 0; i < schema.operands.size(); ++i) {
    const OperandSpec &spec = schema.operands[i];
    int32_t size = call.groupSizes[i];
    require(size >= (spec.arity == Arity::One), "needs the operand '",
            spec.name, "'");
    require(size <= 1 || spec.arity == Arity::List, "takes one tensor as '",
            spec.name, "', not ", size);
    total += size;
  }
  require(call.steps.empty() ? total == call.operands.size()
                             : total <= call.operands.size(),
          "has operand groups that do not add up");

  size_t lists =
      std::ranges::count(schema.results, Arity::List, &ResultSpec::arity);
  size_t singles = schema.results.size() - lists;
  size_t count = call.results.size();
  require(lists ? count >= singles && (count - singles) % lists == 0
                : count == singles,
          "cannot have ", count, " results");
}

static void checkDTypes(const Call &call) {
  const TensorView *key = nullptr;
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const OperandSpec &spec = call.specOf(i);
    const TensorView &operand = call.operands[i];
    require(operand.dtype != DType::None, "reads '", spec.name,
            "', which the program does not produce");
    require(spec.dtypes.contains(operand.dtype), "does not take ",
            operand.dtype, " as '", spec.name, "', only ", spec.dtypes);
    if (!isData(spec.role))
      continue;
    key = key ? key : &operand;
    require(operand.dtype == key->dtype, "needs one dtype, but '", spec.name,
            "' is ", operand.dtype, " and an earlier operand is ", key->dtype);
  }
}

static void checkChoices(const Call &call) {
  for (size_t i = 0; i < call.attrs.size(); ++i) {
    const AttrSpec &spec = call.schema->attrs[i];
    if (spec.choices.empty())
      continue;
    const auto &value = std::get<std::string>(call.attrs[i]);
    if (std::ranges::count(spec.choices, value))
      continue;
    std::string choices;
    for (std::string_view choice : spec.choices)
      choices += message(choices.empty() ? "\"" : ", \"", choice, "\"");
    fail("does not support ", spec.name, " \"", value, "\", only ", choices);
  }
}

void pirc::inferResults(const Call &call) {
  checkCounts(call);
  checkDTypes(call);
  checkChoices(call);
  if (!call.steps.empty() && takesProducer(*call.schema)) {
    std::array operands{TensorView{call.keyType(), producedShape(call)},
                        call.operands[1]};
    Call alone = call;
    alone.operands = operands;
    call.schema->rule(alone);
  } else {
    call.schema->rule(call);
  }
  if (endsInLevels(call.steps))
    call.results[0].dtype = DType::U8;
  for (TensorView &result : call.results) {
    result.data = nullptr;
    for (int64_t size : result.shape)
      require(size >= kDynamic, "would have the shape ", result.shape);
    result.numElements(); // Refuses what no memory could hold.
  }
}

bool pirc::areCompatible(const TensorView &a, const TensorView &b) {
  return a.dtype == b.dtype &&
         std::ranges::equal(a.shape, b.shape, [](int64_t m, int64_t n) {
           return m == n || m == kDynamic || n == kDynamic;
         });
}
