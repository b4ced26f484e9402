#include "pirc/Runtime/Target.h"

#include <cmath>

using namespace pirc;

std::optional<KernelChoice> Target::choose(const Call &call,
                                           std::string *declined) const {
  std::vector<TensorView> operands(call.operands.begin(), call.operands.end());
  Call widened = call;
  widened.operands = operands;
  for (DType dtype = call.keyType(); dtype != DType::None;
       dtype = widerType(dtype)) {
    for (size_t i = 0; i < operands.size(); ++i)
      if (DType needed =
              requiredDType(call.specOf(i), operands[i].dtype, dtype);
          needed != operands[i].dtype)
        operands[i] = {needed, operands[i].shape};
    for (const KernelDef &kernel : kernels->kernelsOf(*call.schema)) {
      if (placeOf(kernel.backend) != place || !kernel.dtypes.contains(dtype) ||
          std::ranges::count(skipped, kernel.backend))
        continue;
      const char *reason = kernel.declines(widened);
      if (!reason && kernel.yields)
        reason = kernel.yields(widened, cpu);
      if (!reason)
        return KernelChoice{&kernel, dtype,
                            kernel.chooseAlgorithm
                                ? kernel.chooseAlgorithm(widened, cpu)
                                : Algorithm::Direct};
      if (declined)
        *declined +=
            message("; ", nameOf(kernel.backend), " declines, as ", reason);
    }
  }
  return std::nullopt;
}

double Target::cost(const Call &call) const {
  constexpr double kPortable = 16, kWinograd = 0.5;
  std::optional<KernelChoice> choice = choose(call);
  if (!choice)
    return INFINITY;
  // The GPU's elementwise loops are specialised for each call.
  if (Backend backend = choice->kernel->backend;
      backend == Backend::Cpu ||
      (backend == Backend::Gpu && !call.schema->has(OpFlag::Elementwise)))
    return kPortable;
  return choice->algorithm == Algorithm::Winograd ? kWinograd : 1;
}
