// Softmax, its logarithm and the logarithm of its divisor, along any axis.

#include "pirc/Meta/NormOps.h"
#include "pirc/Meta/ReduceOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Softmax.cpp"
#include <hwy/foreach_target.h>

#include "Forms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

enum class Wanted : uint8_t { Shares, Logarithms, Divisor };

/// An infinite peak makes NaN of shares, but not of the divisor.
HWY_INLINE Vec shiftFor(Wanted wanted, Vec peak) {
  return wanted == Wanted::Divisor
             ? hn::IfThenElseZero(hn::Lt(hn::Abs(peak), splat(INFINITY)), peak)
             : peak;
}

template <class T>
HWY_INLINE void normalizeLine(Wanted wanted, const T *x, float *powers, T *out,
                              int64_t count) {
  // Two chains hide the latency of a maximum.
  Vec lowest = splat(-INFINITY), peak = lowest, other = lowest;
  forVectors(count, [&](int64_t at, auto access) {
    Vec next = hn::Max(access.load(x + at, lowest), other);
    other = peak;
    peak = next;
  });
  peak = shiftFor(wanted, hn::MaxOfLanes(kTag, hn::Max(peak, other)));
  double total = sumOver(count, [&](int64_t at, auto access) {
    Vec power = exp(hn::Sub(access.load(x + at, lowest), peak));
    access.save(power, powers + at);
    return power;
  });
  if (wanted == Wanted::Divisor) {
    *out = convert<T>(hn::GetLane(peak) + std::log(total));
  } else if (wanted == Wanted::Logarithms) {
    forVectors(count, [&, logarithm = splat(float(std::log(total)))](
                          int64_t at, auto access) {
      access.save(hn::Sub(hn::Sub(access.load(x + at), peak), logarithm),
                  out + at);
    });
  } else {
    forVectors(
        count, [&, factor = splat(float(1 / total))](int64_t at, auto access) {
          access.save(hn::Mul(access.load(powers + at), factor), out + at);
        });
  }
}

/// The same for `width` columns, side by side, whose rows are `stride` apart.
template <class T>
void normalizeColumns(Wanted wanted, const T *x, float *powers, T *out,
                      int64_t count, int64_t width, int64_t stride) {
  forVectors(width, [&](int64_t at, auto access) {
    Vec peak = splat(-INFINITY), total = splat(0), lost = total;
    for (int64_t row = 0; row < count; ++row) {
      Vec next = access.load(x + row * stride + at);
      save(next, powers + row * kLanes);
      peak = hn::Max(next, peak);
    }
    peak = shiftFor(wanted, peak);
    // Blocks of rows keep a long sum accurate.
    constexpr int64_t kBlock = 256;
    for (int64_t row = 0; row < count; ++row) {
      Vec shifted = hn::Sub(load(powers + row * kLanes), peak),
          power = exp(shifted);
      save(wanted == Wanted::Shares ? power : shifted, powers + row * kLanes);
      lost = hn::Add(lost, power);
      if (row % kBlock == kBlock - 1)
        total = hn::Add(total, std::exchange(lost, splat(0)));
    }
    total = hn::Add(total, lost);
    total =
        wanted == Wanted::Shares ? hn::Div(splat(1), total) : form::log(total);
    if (wanted == Wanted::Divisor)
      return access.save(hn::Add(peak, total), out + at);
    for (int64_t row = 0; row < count; ++row) {
      Vec own = load(powers + row * kLanes);
      access.save(wanted == Wanted::Shares ? hn::Mul(own, total)
                                           : hn::Sub(own, total),
                  out + row * stride + at);
    }
  });
}

/// Lines that are shorter than a vector are turned into columns.
template <class T>
void normalizeShortLines(Wanted wanted, const T *x, float *powers, T *out,
                         int64_t count, int64_t lines) {
  constexpr int64_t kWidth = 64;
  T columns[kLanes * kWidth];
  for (int64_t first = 0, results = wanted == Wanted::Divisor ? 1 : count;
       first < lines; first += kWidth) {
    int64_t width = std::min(kWidth, lines - first);
    for (int64_t i = 0; i < count; ++i)
      for (int64_t line = 0; line < width; ++line)
        columns[i * kWidth + line] = x[(first + line) * count + i];
    normalizeColumns(wanted, columns, powers, columns, count, width, kWidth);
    for (int64_t i = 0; i < results; ++i)
      for (int64_t line = 0; line < width; ++line)
        out[(first + line) * results + i] = columns[i * kWidth + line];
  }
}

template <class T>
void normalizeAlong(const OpView &op, Wanted wanted, int64_t axis) {
  constexpr int64_t kColumns = 4 * kLanes;
  KernelContext &context = *op.call.context;
  const T *x = op.call.operands[0].as<T>();
  T *out = op.call.results[0].as<T>();
  AxisSplit split(op.call.operands[0].shape, axis);
  int64_t count = split.size, inner = split.inner,
          strips = ceilDiv(inner, kColumns),
          results = wanted == Wanted::Divisor ? 1 : count;
  PerThread<float> powers(
      context, inner == 1 && count >= kLanes ? count : count * kLanes);
  context.threads.forRanges(
      split.outer * strips, 2 * count * std::min(inner, kColumns) + 8,
      [&](int64_t begin, int64_t end, int thread) {
        if (inner == 1 && count < kLanes)
          return normalizeShortLines(wanted, x + begin * count, powers[thread],
                                     out + begin * results, count, end - begin);
        for (int64_t i = begin; inner == 1 && i < end; ++i)
          normalizeLine(wanted, x + i * count, powers[thread],
                        out + i * results, count);
        for (int64_t i = begin; inner > 1 && i < end; ++i) {
          int64_t line = i / strips, left = i % strips * kColumns;
          normalizeColumns(wanted, x + line * count * inner + left,
                           powers[thread], out + line * results * inner + left,
                           count, std::min(kColumns, inner - left), inner);
        }
      });
}

void addSoftmaxes(KernelRegistry &registry) {
  add<ops::Softmax>(registry, []<class T>(const auto &op) {
    normalizeAlong<T>(op, Wanted::Shares, op.axis);
  });
  add<ops::LogSoftmax>(registry, []<class T>(const auto &op) {
    normalizeAlong<T>(op, Wanted::Logarithms, op.axis);
  });
  add<ops::Logsumexp>(
      registry,
      []<class T>(const auto &op) {
        normalizeAlong<T>(op, Wanted::Divisor, op.axis[0]);
      },
      Layout::Any,
      [](const Call &call) {
        ops::Logsumexp op(call);
        return !op.reduceAll && op.axis.size() == 1 ? nullptr
                                                    : "it reduces one axis";
      });
}

} // namespace

void softmaxRow(const float *x, float *out, int64_t count) {
  normalizeLine(Wanted::Shares, x, out, out, count);
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addSoftmaxKernels, addSoftmaxes)
#endif
