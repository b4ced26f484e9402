// Several elementwise ops, one after the other on blocks that stay in the first
// cache level.

#include "pirc/Meta/Chain.h"

#include "pirc/Meta/ChainOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Chain.cpp"
#include <hwy/foreach_target.h>

#include "Finish-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kBlock = 512;

void applyStep(int kind, const float *x, const float *y, double a, double b,
               float *out, int64_t count) {
  auto combine = [=](auto function) {
    forVectors(count, [&](int64_t at, auto access) {
      access.save(function(access.load(x + at), access.load(y + at)), out + at);
    });
  };
  auto map = [=](auto function) {
    forVectors(count, [&](int64_t at, auto access) {
      access.save(function(access.load(x + at)), out + at);
    });
  };
  auto first = static_cast<float>(a), second = static_cast<float>(b);
  switch (kind) {
  case ChainStep::Add:
    return combine([](Vec u, Vec v) { return hn::Add(u, v); });
  case ChainStep::Subtract:
    return combine([](Vec u, Vec v) { return hn::Sub(u, v); });
  case ChainStep::Multiply:
    return combine([](Vec u, Vec v) { return hn::Mul(u, v); });
  case ChainStep::Divide:
    return combine([](Vec u, Vec v) { return hn::Div(u, v); });
  case ChainStep::Maximum:
    return combine([](Vec u, Vec v) { return larger(u, v); });
  case ChainStep::Minimum:
    return combine([](Vec u, Vec v) {
      return hn::IfThenElse(hn::IsNaN(u), u, hn::Min(u, v));
    });
  case ChainStep::Scale:
    return map(
        [=](Vec u) { return hn::MulAdd(u, splat(first), splat(second)); });
  case ChainStep::Clip:
    return map([=](Vec u) { return atMost(atLeast(u, first), second); });
  case ChainStep::Abs:
    return map([](Vec u) { return hn::Abs(u); });
  case ChainStep::Square:
    return map([](Vec u) { return hn::Mul(u, u); });
  case ChainStep::Sqrt:
    return map([](Vec u) { return hn::Sqrt(u); });
  case ChainStep::Rsqrt:
    return map([](Vec u) { return hn::Div(splat(1), hn::Sqrt(u)); });
  case ChainStep::Reciprocal:
    return map([](Vec u) { return hn::Div(splat(1), u); });
  case ChainStep::Exp:
    // Squaring reaches the whole range, subnormal numbers included.
    return map([](Vec u) {
      Vec root = exp(hn::Mul(u, splat(0.5F)));
      return hn::Mul(root, root);
    });
  case ChainStep::Log:
    std::transform(x, x + count, out, [](float u) { return std::log(u); });
    return;
  case ChainStep::Erf:
    std::transform(x, x + count, out, [](float u) { return std::erf(u); });
    return;
  case ChainStep::Round:
    return map([](Vec u) { return hn::Round(u); });
  case ChainStep::RoundAway:
    // Adding a whole half would carry the float just below one half up to 1.
    return map([](Vec u) {
      return hn::Trunc(hn::Add(u, hn::CopySignToAbs(splat(0x1.fffffeP-2F), u)));
    });
  default:
    return activate(
        {.activation = {Activation::Kind(kind - ChainStep::Activate), a, b}}, x,
        out, {1, count, 0});
  }
}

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

class Chain final : public Kernel {
public:
  explicit Chain(const Call &call)
      : steps(parseChain(ops::FusedElementwise(call).steps,
                         call.operands.size())) {}

  void run(const Call &call) const override {
    ops::FusedElementwise op(call);
    ScratchList<Walk> walks(*call.context, op.inputs.size());
    for (const TensorView &input : op.inputs)
      walks.add({op.out.shape, {broadcastStrides(input.shape, op.out.shape)}});
    int64_t size = op.out.numElements();
    forRows(op, ceilDiv(size, kBlock), kBlock * std::ssize(steps) / 2,
            [&](int64_t block) {
              runBlock(op, walks, block * kBlock,
                       std::min(kBlock, size - block * kBlock));
            });
  }

private:
  void runBlock(const ops::FusedElementwise &op, std::span<const Walk> walks,
                int64_t begin, int64_t count) const {
    constexpr int kValues = ChainStep::kMaxInputs + ChainStep::kMaxSteps;
    alignas(kAlignment) float buffers[kValues][kBlock];
    std::array<const float *, kValues> values;
    size_t next = 0;
    for (const TensorView &input : op.inputs) {
      values[next] = buffers[next];
      if (input.dtype == DType::F32 && input.shape == op.out.shape)
        values[next] = input.as<float>() + begin;
      else
        Data(input).visit([&](const auto *elements) {
          gather(walks[next], elements, begin, begin + count, buffers[next]);
        });
      ++next;
    }
    bool isHalf = op.out.dtype == DType::BF16;
    for (size_t s = 0; s < steps.size(); ++s, ++next) {
      float *out = s + 1 == steps.size() && !isHalf ? op.out.as<float>() + begin
                                                    : buffers[next];
      applyStep(steps[s].kind, values[steps[s].x], values[steps[s].y],
                op.constants[2 * s], op.constants[2 * s + 1], out, count);
      values[next] = out;
    }
    if (isHalf)
      copyRow(values[next - 1], op.out.as<BFloat16>() + begin, count);
  }

  std::vector<ChainStep> steps;
};

const char *checkChain(const Call &call) {
  for (const TensorView &input : call.operands)
    if (!kDTypes.contains(input.dtype))
      return "it reads f32 and bf16";
  return nullptr;
}

void addChain(KernelRegistry &registry) {
  registry.add({&ops::FusedElementwise::kSchema, Backend::Simd, kDTypes,
                createKernel<Chain>, Layout::Any, checkChain});
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pirc::simd {
HWY_EXPORT(addChain);
void addChainKernels(KernelRegistry &registry) {
  HWY_DYNAMIC_DISPATCH(addChain)(registry);
}
} // namespace pirc::simd
#endif
