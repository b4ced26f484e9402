#include "pirc/Runtime/EmptyOperands.h"

#include "pirc/Support/Limits.h"

using namespace pirc;

void pirc::checkEmptyExtent(const Call &call, size_t operand) {
  const TensorView &tensor = call.operands[operand];
  if (!tensor.shape.contains(0) || call.specOf(operand).role == Role::Type)
    return;
  int64_t most = kMaxEmptyExtent;
  for (const TensorView &result : call.results)
    most = std::max(most, result.numElements());
  Dims others = tensor.shape;
  std::ranges::replace(others, 0, 1);
  require(others.product() <= most, "cannot take the empty ", tensor,
          ", whose other sizes multiply to more than ", most);
}

void pirc::checkEmptyExtent(const Call &call) {
  for (size_t operand = 0; operand < call.operands.size(); ++operand)
    checkEmptyExtent(call, operand);
}
