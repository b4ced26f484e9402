#include "Variables.h"

#include "pirc/Dialect/PdOp/CreationOps.h"
#include "pirc/Dialect/PdOp/Locations.h"
#include "pirc/Dialect/PdOp/ViewOps.h"

using namespace pirc;
using paddle::Variables;

Variables::Variable Variables::create(mlir::Value value) {
  all.push_back({value});
  return all.size() - 1;
}

void Variables::define(int64_t id, const Entry &entry) {
  if (id != kNullValue)
    require(entries.try_emplace(id, entry, false).second,
            "defines a value that is already defined");
}

const Variables::Entry &Variables::entryOf(int64_t id) {
  auto found = entries.find(id);
  require(found != entries.end(), id == kNullValue
                                      ? "lacks an operand"
                                      : "uses a value that is not defined");
  auto &[entry, isUsed] = found->second;
  isUsed = true;
  for (Variable variable : entry.variables)
    require(all[variable].isVisible, "uses a value from inside another region");
  return entry;
}

Variables::Variable Variables::variableOf(int64_t id) {
  const Entry &entry = entryOf(id);
  require(!entry.isList, "takes a tensor, not a list");
  return entry.variables.front();
}

llvm::SmallVector<mlir::Value> Variables::unusedValuesOf(int64_t id) const {
  auto found = entries.find(id);
  if (found == entries.end() || found->second.second)
    return {};
  return llvm::map_to_vector(found->second.first.variables,
                             [&](Variable variable) { return held(variable); });
}

void Variables::share(Variable variable, Variable source) {
  if (!all[source].sharers)
    all[source].sharers = std::make_shared<std::vector<Variable>>(1, source);
  all[variable].sharers = all[source].sharers;
  all[variable].sharers->push_back(variable);
}

void Variables::rebind(Variable variable, mlir::Value value) {
  history.emplace_back(variable, std::exchange(all[variable].value, value));
}

void Variables::write(Variable variable, mlir::Value value,
                      mlir::OpBuilder &builder) {
  rebind(variable, value);
  if (!all[variable].sharers)
    return;
  mlir::Location loc = pd::helperLoc(value.getLoc());
  for (Variable other : *all[variable].sharers) {
    if (other == variable || !all[other].isVisible)
      continue;
    mlir::Value shape = pd::Shape64Op::create(builder, loc, {held(other)});
    mlir::OperationState reshape(loc, pd::ReshapeOp::getOperationName(),
                                 {value, shape}, held(other).getType());
    rebind(other, builder.create(reshape)->getResult(0));
  }
}

Variables::Writes Variables::inRegion(llvm::function_ref<void()> import) {
  size_t outer = all.size(), start = history.size();
  import();
  for (State &inner : llvm::drop_begin(all, outer))
    inner.isVisible = false;
  Writes writes;
  for (; history.size() > start; history.pop_back()) {
    auto [variable, before] = history.back();
    if (variable < outer)
      writes.try_emplace(variable, std::exchange(all[variable].value, before));
  }
  return writes;
}
