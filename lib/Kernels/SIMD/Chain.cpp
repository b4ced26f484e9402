// Several elementwise ops, one after the other on blocks that stay in the first
// cache level.

#include "pirc/Meta/ChainOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Chain.cpp"
#include <hwy/foreach_target.h>

#include "Epilogue-inl.h"
#include "Forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

template <class Form>
static HWY_NOINLINE void mapPatch(Form form, StepOperand x, StepOperand y,
                                  float *to, Patch patch) {
  if (patch.width == patch.stride && patch.width == x.stride &&
      patch.width == y.stride)
    patch = {1, patch.rows * patch.width, 0};
  auto compute = [&](int64_t at, auto access) __attribute__((always_inline)) {
    if constexpr (kIsUnary<Form>)
      return form(access.load(x.data + at));
    else
      return form(access.load(x.data + at), access.load(y.data + at));
  };
  // Several vectors at once hide the latency of a polynomial.
  constexpr int kWays = 4;
  for (int64_t row = 0; row < patch.rows;
       ++row, x.data += x.stride, y.data += y.stride, to += patch.stride) {
    int64_t done = 0;
    for (; done + kWays * kLanes <= patch.width; done += kWays * kLanes) {
      Vec values[kWays];
      for (int i = 0; i < kWays; ++i)
        values[i] = compute(done + i * kLanes, FullVector());
      for (int i = 0; i < kWays; ++i)
        save(values[i], to + done + i * kLanes);
    }
    forVectors(patch.width - done, [&](int64_t at, auto access) {
      access.save(compute(done + at, access), to + done + at);
    });
  }
}

void applyStep(const Step &step, StepOperand x, StepOperand y, float *to,
               Patch patch) {
  visitForm(step.kind, [&]<class Form>() {
    mapPatch(step.as<Form, float>(), x, y, to, patch);
  });
}

void StepBlock::run(std::span<const Step> steps, size_t inputs, float *to,
                    Patch patch) {
  for (const Step &step : steps.first(steps.size() - 1)) {
    applyStep(step, values[step.x], values[step.y], buffers[inputs],
              {patch.rows, patch.width, patch.width});
    values[inputs] = {buffers[inputs], patch.width};
    ++inputs;
  }
  applyStep(steps.back(), values[steps.back().x], values[steps.back().y], to,
            patch);
}

namespace {

/// Copies the elements [begin, end) of a broadcast input. Its runs move or
/// stand still.
template <class T>
void gather(const Walk &walk, const T *input, int64_t begin, int64_t end,
            float *to) {
  walk.forRuns(begin, end, [&](const Walk::Offsets &at, int64_t length) {
    if (walk.step(0) == 0)
      std::fill_n(to, length, widen(input[at[0]]));
    else
      copyRow(input + at[0], to, length);
    to += length;
  });
}

void runBlock(const ops::FusedElementwise &op, std::span<const Walk> walks,
              int64_t begin, int64_t count) {
  StepBlock block;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const TensorView &input = op.inputs[i];
    block.values[i] = {block.buffers[i], 0};
    if (input.dtype == DType::F32 && input.shape == op.out.shape)
      block.values[i].data = input.as<float>() + begin;
    else
      Data(input).visit([&](const auto *elements) {
        gather(walks[i], elements, begin, begin + count, block.buffers[i]);
      });
  }
  bool rounds = op.out.dtype == DType::BF16;
  float *to = rounds ? block.buffers[StepBlock::kValues - 1]
                     : op.out.as<float>() + begin;
  block.run(op.call.steps, op.inputs.size(), to, {1, count, 0});
  if (rounds)
    copyRow(to, op.out.as<BFloat16>() + begin, count);
}

void runChain(const ops::FusedElementwise &op) {
  constexpr int64_t kBlock = StepBlock::kSize;
  ScratchList<Walk> walks(*op.call.context, op.inputs.size());
  for (const TensorView &input : op.inputs)
    walks.add({op.out.shape, {broadcastStrides(input.shape, op.out.shape)}});
  int64_t size = op.out.numElements();
  forRows(op, ceilDiv(size, kBlock), kBlock * std::ssize(op.call.steps) / 2,
          [&](int64_t block) {
            runBlock(op, walks, block * kBlock,
                     std::min(kBlock, size - block * kBlock));
          });
}

const char *checkChain(const Call &call) {
  for (const TensorView &input : call.operands)
    if (!kDTypes.contains(input.dtype))
      return "it reads f32 and bf16";
  return nullptr;
}

void addChain(KernelRegistry &registry) {
  add<ops::FusedElementwise>(
      registry, []<class T>(const auto &op) { runChain(op); }, Layout::Any,
      checkChain);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addChainKernels, addChain)
#endif
