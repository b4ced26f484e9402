#include "pirc/Meta/Norm.h"

#include "pirc/Meta/NormOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Norm.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// The sum of `term(offset, access)` over a row. Blocks are added up in f64, so
/// that a long row loses nothing.
template <class Term>
HWY_INLINE double sumOver(int64_t count, Term term) {
  constexpr int64_t kBlock = 1024;
  double total = 0;
  for (int64_t start = 0; start < count; start += kBlock) {
    Vec sum = splat(0), other = splat(0);
    forVectors(std::min(kBlock, count - start), [&](int64_t at, auto access) {
      Vec next = hn::Add(other, term(start + at, access));
      other = sum;
      sum = next;
    });
    total += hn::ReduceSum(kTag, hn::Add(sum, other));
  }
  return total;
}

void softmaxRow(const float *x, float *out, int64_t count) {
  Vec lowest = splat(-INFINITY), peak = lowest;
  forVectors(count, [&](int64_t at, auto access) {
    peak = hn::Max(access.load(x + at, lowest), peak);
  });
  peak = hn::MaxOfLanes(kTag, peak);
  double total = sumOver(count, [&](int64_t at, auto access) {
    Vec power = exp(hn::Sub(access.load(x + at, lowest), peak));
    access.save(power, out + at);
    return power;
  });
  Vec factor = splat(static_cast<float>(1 / total));
  forVectors(count, [&](int64_t at, auto access) {
    access.save(hn::Mul(access.load(out + at), factor), out + at);
  });
}

void softmax(const ops::Softmax &op) {
  int64_t count = AxisSplit(op.x.shape, op.axis).size;
  forRows(op, op.x.numElements() / count, 2 * count + 64, [&](int64_t row) {
    softmaxRow(op.x.as<float>() + row * count, op.out.as<float>() + row * count,
               count);
  });
}

const char *checkSoftmax(const Call &call) {
  ops::Softmax op(call);
  return AxisSplit(op.x.shape, op.axis).inner == 1
             ? nullptr
             : "it works along the last axis";
}

struct RowMoments {
  RowMoments(const float *x, int64_t count, double epsilon) {
    auto size = static_cast<double>(count);
    mean = sumOver(count, [&](int64_t at,
                              auto access) { return access.load(x + at); }) /
           size;
    Vec centre = splat(static_cast<float>(mean));
    variance = sumOver(count,
                       [&](int64_t at, auto access) {
                         Vec distance =
                             hn::Sub(access.load(x + at, centre), centre);
                         return hn::Mul(distance, distance);
                       }) /
               size;
    inverse = static_cast<float>(1 / std::sqrt(variance + epsilon));
  }

  double mean, variance;
  float inverse;
};

/// out = (x - mean) * scale + shift.
void normalize(const float *x, float *out, int64_t count, float mean,
               float scale, float shift) {
  forVectors(count, [&](int64_t at, auto access) {
    access.save(hn::MulAdd(hn::Sub(access.load(x + at), splat(mean)),
                           splat(scale), splat(shift)),
                out + at);
  });
}

void layerNorm(const ops::LayerNorm &op) {
  NormRows rows = NormRows::ofLayer(op.x, op.beginNormAxis);
  const float *scale = dataOrNull(op.scale), *bias = dataOrNull(op.bias);
  forRows(op, rows.rows, rows.columns + 64, [&](int64_t row) {
    const float *x = op.x.as<float>() + row * rows.columns;
    float *out = op.out.as<float>() + row * rows.columns;
    RowMoments moments(x, rows.columns, op.epsilon);
    Vec mean = splat(static_cast<float>(moments.mean)),
        inverse = splat(moments.inverse);
    forVectors(rows.columns, [&](int64_t at, auto access) {
      Vec unit = hn::Mul(hn::Sub(access.load(x + at), mean), inverse);
      access.save(hn::MulAdd(unit, scale ? access.load(scale + at) : splat(1),
                             bias ? access.load(bias + at) : splat(0)),
                  out + at);
    });
    storeOptional(dataOf<float>(op.mean), row, moments.mean);
    storeOptional(dataOf<float>(op.variance), row, moments.variance);
  });
}

void instanceNorm(const ops::InstanceNorm &op) {
  NormRows rows = NormRows::ofInstance(op.x);
  forRows(op, rows.rows, rows.columns + 64, [&](int64_t row) {
    const float *x = op.x.as<float>() + row * rows.columns;
    RowMoments moments(x, rows.columns, op.epsilon);
    int64_t channel = rows.parameterOf(row, 0);
    normalize(x, op.y.as<float>() + row * rows.columns, rows.columns,
              static_cast<float>(moments.mean),
              moments.inverse * elementOr(dataOrNull(op.scale), channel, 1.0F),
              elementOr(dataOrNull(op.bias), channel, 0.0F));
    storeOptional(dataOf<float>(op.savedMean), row, moments.mean);
    storeOptional(dataOf<float>(op.savedVariance), row, moments.inverse);
  });
}

void batchNorm(const ops::BatchNorm &op) {
  AxisSplit split(op.x.shape, op.dataFormat == "NHWC" ? -1 : 1);
  const float *x = op.x.as<float>(), *mean = op.mean.as<float>(),
              *bias = dataOrNull(op.bias);
  float *out = op.out.as<float>(),
        *scales = op.call.context->scratch<float>(split.size);
  for (int64_t c = 0; c < split.size; ++c)
    scales[c] =
        static_cast<float>(elementOr(dataOrNull(op.scale), c, 1.0F) /
                           std::sqrt(op.variance.as<float>()[c] + op.epsilon));
  if (split.inner > 1)
    return forRows(
        op, split.outer * split.size, split.inner, [&](int64_t plane) {
          int64_t c = plane % split.size, start = plane * split.inner;
          normalize(x + start, out + start, split.inner, mean[c], scales[c],
                    bias ? bias[c] : 0);
        });
  forRows(op, split.outer, split.size, [&](int64_t pixel) {
    int64_t start = pixel * split.size;
    forVectors(split.size, [&](int64_t c, auto access) {
      access.save(
          hn::MulAdd(hn::Sub(access.load(x + start + c), access.load(mean + c)),
                     access.load(scales + c),
                     bias ? access.load(bias + c) : splat(0)),
          out + start + c);
    });
  });
}

const char *checkBatchNorm(const Call &call) {
  bool givesStatistics = std::ranges::any_of(
      call.results.subspan(1),
      [](const TensorView &result) { return result.dtype != DType::None; });
  return usesGivenStatistics(ops::BatchNorm(call)) && !givesStatistics
             ? nullptr
             : "it computes no statistics";
}

void addNorms(KernelRegistry &registry) {
  add<ops::Softmax, softmax>(registry, Layout::Any, checkSoftmax);
  add<ops::LayerNorm, layerNorm>(registry);
  add<ops::InstanceNorm, instanceNorm>(registry);
  add<ops::BatchNorm, batchNorm>(registry, Layout::Any, checkBatchNorm);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pirc::simd {
HWY_EXPORT(addNorms);
void addNormKernels(KernelRegistry &registry) {
  HWY_DYNAMIC_DISPATCH(addNorms)(registry);
}
} // namespace pirc::simd
#endif
