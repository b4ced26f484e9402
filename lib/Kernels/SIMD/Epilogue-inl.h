// How sums become results: epilogues, and the step between f32 and bf16.

#if defined(PIRC_SIMD_EPILOGUE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIRC_SIMD_EPILOGUE_INL_H
#undef PIRC_SIMD_EPILOGUE_INL_H
#else
#define PIRC_SIMD_EPILOGUE_INL_H
#endif

#include "Vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

/// `rows` rows of `width` elements, `stride` apart.
struct Patch {
  int64_t rows, width, stride;
};

/// Rows that a step reads. With a stride of 0, they are all the same row.
struct StepOperand {
  const float *data;
  int64_t stride;
};

/// `to` may be the memory of an operand.
void applyStep(const Step &step, StepOperand x, StepOperand y, float *to,
               Patch patch);

/// The values of some steps, for a block that stays in the first cache level.
struct StepBlock {
  static constexpr int64_t kSize = 512,
                           kValues = Step::kMaxInputs + Step::kMaxSteps;
  /// The caller has set the first `inputs` values.
  void run(std::span<const Step> steps, size_t inputs, float *to, Patch patch);

  std::array<StepOperand, kValues> values;
  alignas(kAlignment) float buffers[kValues][kSize];
};

/// The epilogues that cost little while the sums are still in registers: none,
/// a ReLU, and a hard swish with or without a scale.
class RegisterEpilogue {
public:
  RegisterEpilogue() = default;
  explicit RegisterEpilogue(const Epilogue &epilogue);

  template <size_t N>
  HWY_INLINE void apply(Vec (&sums)[N]) const {
    if (kind == Relu) {
#pragma unroll
      for (size_t i = 0; i < N; ++i)
        sums[i] = atLeast(sums[i], 0);
    } else if (kind == Hardswish) {
#pragma unroll
      for (size_t i = 0; i < N; ++i) {
        Vec factor = hn::MulAdd(sums[i], splat(slope), splat(offset));
        sums[i] = hn::MulAdd(sums[i], atMost(atLeast(factor, low), high),
                             splat(shift));
      }
    }
  }

  /// If not, `apply` does nothing, and `OutputTile::applySteps` must follow.
  bool isComplete = true;

private:
  enum : uint8_t { None, Relu, Hardswish } kind = None;
  /// Hard swish's factor takes in the scale.
  float shift = 0, slope = 0, offset = 0, low = 0, high = 0;
};

inline constexpr Epilogue kNoEpilogue;

/// Where rows of sums go, and what is done to them on the way.
struct OutputTile {
  static OutputTile of(const Epilogue &epilogue, Data out, int64_t stride) {
    return {&epilogue, dataOf<float>(epilogue.bias),
            Data::orNull(epilogue.residual), out, stride};
  }
  static OutputTile plain(Data out, int64_t stride) {
    return of(kNoEpilogue, out, stride);
  }

  OutputTile from(int64_t row, int64_t column = 0) const {
    int64_t offset = row * stride + column;
    return {epilogue,
            bias ? bias + column : nullptr,
            residual + offset,
            out + offset,
            stride,
            channel + column};
  }
  /// Applies the epilogue's steps in place, to values of this tile's channels.
  void applySteps(float *values, Patch patch) const;
  bool hasBf16() const { return out.isBf16() || residual.isBf16(); }
  /// If so, sums can be rounded to bf16 from their registers. Any other output
  /// with bf16 needs a buffer, so that they are rounded only once.
  bool roundsAtOnce() const {
    return out.isBf16() && (!residual || residual.isBf16()) &&
           RegisterEpilogue(*epilogue).isComplete;
  }

  const Epilogue *epilogue;
  const float *bias;
  Data residual, out;
  int64_t stride;
  /// That of its first column.
  int64_t channel = 0;
};

/// Does all of the epilogue but its bias, and may overwrite `sums`.
void storeResults(float *sums, Patch patch, const OutputTile &output);

/// The elements themselves if they are f32, or else a copy in scratch memory.
const float *widened(KernelContext &context, Data data, int64_t count);

/// Calls `compute(output)`, with a plain one in scratch memory if the residual
/// broadcasts. The channels are the last axis.
void runFused(const OpView &op, const Epilogue &epilogue, const Dims &sumsShape,
              int64_t channels, FunctionRef<void(const OutputTile &)> compute);

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
