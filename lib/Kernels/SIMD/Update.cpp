// Optimisers: the portable bodies, which the compiler vectorises.

#include "pirc/Kernels/Updates.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Update.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

template <class Update>
HWY_FLATTEN void updateRange(const Update update, int64_t begin, int64_t end) {
  float numbers[Update::kMost];
  for (int k = 0; k < Update::kMost; ++k)
    numbers[k] = elementOr(update.numbers[k], 0, 0);
  // A result may be its operand's memory, but only element for element.
#pragma clang loop vectorize(assume_safety)
  for (int64_t i = begin; i < end; ++i)
    update.valuesOut[i] = update.step(i, numbers);
}

struct InVectors {
  void operator()(const OpView &op, int64_t count, const auto &update) const {
    op.call.context->threads.forRanges(
        count, /*cost=*/2,
        [&](int64_t begin, int64_t end) { updateRange(update, begin, end); });
  }
};

void addUpdates(KernelRegistry &registry) {
  Updater<float, InVectors>::addKernels(registry, Backend::Simd);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addUpdateKernels, addUpdates)
#endif
