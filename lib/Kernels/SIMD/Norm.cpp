#include "pirc/Meta/Norm.h"

#include "pirc/Meta/NormOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Norm.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

template <class T>
static void softmaxAs(const T *x, float *powers, T *out, int64_t count) {
  // Two chains hide the latency of a maximum.
  Vec lowest = splat(-INFINITY), peak = lowest, other = lowest;
  forVectors(count, [&](int64_t at, auto access) {
    Vec next = hn::Max(access.load(x + at, lowest), other);
    other = peak;
    peak = next;
  });
  peak = hn::MaxOfLanes(kTag, hn::Max(peak, other));
  double total = sumOver(count, [&](int64_t at, auto access) {
    Vec power = exp(hn::Sub(access.load(x + at, lowest), peak));
    access.save(power, powers + at);
    return power;
  });
  Vec factor = splat(static_cast<float>(1 / total));
  forVectors(count, [&](int64_t at, auto access) {
    access.save(hn::Mul(access.load(powers + at), factor), out + at);
  });
}

void softmaxRow(const float *x, float *out, int64_t count) {
  softmaxAs(x, out, out, count);
}

namespace {

template <class T>
void softmax(const ops::Softmax &op) {
  int64_t count = AxisSplit(op.x.shape, op.axis).size;
  KernelContext &context = *op.call.context;
  PerThread<float> powers(context, count);
  context.threads.forRanges(op.x.numElements() / count, 2 * count + 64,
                            [&](int64_t begin, int64_t end, int thread) {
                              for (int64_t at = begin * count; at < end * count;
                                   at += count)
                                softmaxAs(op.x.as<T>() + at, powers[thread],
                                          op.out.as<T>() + at, count);
                            });
}

const char *checkSoftmax(const Call &call) {
  ops::Softmax op(call);
  return AxisSplit(op.x.shape, op.axis).inner == 1
             ? nullptr
             : "it works along the last axis";
}

struct RowMoments {
  template <class T>
  RowMoments(const T *x, int64_t count, double epsilon) {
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
template <class T>
void normalize(const T *x, T *out, int64_t count, float mean, float scale,
               float shift) {
  forVectors(count, [&](int64_t at, auto access) {
    access.save(hn::MulAdd(hn::Sub(access.load(x + at), splat(mean)),
                           splat(scale), splat(shift)),
                out + at);
  });
}

template <class Op, class In, class Out>
RowMoments normalizeLayer(const Op &op, const In *x, Out *out, int64_t count) {
  const float *scale = dataOf<float>(op.scale), *bias = dataOf<float>(op.bias);
  RowMoments moments(x, count, op.epsilon);
  Vec mean = splat(static_cast<float>(moments.mean)),
      inverse = splat(moments.inverse);
  forVectors(count, [&](int64_t at, auto access) {
    Vec unit = hn::Mul(hn::Sub(access.load(x + at), mean), inverse);
    access.save(hn::MulAdd(unit, scale ? access.load(scale + at) : splat(1),
                           bias ? access.load(bias + at) : splat(0)),
                out + at);
  });
  return moments;
}

template <class T>
void addLayerNorm(const ops::FusedAddLayerNorm &op) {
  KernelContext &context = *op.call.context;
  Dims rows = op.out.shape.dropBack(1);
  auto rowsOf = [&](const TensorView &addend) {
    return Addressing::of(rows,
                          broadcastStrides(addend.shape.dropBack(1), rows));
  };
  Addressing xRow = rowsOf(op.x), yRow = rowsOf(op.y);
  int64_t count = op.out.shape.back();
  PerThread<float> sums(context, count);
  context.threads.forRanges(
      rows.product(), count + 64, [&](int64_t begin, int64_t end, int thread) {
        float *sum = sums[thread];
        for (int64_t row = begin; row < end; ++row) {
          const T *x = op.x.as<T>() + xRow(row) * count,
                  *y = op.y.as<T>() + yRow(row) * count;
          forVectors(count, [&](int64_t at, auto access) {
            access.save(hn::Add(access.load(x + at), access.load(y + at)),
                        sum + at);
          });
          if (op.sum)
            copyRow(sum, op.sum->as<T>() + row * count, count);
          normalizeLayer(op, sum, op.out.as<T>() + row * count, count);
        }
      });
}

template <class T>
void layerNorm(const ops::LayerNorm &op) {
  NormRows rows = NormRows::ofLayer(op.x, op.beginNormAxis);
  forRows(op, rows.rows, rows.columns + 64, [&](int64_t row) {
    RowMoments moments =
        normalizeLayer(op, op.x.as<T>() + row * rows.columns,
                       op.out.as<T>() + row * rows.columns, rows.columns);
    storeOptional(dataOf<float>(op.mean), row, moments.mean);
    storeOptional(dataOf<float>(op.variance), row, moments.variance);
  });
}

template <class T>
void instanceNorm(const ops::InstanceNorm &op) {
  NormRows rows = NormRows::ofInstance(op.x);
  forRows(op, rows.rows, rows.columns + 64, [&](int64_t row) {
    const T *x = op.x.as<T>() + row * rows.columns;
    RowMoments moments(x, rows.columns, op.epsilon);
    int64_t channel = rows.parameterOf(row, 0);
    normalize(x, op.y.as<T>() + row * rows.columns, rows.columns,
              static_cast<float>(moments.mean),
              moments.inverse *
                  elementOr(dataOf<float>(op.scale), channel, 1.0F),
              elementOr(dataOf<float>(op.bias), channel, 0.0F));
    storeOptional(dataOf<float>(op.savedMean), row, moments.mean);
    storeOptional(dataOf<float>(op.savedVariance), row, moments.inverse);
  });
}

template <class T>
void batchNorm(const ops::BatchNorm &op) {
  AxisSplit split(op.x.shape, op.dataFormat == "NHWC" ? -1 : 1);
  const T *x = op.x.as<T>();
  const float *mean = op.mean.as<float>(), *bias = dataOf<float>(op.bias);
  T *out = op.out.as<T>();
  auto *scales = op.call.context->scratch<float>(split.size);
  for (int64_t c = 0; c < split.size; ++c)
    scales[c] =
        static_cast<float>(elementOr(dataOf<float>(op.scale), c, 1.0F) /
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
  add<ops::Softmax>(registry, PIRC_TYPED(softmax), Layout::Any, checkSoftmax);
  add<ops::LayerNorm>(registry, PIRC_TYPED(layerNorm));
  add<ops::FusedAddLayerNorm>(registry, PIRC_TYPED(addLayerNorm));
  add<ops::InstanceNorm>(registry, PIRC_TYPED(instanceNorm));
  add<ops::BatchNorm>(registry, PIRC_TYPED(batchNorm), Layout::Any,
                      checkBatchNorm);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addNormKernels, addNorms)
#endif
