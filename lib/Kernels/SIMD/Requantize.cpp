// The epilogues that start from a quantised layer's sums, or end in levels.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Requantize.cpp"
#include <hwy/foreach_target.h>

#include "Epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

Requantization::Requantization(KernelContext &context,
                               std::span<const Step> steps,
                               std::span<const TensorView> given, int first,
                               int64_t channels)
    : inputs(given), lowest(float(steps.back().constants[0])),
      highest(float(steps.back().constants[1])), count(steps.size() - 1) {
  auto *factors = context.scratch<float>(channels),
       *shifts = context.scratch<float>(channels);
  this->factors = factors;
  this->shifts = shifts;
  std::fill_n(factors, channels, 1.0F);
  std::fill_n(shifts, channels, 0.0F);
  int inputCount = first + int(given.size());
  for (; count > 0; --count) {
    const Step &step = steps[count - 1];
    int before = count > 1 ? inputCount + int(count) - 2 : 0;
    if (step.x != before)
      break;
    if (step.kind == StepKind::Scale) {
      auto [factor, bias, isBiasAfter] = step.constants;
      auto shift = float(isBiasAfter != 0 ? bias : bias * factor);
      for (int64_t c = 0; c < channels; ++c) {
        shifts[c] += factors[c] * shift;
        factors[c] *= float(factor);
      }
      continue;
    }
    if ((step.kind != StepKind::Add && step.kind != StepKind::Multiply) ||
        step.y < first || step.y >= inputCount)
      break;
    const TensorView &list = given[step.y - first];
    bool varies = list.numElements() > 1;
    if (list.dtype != DType::F32 ||
        (varies && list.shape.back() != list.numElements()))
      break;
    const float *numbers = list.as<float>();
    forVectors(channels, [&](int64_t c, auto access) {
      Vec product =
          hn::Mul(access.load(factors + c),
                  varies ? access.load(numbers + c) : splat(*numbers));
      if (step.kind == StepKind::Add)
        access.save(hn::Add(access.load(shifts + c), product), shifts + c);
      else
        access.save(product, factors + c);
    });
  }

  // Inputs that no step reads any more are dropped from the end.
  int needed = 1;
  for (const Step &step : steps.first(count))
    for (int value : {step.x, step.y, step.z})
      needed = value < inputCount ? std::max(needed, value + 1) : needed;
  inputs = given.first(needed - first);
  std::ranges::transform(steps.first(count), kept.begin(), [&](Step step) {
    for (int *value : {&step.x, &step.y, &step.z})
      *value -= *value < inputCount ? 0 : inputCount - needed;
    return step;
  });
}

namespace {

constexpr hn::Rebind<uint8_t, hn::ScalableTag<float>> kLevelTag;

/// Stores the low byte of each lane.
template <int kVectors, class Access>
HWY_INLINE void saveLowBytes(Vec (&values)[kVectors], uint8_t *to,
                             Access access) {
  constexpr hn::ScalableTag<uint16_t> kHalves;
  auto joinTwo = [&](int i) {
    return hn::ConcatEven(kHalves, hn::BitCast(kHalves, values[i + 1]),
                          hn::BitCast(kHalves, values[i]));
  };
  if constexpr (kVectors == 4) {
    hn::StoreU(hn::ConcatEven(kByteTag, hn::BitCast(kByteTag, joinTwo(2)),
                              hn::BitCast(kByteTag, joinTwo(0))),
               kByteTag, to);
  } else if constexpr (kVectors == 2) {
    constexpr hn::Half<hn::ScalableTag<uint8_t>> kBytes;
    hn::StoreU(hn::TruncateTo(kBytes, joinTwo(0)), kBytes, to);
  } else {
    auto bytes = hn::TruncateTo(
        kLevelTag, hn::BitCast(hn::ScalableTag<uint32_t>(), values[0]));
    if constexpr (std::is_same_v<Access, FullVector>)
      hn::StoreU(bytes, kLevelTag, to);
    else
      hn::StoreN(bytes, kLevelTag, to, access.lanes);
  }
}

template <class Access>
HWY_INLINE Vec loadLevels(const uint8_t *from, Access access) {
  hn::Vec<decltype(kLevelTag)> bytes;
  if constexpr (std::is_same_v<Access, FullVector>)
    bytes = hn::LoadU(kLevelTag, from);
  else
    bytes = hn::LoadN(kLevelTag, from, access.lanes);
  return hn::ConvertTo(kTag, hn::PromoteTo(kIntTag, bytes));
}

struct Sink {
  Data rows;
  int64_t stride;
};

/// A few vectors of each row, from the column `left` on. What goes by channel
/// stays in registers.
template <int kVectors, class Access>
HWY_NOINLINE HWY_FLATTEN void
finishColumns(const float *sums, Patch patch, const OutputTile &output,
              const RegisterEpilogue &activation, Sink to, int64_t left,
              Access access) {
  const Dequantization in =
      output.dequantization ? *output.dequantization : Dequantization();
  const Requantization *levels = output.requantization;
  const RegisterEpilogue inRegisters = activation;
  Vec scale[kVectors], bias[kVectors], factors[kVectors], shifts[kVectors],
      residualScale[kVectors];
  auto each = [](auto body) __attribute__((always_inline)) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v)
      body(v, v * kLanes);
  };
  each([&](int v, int64_t at) {
    auto listAt = [&](const float *list) {
      return list ? access.load(list + output.channel + left + at) : splat(0);
    };
    scale[v] = listAt(in.scale);
    residualScale[v] = listAt(in.residualScale);
    factors[v] = listAt(levels ? levels->factors : nullptr);
    shifts[v] = listAt(levels ? levels->shifts : nullptr);
    bias[v] = output.bias ? access.load(output.bias + left + at) : splat(0);
  });
  Vec lowest = splat(levels ? levels->lowest : 0),
      highest = splat(levels ? levels->highest : 0);
  const Data residual = output.residual;
  const float *rowScale = in.rowScale ? in.rowScale + output.firstRow : nullptr;
  sums += left;
  for (int64_t row = 0, from = left, into = left, stride = output.stride;
       row < patch.rows;
       ++row, sums += patch.stride, from += stride, into += to.stride) {
    Vec values[kVectors];
    each([&](int v, int64_t at) { values[v] = access.load(sums + at); });
    if (in.offsets)
      each([&](int v, int64_t) {
        values[v] = hn::ConvertTo(kTag, hn::BitCast(kIntTag, values[v]));
      });
    if (rowScale)
      each([&](int v, int64_t) {
        values[v] = hn::Mul(values[v], splat(rowScale[row]));
      });
    if (in.scale)
      each([&](int v, int64_t) {
        values[v] = hn::MulAdd(values[v], scale[v], bias[v]);
      });
    if (residual && in.residualScale)
      each([&](int v, int64_t at) {
        values[v] =
            hn::MulAdd(loadLevels(residual.as<uint8_t>() + from + at, access),
                       residualScale[v], values[v]);
      });
    else if (residual)
      each([&](int v, int64_t at) {
        values[v] =
            hn::Add(values[v], access.load(residual.as<float>() + from + at));
      });
    inRegisters.apply(values);
    if (!levels) {
      each([&](int v, int64_t at) {
        access.save(values[v], to.rows.as<float>() + into + at);
      });
      continue;
    }
    // Adding this rounds to a whole number, and leaves its level in the low
    // byte.
    constexpr float kRounder = 0x1.8p23F + 128;
    each([&](int v, int64_t) {
      Vec level = hn::MulAdd(values[v], factors[v], shifts[v]);
      values[v] =
          hn::Add(hn::Min(hn::Max(level, lowest), highest), splat(kRounder));
    });
    saveLowBytes(values, to.rows.as<uint8_t>() + into, access);
  }
}

void finishPatch(const float *sums, Patch patch, const OutputTile &output,
                 const RegisterEpilogue &inRegisters, Sink to) {
  int64_t left = 0;
  for (; left + 4 * kLanes <= patch.width; left += 4 * kLanes)
    finishColumns<4>(sums, patch, output, inRegisters, to, left, FullVector());
  if (left + 2 * kLanes <= patch.width)
    finishColumns<2>(sums, patch, output, inRegisters, to,
                     std::exchange(left, left + 2 * kLanes), FullVector());
  forVectors(patch.width - left, [&](int64_t at, auto access) {
    finishColumns<1>(sums, patch, output, inRegisters, to, left + at, access);
  });
}

} // namespace

void repeatLists(KernelContext &context, OutputTile &output, Dequantization &in,
                 Requantization *levels) {
  constexpr int64_t kLongest = 448;
  int64_t channels = output.stride, period = std::lcm(channels, 4 * kLanes);
  if (period == channels || period > kLongest || in.rowScale ||
      !output.epilogue->inputs.empty())
    return;
  output.period = period;
  for (const float **list : {&output.bias, &in.scale, &in.residualScale,
                             levels ? &levels->factors : nullptr,
                             levels ? &levels->shifts : nullptr}) {
    if (!list || !*list)
      continue;
    auto *repeated = context.scratch<float>(period);
    for (int64_t at = 0; at < period; at += channels)
      copyRow(*list, repeated + at, channels);
    *list = repeated;
  }
}

static void storePatch(float *sums, Patch patch, const OutputTile &output) {
  RegisterEpilogue inRegisters(*output.epilogue);
  if (inRegisters.isComplete)
    return finishPatch(sums, patch, output, inRegisters,
                       {output.out, output.stride});
  // The steps run on floats in the buffer, between the two halves of the work.
  OutputTile before = output, after = output;
  before.requantization = nullptr;
  after.dequantization = nullptr;
  after.residual = {};
  if (output.dequantization || output.residual)
    finishPatch(sums, patch, before, inRegisters, {sums, patch.stride});
  output.applySteps(sums, patch);
  finishPatch(sums, patch, after, inRegisters, {output.out, output.stride});
}

void storeQuantized(float *sums, Patch patch, const OutputTile &output) {
  if (!output.period || patch.width != output.stride ||
      patch.stride != output.stride)
    return storePatch(sums, patch, output);
  OutputTile joined = output;
  int64_t period = joined.stride = output.period,
          size = patch.rows * patch.width, rows = size / period;
  if (rows > 0)
    storePatch(sums, {rows, period, period}, joined);
  if (size > rows * period)
    storePatch(sums + rows * period, {1, size - rows * period, period},
               joined.from(rows));
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
