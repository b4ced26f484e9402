// How sums become results: epilogues, and the step between f32 and bf16.

#if defined(PIRC_SIMD_FINISH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_FINISH_INL_H
#undef PIRC_SIMD_FINISH_INL_H
#else
#define PIRC_SIMD_FINISH_INL_H
#endif

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

/// `rows` rows of `width` elements, `stride` apart.
struct Patch {
  int64_t rows, width, stride;
};

/// to = activation(from) * scale + shift. The two may be the same memory.
void activate(const Epilogue &epilogue, const float *from, float *to,
              Patch patch);

/// The epilogues that cost little while the sums are still in registers.
class QuickFinish {
public:
  QuickFinish() = default;
  explicit QuickFinish(const Epilogue &epilogue)
      : scale(static_cast<float>(epilogue.scale)),
        shift(static_cast<float>(epilogue.shift)), slope(scale / 6),
        offset(scale / 2), low(std::min(scale, 0.0F)),
        high(std::max(scale, 0.0F)) {
    Activation::Kind given = epilogue.activation.kind;
    isAll = (given == Activation::HardSwish && std::isfinite(scale)) ||
            (given <= Activation::Relu && !epilogue.hasAffine());
    kind = isAll ? given : Activation::Identity;
  }

  template <size_t N>
  HWY_INLINE void apply(Vec (&sums)[N]) const {
    if (kind == Activation::Relu) {
#pragma unroll
      for (size_t i = 0; i < N; ++i)
        sums[i] = atLeast(sums[i], 0);
    } else if (kind == Activation::HardSwish) {
#pragma unroll
      for (size_t i = 0; i < N; ++i) {
        Vec gate = hn::MulAdd(sums[i], splat(slope), splat(offset));
        sums[i] =
            hn::MulAdd(sums[i], atMost(atLeast(gate, low), high), splat(shift));
      }
    }
  }

  /// If not, `apply` does nothing, and `activate` must follow.
  bool isAll = true;

private:
  Activation::Kind kind = Activation::Identity;
  /// Hard swish's gate takes in the scale.
  float scale = 1, shift = 0, slope = 0, offset = 0, low = 0, high = 0;
};

inline constexpr Epilogue kNoEpilogue;

/// Where rows of sums go, and what is done to them on the way.
struct Target {
  static Target of(const Epilogue &epilogue, Data out, int64_t stride) {
    return {&epilogue, dataOf<float>(epilogue.bias),
            Data::orNull(epilogue.residual), out, stride};
  }
  static Target plain(Data out, int64_t stride) {
    return of(kNoEpilogue, out, stride);
  }

  Target from(int64_t row, int64_t column = 0) const {
    int64_t offset = row * stride + column;
    return {epilogue, bias ? bias + column : nullptr, residual + offset,
            out + offset, stride};
  }
  bool hasHalves() const { return out.isHalf || residual.isHalf; }
  /// If so, sums can be rounded to bf16 from their registers. Any other target
  /// with halves needs a buffer, so that they are rounded only once.
  bool roundsAtOnce() const {
    return out.isHalf && (!residual || residual.isHalf) &&
           QuickFinish(*epilogue).isAll;
  }

  const Epilogue *epilogue;
  const float *bias;
  Data residual, out;
  int64_t stride;
};

/// Does all of the epilogue but its bias, and may overwrite `sums`.
void finish(float *sums, Patch patch, const Target &target);

/// The elements themselves if they are f32, or else a copy in scratch memory.
const float *widened(KernelContext &context, Data data, int64_t count);

/// Calls `compute(target)`, with a plain one in scratch memory if the residual
/// broadcasts. The channels are the last axis.
void runFused(const OpView &op, const Epilogue &epilogue, const Dims &sumsShape,
              int64_t channels, FunctionRef<void(const Target &)> compute);

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
