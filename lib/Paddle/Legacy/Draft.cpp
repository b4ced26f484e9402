#include "Draft.h"

#include "../Schemas.h"

using namespace pirc;
using namespace pirc::paddle;
using namespace pirc::paddle::legacy;

static bool areSameName(StringRef a, StringRef b) {
  for (;; a = a.drop_front(), b = b.drop_front()) {
    a = a.ltrim('_');
    b = b.ltrim('_');
    if (a.empty() || b.empty())
      return a.empty() && b.empty();
    if (llvm::toLower(a.front()) != llvm::toLower(b.front()))
      return false;
  }
}

static auto isNamed(StringRef name) {
  return [name](const auto &entry) { return areSameName(entry.name, name); };
}

std::pair<StringRef, size_t> Draft::renamed(StringRef oldName) const {
  for (auto [index, names] : llvm::enumerate(translation.renames))
    if (names.first == oldName)
      return {names.second, index};
  return {oldName, translation.renames.size()};
}

void Draft::addInput(StringRef slot, Group values) {
  auto [name, priority] = renamed(slot);
  auto rival = llvm::find_if(inputs, isNamed(name));
  if (rival == inputs.end())
    inputs.push_back({name, slot, std::move(values), priority});
  else if (priority < rival->priority)
    *rival = {name, slot, std::move(values), priority};
}

void Draft::addAttribute(StringRef name, const Attribute &attr) {
  // This stands for the op's default layout.
  const auto *text = std::get_if<std::string>(&attr.value);
  if (!text || *text != "AnyLayout")
    attrs.push_back({renamed(name).first, name, attr});
}

void Draft::addOutput(Output output) {
  output.name = renamed(output.name).first;
  outputs.push_back(std::move(output));
}

bool Draft::hasInput(StringRef name) const {
  return llvm::any_of(inputs, isNamed(name));
}

Ref Draft::peek(StringRef name) const {
  auto found = llvm::find_if(inputs, isNamed(name));
  require(found != inputs.end(), "lacks the input '", name, "'");
  require(found->value.size() == 1, "needs one variable as '", found->oldName,
          "', not ", found->value.size());
  return found->value.front();
}

Ref Draft::take(StringRef name) {
  Ref value = peek(name);
  llvm::erase_if(inputs, isNamed(name));
  return value;
}

Group Draft::takeOperand(StringRef name) {
  std::optional<Attribute> attr = takeAttribute(name);
  auto found = llvm::find_if(inputs, isNamed(name));
  if (found == inputs.end())
    return attr ? builder.constant(*attr, name) : Ref();
  Group values = std::move(found->value);
  inputs.erase(found);
  return values;
}

std::optional<Attribute> Draft::takeAttribute(StringRef name) {
  auto found = llvm::find_if(attrs, isNamed(name));
  if (found == attrs.end())
    return std::nullopt;
  Attribute attr = std::move(found->value);
  llvm::erase_if(attrs, isNamed(name));
  return attr;
}

template <class T>
static T takeAs(Draft &draft, StringRef name, AttrKind kind,
                const T &fallback) {
  std::optional<Attribute> attr = draft.takeAttribute(name);
  return attr ? std::get<T>(convertAttribute(*attr, kind, name)) : fallback;
}

int64_t Draft::takeInt(StringRef name, int64_t fallback) {
  return takeAs(*this, name, AttrKind::Int, fallback);
}

double Draft::takeFloat(StringRef name, double fallback) {
  return takeAs(*this, name, AttrKind::Float, fallback);
}

std::string Draft::takeString(StringRef name, StringRef fallback) {
  return takeAs(*this, name, AttrKind::String, fallback.str());
}

std::vector<int64_t> Draft::takeInts(StringRef name) {
  return takeAs(*this, name, AttrKind::Ints, std::vector<int64_t>());
}

std::vector<double> Draft::takeFloats(StringRef name) {
  return takeAs(*this, name, AttrKind::Floats, std::vector<double>());
}

DType Draft::takeDType(StringRef name, DType fallback) {
  return dtypeOfCode(takeInt(name, namesOf(fallback).code));
}

void Draft::set(StringRef name, Group values) {
  llvm::erase_if(inputs, isNamed(name));
  inputs.push_back({name, name, std::move(values)});
}

void Draft::set(StringRef name, Attribute attr) {
  llvm::erase_if(attrs, isNamed(name));
  attrs.push_back({name, name, std::move(attr)});
}

Draft::Output *Draft::findOutput(StringRef name) {
  auto found = llvm::find_if(outputs, isNamed(name));
  return found == outputs.end() ? nullptr : &*found;
}

void Draft::setOutput(StringRef name, Ref value) {
  if (Output *output = findOutput(name))
    output->values = value;
}

Draft::Output &Draft::mainOutput() {
  for (StringRef name : {"Out", "Output", "Y"})
    if (Output *output = findOutput(name))
      return *output;
  fail("lacks its output");
}

Attributes Draft::takeAttributes(const OpSchema &schema) {
  Attributes taken;
  for (const AttrSpec &spec : schema.attrs) {
    std::optional<Attribute> attr = takeAttribute(spec.name);
    if (!attr)
      continue;
    if (const auto *code = std::get_if<int64_t>(&attr->value);
        code && spec.kind == AttrKind::DType)
      attr = attributeOf(dtypeOfCode(*code));
    taken.emplace_back(spec.name, std::move(*attr));
  }
  return taken;
}

Ref Draft::emit() {
  const OpSchema *schema = findSchema(target);
  require(schema, "would be the op '", target, "', which is not supported");
  std::vector<Group> operands;
  for (const OperandSpec &spec : schema->operands)
    operands.push_back(takeOperand(spec.name));
  if (!operands.empty() && operands[0].empty())
    operands[0] = takeOperand(hasInput("X") ? "X" : "Input");
  for (auto [spec, group] : llvm::zip_equal(schema->operands, operands))
    require(spec.arity != Arity::One || !group.empty(), "lacks its '",
            spec.name, "'");

  SmallVector<Output *> targets;
  std::vector<std::vector<TensorView>> types;
  for (const ResultSpec &spec : schema->results) {
    Output *output = findOutput(spec.name);
    if (!output && targets.empty())
      output = &mainOutput();
    if (output && spec.arity == Arity::Optional && !output->isRead)
      output = nullptr;
    targets.push_back(output);
    types.emplace_back();
    if (output)
      for (const Type &type : output->declared)
        types.back().push_back(type.tensor);
  }
  // An op's lists of results have one length, even those that it left out.
  auto isList = [&](size_t i) {
    return schema->results[i].arity == Arity::List;
  };
  size_t length = 0;
  for (auto [index, list] : llvm::enumerate(types))
    length = std::max(length, isList(index) ? list.size() : 0);
  for (auto [index, list] : llvm::enumerate(types))
    if (isList(index))
      list.resize(length);

  std::vector<Group> results =
      builder.create(*schema, operands, takeAttributes(*schema), types);
  for (auto [output, values] : llvm::zip_equal(targets, results))
    if (output)
      output->values = values;
  return results[0].empty() ? Ref() : results[0][0];
}

ArrayRef<Draft::Output> Draft::translate() {
  for (const auto &[name, attr] : translation.defaults)
    if (llvm::none_of(attrs, isNamed(name)))
      attrs.push_back({name, name, attr});
  for (StringRef name : translation.ignored) {
    llvm::erase_if(inputs, isNamed(name));
    llvm::erase_if(attrs, isNamed(name));
  }
  if (translation.rewrite)
    translation.rewrite(*this);
  else
    emit();
  for (const auto &input : inputs)
    fail("has the input '", input.oldName, "', which is not supported");
  for (const auto &attr : attrs)
    require(hasNoEffect(attr.oldName, attr.value), "has a value of '",
            attr.oldName, "' that is not supported");
  return outputs;
}
