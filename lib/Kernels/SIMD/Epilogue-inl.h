// How sums become results: epilogues, and the steps to and from f32.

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
               Patch patch, StepOperand z = {});

/// The kernel of any op that fuses.
void runAsStep(const OpView &op);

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

/// How the sums of a quantised layer become floats. The lists go by channel.
struct Dequantization {
  /// What integer sums start from, for the zero points' sake. Null if the sums
  /// are floats.
  const Word *offsets;
  const float *scale, *residualScale, *rowScale;
};

/// How floats become levels: the last step of a fusion, and the steps before it
/// that only scale or shift each channel.
class Requantization {
public:
  /// `inputs` are the values numbered from `first` on.
  Requantization(KernelContext &context, std::span<const Step> steps,
                 std::span<const TensorView> inputs, int first,
                 int64_t channels);

  /// What is left of the fusion.
  std::span<const Step> steps() const { return {kept.data(), count}; }
  std::span<const TensorView> inputs;

  const float *factors, *shifts;
  float lowest, highest;

private:
  std::array<Step, Step::kMaxSteps> kept;
  size_t count;
};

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
            channel + column,
            firstRow + row,
            dequantization,
            requantization,
            period};
  }
  /// Applies the epilogue's steps in place, to values of this tile's channels.
  void applySteps(float *values, Patch patch) const;
  /// Whether the sums, the residual or the results are anything but plain f32.
  bool isConverted() const {
    return out.dtype != DType::F32 || residual.dtype != DType::F32 ||
           dequantization;
  }
  /// If so, sums can be rounded to bf16 from their registers. Any other output
  /// that is converted needs a buffer, so that they are rounded only once.
  bool roundsAtOnce() const {
    return out.isBf16() && (!residual || residual.isBf16()) &&
           RegisterEpilogue(*epilogue).isComplete;
  }

  const Epilogue *epilogue;
  const float *bias;
  Data residual, out;
  int64_t stride;
  /// Where it starts in the whole result.
  int64_t channel = 0, firstRow = 0;
  const Dequantization *dequantization = nullptr;
  const Requantization *requantization = nullptr;
  /// If not 0, the lists that go by channel are repeated to this length.
  int64_t period = 0;
};

/// Does all of the epilogue, and may overwrite `sums`. They hold the bias
/// already, unless they are to be dequantised.
void storeResults(float *sums, Patch patch, const OutputTile &output);
/// Repeats the lists of a tile with few channels, so that its rows can be
/// finished as fewer and longer ones. The tile must point to `in` and `levels`,
/// if at all.
void repeatLists(KernelContext &context, OutputTile &output, Dequantization &in,
                 Requantization *levels);
/// Its part for a tile that dequantises or requantises. It leaves `sums` as
/// they are if the epilogue fits in registers.
void storeQuantized(float *sums, Patch patch, const OutputTile &output);

/// The elements themselves if they are f32, or else a copy in scratch memory.
const float *widened(KernelContext &context, Data data, int64_t count);

/// Calls `compute(output)`, with a plain one in scratch memory if the residual
/// broadcasts. The channels are the last axis.
void runFused(const OpView &op, const Epilogue &epilogue, const Dims &sumsShape,
              int64_t channels, FunctionRef<void(const OutputTile &)> compute,
              const Dequantization *dequantization = nullptr);

} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
