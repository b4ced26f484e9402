#include "pirc/Runtime/EmptyOperands.h"
#include "pirc/Runtime/KernelRegistry.h"
#include "pirc/Support/Elements.h"

using namespace pirc;

std::vector<Tensor> pirc::evaluate(const KernelRegistry &registry,
                                   const Call &call) {
  inferResults(call);
  DType key = call.keyType();
  const KernelDef *kernel = nullptr;
  while (!(kernel = registry.find(*call.schema, Backend::Cpu, key))) {
    key = widerType(key);
    require(key != DType::None, "has no kernel for ", call.keyType());
  }

  std::vector<Tensor> converted;
  std::vector<TensorView> operands(call.operands.begin(), call.operands.end());
  for (size_t i = 0; i < operands.size(); ++i) {
    DType needed = requiredDType(call.specOf(i), operands[i].dtype, key);
    if (needed != operands[i].dtype)
      operands[i] = converted.emplace_back(convertTensor(operands[i], needed));
  }

  ThreadPool threads(1);
  KernelContext context(threads);
  std::vector<TensorView> views(call.results.begin(), call.results.end());
  Call wide{call.schema, call.attrs, call.groupSizes, operands,
            views,       &context,   call.steps};
  inferResults(wide);
  if (!call.schema->has(OpFlag::DataDependent))
    for (TensorView &view : views)
      if (view.dtype != DType::None)
        context.allocate(view, view.shape);
  if (!hasOnlyEmptyResults(wide)) {
    checkEmptyExtent(wide);
    kernel->create(wide)->run(wide);
  }

  std::vector<Tensor> results(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    if (views[i].dtype != call.results[i].dtype)
      results[i] = convertTensor(views[i], call.results[i].dtype);
    else if (views[i].dtype != DType::None)
      results[i] =
          *std::ranges::find(context.allocated, views[i].data, &Tensor::data);
  }
  return results;
}
