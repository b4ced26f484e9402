#include "pirc/Meta/Norm.h"

#include "pirc/Meta/NormOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Norm.cpp"
#include <hwy/foreach_target.h>

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

namespace {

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

/// In NHWC, each group's moments come from those of its channels.
template <class T>
void groupNormLast(const ops::GroupNorm &op, const AxisSplit &split) {
  KernelContext &context = *op.call.context;
  int64_t channels = split.inner, width = channels / op.groups,
          count = split.outer * channels;
  constexpr int64_t kRows = 64;
  int64_t blocks = ceilDiv(split.size, kRows);
  auto *means = context.scratch<float>(count),
       *scales = context.scratch<float>(count),
       *squares = context.scratch<float>(count * blocks);
  auto forBlocks = [&](auto body) {
    forRows(op, split.outer * blocks, kRows * channels / 4, [&](int64_t block) {
      int64_t image = block / blocks, top = block % blocks * kRows;
      body(block, image * channels, (image * split.size + top) * channels,
           std::min(kRows, split.size - top));
    });
  };
  auto averageGroups = [&](float *list) {
    for (float *group = list; group < list + count; group += width)
      std::fill_n(
          group, width,
          float(std::accumulate(group, group + width, 0.0) / double(width)));
  };
  reduceMiddle(context, Fold::Mean, op.x, split, means);
  averageGroups(means);
  forBlocks([&](int64_t block, int64_t first, int64_t start, int64_t rows) {
    forVectors(channels, [&](int64_t c, auto access) {
      Vec mean = access.load(means + first + c), sum = splat(0);
      for (int64_t row = 0; row < rows; ++row) {
        Vec distance = hn::Sub(
            access.load(op.x.as<T>() + start + row * channels + c), mean);
        sum = hn::MulAdd(distance, distance, sum);
      }
      access.save(hn::Div(sum, splat(float(split.size))),
                  squares + block * channels + c);
    });
  });
  reduceMiddle(context, Fold::Sum, squares,
               AxisSplit({split.outer, blocks, channels}, 1), scales);
  averageGroups(scales);
  for (int64_t i = 0; i < count; ++i) {
    storeOptional(dataOf<float>(op.mean), i / width, means[i]);
    storeOptional(dataOf<float>(op.variance), i / width, scales[i]);
    scales[i] = float(elementOr(dataOf<float>(op.scale), i % channels, 1.0F) /
                      std::sqrt(scales[i] + op.epsilon));
  }
  const float *bias = dataOf<float>(op.bias);
  forBlocks([&](int64_t, int64_t first, int64_t start, int64_t rows) {
    for (; rows > 0; --rows, start += channels)
      forVectors(channels, [&](int64_t c, auto access) {
        access.save(hn::MulAdd(hn::Sub(access.load(op.x.as<T>() + start + c),
                                       access.load(means + first + c)),
                               access.load(scales + first + c),
                               bias ? access.load(bias + c) : splat(0)),
                    op.y.as<T>() + start + c);
      });
  });
}

template <class T>
void groupNorm(const ops::GroupNorm &op) {
  const Dims &shape = op.x.shape;
  // An empty image is the same in either layout.
  if (op.dataFormat == "NHWC" && op.x.numElements() > 0)
    return groupNormLast<T>(
        op, AxisSplit({shape[0], shape.dropFront(1).dropBack(1).product(),
                       shape.back()},
                      1));
  int64_t width = op.x.numElements() > 0 ? shape[1] / op.groups : 0,
          pixels = shape.dropFront(2).product();
  forRows(op, shape[0] * op.groups, width * pixels + 64, [&](int64_t group) {
    RowMoments moments(op.x.as<T>() + group * width * pixels, width * pixels,
                       op.epsilon);
    for (int64_t plane = group * width; plane < (group + 1) * width; ++plane)
      normalize(op.x.as<T>() + plane * pixels, op.y.as<T>() + plane * pixels,
                pixels, float(moments.mean),
                moments.inverse *
                    elementOr(dataOf<float>(op.scale), plane % shape[1], 1.0F),
                elementOr(dataOf<float>(op.bias), plane % shape[1], 0.0F));
    storeOptional(dataOf<float>(op.mean), group, moments.mean);
    storeOptional(dataOf<float>(op.variance), group, moments.variance);
  });
}

/// The mean and the variance of each channel of [outer, channels, inner].
template <class T>
void measureChannels(KernelContext &context, const T *x, const AxisSplit &split,
                     float *means, float *variances) {
  int64_t channels = split.size;
  if (split.lines() == 0) {
    std::fill_n(means, channels, NAN);
    std::fill_n(variances, channels, NAN);
    return;
  }
  if (split.inner == 1) {
    AxisSplit columns({1, split.outer, channels}, 1);
    reduceMiddle(context, Fold::Mean, x, columns, means);
    auto squareDistances = [&](int64_t begin, int64_t count, float *to) {
      for (int64_t c = begin % channels, run; count > 0;
           begin += run, to += run, count -= run, c = 0)
        forVectors(run = std::min(count, channels - c),
                   [&](int64_t at, auto access) {
                     Vec distance = hn::Sub(access.load(x + begin + at),
                                            access.load(means + c + at));
                     access.save(hn::Mul(distance, distance), to + at);
                   });
    };
    Producer producer = squareDistances;
    return reduceMiddle(context, Fold::Mean, x, columns, variances, &producer);
  }
  context.threads.forRanges(
      channels, split.lines(), [&](int64_t begin, int64_t end) {
        for (int64_t c = begin; c < end; ++c) {
          double mean = 0, spread = 0, within = 0;
          for (int64_t i = 0; i < split.outer; ++i) {
            RowMoments row(x + (i * channels + c) * split.inner, split.inner,
                           0);
            double before =
                std::exchange(mean, mean + (row.mean - mean) / double(i + 1));
            spread += (row.mean - before) * (row.mean - mean);
            within += row.variance;
          }
          means[c] = float(mean);
          variances[c] = float((within + spread) / double(split.outer));
        }
      });
}

template <class T>
void batchNorm(const ops::BatchNorm &op) {
  KernelContext &context = *op.call.context;
  AxisSplit split(op.x.shape, op.dataFormat == "NHWC" ? -1 : 1);
  const T *x = op.x.as<T>();
  const float *bias = dataOf<float>(op.bias);
  T *out = op.out.as<T>();
  float *scales = context.scratch<float>(split.size),
        *mean = op.mean.as<float>(), *variance = op.variance.as<float>();
  bool measures = !usesGivenStatistics(op);
  if (measures) {
    mean = context.scratch<float>(split.size);
    variance = context.scratch<float>(split.size);
    measureChannels(context, x, split, mean, variance);
  }
  for (int64_t c = 0; c < split.size; ++c) {
    double inverse = 1 / std::sqrt(variance[c] + op.epsilon);
    scales[c] = float(elementOr(dataOf<float>(op.scale), c, 1.0F) * inverse);
    auto moved = [&](const TensorView &running, double used) {
      return measures ? used + (running.as<float>()[c] - used) * op.momentum
                      : used;
    };
    storeOptional(dataOf<float>(op.meanOut), c, moved(op.mean, mean[c]));
    storeOptional(dataOf<float>(op.varianceOut), c,
                  moved(op.variance, variance[c]));
    storeOptional(dataOf<float>(op.savedMean), c, mean[c]);
    storeOptional(dataOf<float>(op.savedVariance), c, inverse);
  }
  if (split.inner != 1)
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

void addNorms(KernelRegistry &registry) {
  add<ops::GroupNorm>(registry, PIRC_TYPED(groupNorm));
  add<ops::LayerNorm>(registry, PIRC_TYPED(layerNorm));
  add<ops::FusedAddLayerNorm>(registry, PIRC_TYPED(addLayerNorm));
  add<ops::InstanceNorm>(registry, PIRC_TYPED(instanceNorm));
  add<ops::BatchNorm>(registry, PIRC_TYPED(batchNorm));
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addNormKernels, addNorms)
#endif
