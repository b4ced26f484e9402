// The scores of a few queries at a time, which never leave the cache.

#include "pirc/Meta/Attention.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Attention.cpp"
#include <hwy/foreach_target.h>

#include "Gemm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t kQueries = 4 * kRowUnit;

template <class T>
class Attender {
public:
  explicit Attender(const ops::FusedAttention &op)
      : op(op), shape(op), context(*op.call.context),
        keys(shape.depth, shape.keys), values(shape.keys, shape.valueDepth),
        isThin(shape.queries <= kThinRows),
        packedKeys(context, isThin ? 0 : keys.packedSize()),
        packedValues(context, isThin ? 0 : values.packedSize()),
        queries(context, kQueries * std::max(shape.depth, shape.valueDepth)),
        scores(context, (isThin ? 1 : kQueries) * shape.keys) {}

  void run() const {
    // Heads are cut up only where there are too few for the threads.
    int64_t heads = shape.batch * shape.heads,
            blocks = ceilDiv(shape.queries, kQueries);
    int64_t parts =
        std::min(blocks, ceilDiv<int64_t>(4 * context.threads.size(), heads));
    context.threads.run(heads * parts, [&](int64_t task, int thread) {
      int64_t head = task / parts, part = task % parts;
      if (isThin)
        return attendThin(head, thread);
      pack(head, thread);
      for (int64_t block = part * blocks / parts;
           block < (part + 1) * blocks / parts; ++block)
        attend(head, block * kQueries, thread);
    });
  }

private:
  /// A decoder's step reads the keys and the values where they are.
  void attendThin(int64_t head, int thread) const {
    float *line = queries[thread], *own = scores[thread];
    for (int64_t row = 0; row < shape.queries; ++row) {
      copyRow(op.q.as<T>() + shape.q.at(head, row), line, shape.depth);
      dotRows(line, shape.depth, op.k.as<T>() + shape.k.at(head), shape.keys,
              shape.k.row, own);
      weigh(own, shape.mask.at(head, row));
      mixRows(own, shape.valueDepth, op.v.as<T>() + shape.v.at(head),
              shape.keys, shape.v.row, line);
      copyRow(line, op.out.as<T>() + shape.out.at(head, row), shape.valueDepth);
    }
  }

  void pack(int64_t head, int thread) const {
    keys.pack({op.k.as<T>() + shape.k.at(head), std::identity(), shape.k.row},
              packedKeys[thread], 0, keys.count);
    values.pack({op.v.as<T>() + shape.v.at(head),
                 [&](int64_t key) { return key * shape.v.row; }, 1},
                packedValues[thread], 0, values.count);
  }

  void attend(int64_t head, int64_t top, int thread) const {
    context.checkDeadline();
    int64_t count = std::min(kQueries, shape.queries - top),
            stride = shape.q.row;
    const T *given = op.q.as<T>() + shape.q.at(head, top);
    const float *left = queries[thread];
    if constexpr (kIsHalf<T>) {
      for (int64_t row = 0; row < count; ++row)
        copyRow(given + row * stride, queries[thread] + row * shape.depth,
                shape.depth);
      stride = shape.depth;
    } else {
      left = given;
    }
    float *own = scores[thread];
    multiplyDense(asWords(left), count, stride, keys, packedKeys[thread], 0,
                  keys.count, OutputTile::plain(own, shape.keys));
    for (int64_t row = 0; row < count; ++row)
      weigh(own + row * shape.keys, shape.mask.at(head, top + row));
    multiplyDense(asWords(own), count, shape.keys, values, packedValues[thread],
                  0, values.count,
                  OutputTile::plain(op.out.as<T>() + shape.out.at(head, top),
                                    shape.out.row));
  }

  void weigh(float *row, int64_t maskOffset) const {
    const float *mask = op.mask ? op.mask->as<float>() + maskOffset : nullptr;
    bool varies = mask && shape.mask.column != 0;
    Vec scale = splat(static_cast<float>(op.scale)),
        shift = splat(mask && shape.keys > 0 ? *mask : 0);
    forVectors(shape.keys, [&](int64_t at, auto access) {
      access.save(hn::MulAdd(access.load(row + at), scale,
                             varies ? access.load(mask + at) : shift),
                  row + at);
    });
    softmaxRow(row, row, shape.keys);
  }

  const ops::FusedAttention &op;
  AttentionGeometry shape;
  KernelContext &context;
  Panels keys, values;
  bool isThin;
  PerThread<Word> packedKeys, packedValues;
  PerThread<float> queries, scores;
};

void addAttention(KernelRegistry &registry) {
  add<ops::FusedAttention>(
      registry, []<class T>(const auto &op) { Attender<T>(op).run(); });
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addAttentionKernels, addAttention)
#endif
