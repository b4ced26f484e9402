#include "KnownValues.h"

#include "pirc/Dialect/PdOp/Constants.h"
#include "pirc/Dialect/PdOp/Types.h"
#include "pirc/Kernels/Registration.h"
#include "pirc/Support/Elements.h"

using namespace mlir;
using namespace pirc;
using namespace pirc::pd;

static Tensor generate(const TensorView &type,
                       function_ref<int64_t(int64_t)> at) {
  Tensor tensor = Tensor::allocate(type.dtype, type.shape);
  for (int64_t i = 0; i < tensor.numElements(); ++i)
    store(tensor, i, at(i));
  return tensor;
}

static Tensor filled(const TensorView &type, int64_t value) {
  return generate(type, [&](int64_t) { return value; });
}

static bool isTracked(const TensorView &type) {
  return kReal.contains(type.dtype) && isSmall(type);
}

bool KnownValues::Partial::isComplete() const {
  return llvm::all_of(llvm::seq(known.numElements()),
                      [&](int64_t i) { return loadInt(known, i) != 0; });
}

std::optional<KnownValues::Partial> KnownValues::lookup(Value value) const {
  if (auto found = partials.find(value); found != partials.end())
    return found->second;
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || !isTracked(typeOf(value)))
    return std::nullopt;
  return Partial{toTensor(constant.getValue()), filled(typeOf(value), 1)};
}

std::optional<bool> KnownValues::truthOf(Value condition) const {
  std::optional<Partial> partial = lookup(condition);
  if (!partial || partial->values.numElements() != 1 || !partial->isComplete())
    return std::nullopt;
  return loadFloat(partial->values) != 0;
}

void KnownValues::fillIn(SchemaOp op, StaticCall &call) const {
  for (auto [index, value] : llvm::enumerate(op->getOperands())) {
    const OperandSpec &spec = call.get().specOf(index);
    if (call.operands[index].data ||
        (spec.role != Role::Shape && spec.role != Role::Host))
      continue;
    std::optional<Partial> partial = lookup(value);
    if (partial && partial->isComplete())
      call.setOperand(index, partial->values);
    else if (partial && kIndex.contains(partial->values.dtype) &&
             partial->values.numElements() > 1 && spec.role == Role::Shape)
      call.setOperand(
          index, generate({DType::I64, partial->values.shape}, [&](int64_t i) {
            return loadInt(partial->known, i) ? loadInt(partial->values, i)
                                              : kUnknown;
          }));
  }
}

std::vector<KnownValues::Partial> KnownValues::compute(SchemaOp op,
                                                       StaticCall &call) const {
  bool isComplete = true, readsSizes = false;
  StaticCall masks = call;
  for (auto [index, value] : llvm::enumerate(op->getOperands())) {
    const TensorView &type = call.operands[index];
    Role role = call.get().specOf(index).role;
    if (role == Role::Type) {
      readsSizes |= type.shape.contains(kDynamic);
      continue;
    }
    std::optional<Partial> partial = lookup(value);
    if (!partial || !partial->isComplete()) {
      isComplete = false;
      if (role != Role::Data || !kIndex.contains(type.dtype) ||
          !isSmall(type) || !call.schema.has(OpFlag::MovesData))
        return {};
      if (!partial)
        partial = {filled(type, 0), filled(type, 0)};
    }
    masks.setOperand(index,
                     role == Role::Data ? partial->known : partial->values);
    call.setOperand(index, partial->values);
  }
  // An op on nothing but a type gives its sizes, with kDynamic for the unknown.
  if (readsSizes && op->getNumOperands() > 1)
    return {};

  std::vector<Tensor> known;
  if (!isComplete)
    known = evaluate(builtinKernels(), masks.get());
  std::vector<Partial> results;
  for (const Tensor &values : evaluate(builtinKernels(), call.get()))
    results.push_back({values, !isComplete ? known[results.size()]
                                           : generate(values, [&](int64_t i) {
                                               return !readsSizes ||
                                                      loadInt(values, i) >= 0;
                                             })});
  return results;
}

void KnownValues::update(SchemaOp op, StaticCall &call) {
  // A loop's body is visited again when its arguments turn out to vary.
  for (Value result : op->getResults())
    partials.erase(result);
  if (call.schema.has(OpFlag::Random) || !llvm::all_of(call.results, isTracked))
    return;
  try {
    for (auto [result, partial] :
         llvm::zip(op->getResults(), compute(op, call)))
      partials[result] = partial;
  } catch (const Error &) { // NOLINT(bugprone-empty-catch)
    // A fault such as a division by zero is reported if the op is ever run.
  }
}
