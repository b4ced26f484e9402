#include "pirc/Kernels/SimdSteps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Epilogue.cpp"
#include <hwy/foreach_target.h>

#include "Epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

RegisterEpilogue::RegisterEpilogue(const Epilogue &epilogue) {
  float scale = 1;
  bool isScaled = epilogue.isSequenceOf({StepKind::Hardswish, StepKind::Scale});
  if (isScaled) {
    auto [factor, bias, isBiasAfter] = epilogue.steps[1].constants;
    scale = float(factor);
    shift = float(isBiasAfter != 0 ? bias : bias * factor);
  }
  if (isScaled ? std::isfinite(scale)
               : epilogue.isSequenceOf({StepKind::Hardswish})) {
    kind = Hardswish;
    slope = scale / 6;
    offset = scale / 2;
    low = std::min(scale, 0.0F);
    high = std::max(scale, 0.0F);
  } else if (epilogue.isSequenceOf({StepKind::Relu})) {
    kind = Relu;
  } else {
    isComplete = epilogue.steps.empty();
  }
}

static HWY_NOINLINE void applyInBlocks(const Epilogue &epilogue, float *values,
                                       Patch patch, int64_t channel) {
  StepBlock block;
  for (int64_t left = 0; left < patch.width; left += StepBlock::kSize) {
    int64_t width = std::min(StepBlock::kSize, patch.width - left),
            height = StepBlock::kSize / width;
    size_t count = 1;
    for (const TensorView &input : epilogue.inputs) {
      float *row = block.buffers[count];
      Data(input).visit([&](const auto *numbers) {
        if (input.numElements() == 1)
          std::fill_n(row, width, widen(*numbers));
        else
          copyRow(numbers + channel + left, row, width);
      });
      block.values[count++] = {row, 0};
    }
    for (int64_t top = 0; top < patch.rows; top += height) {
      float *corner = values + top * patch.stride + left;
      block.values[0] = {corner, patch.stride};
      block.run(epilogue.steps, count, corner,
                {std::min(height, patch.rows - top), width, patch.stride});
    }
  }
}

void OutputTile::applySteps(float *values, Patch patch) const {
  if (!epilogue->isSequence())
    return applyInBlocks(*epilogue, values, patch, channel);
  for (const Step &step : epilogue->steps)
    applyStep(step, {values, patch.stride}, {values, patch.stride}, values,
              patch);
}

template <class Residual, class Out>
static void storeAs(float *sums, Patch patch, const OutputTile &output) {
  const Residual *residual = output.residual.as<Residual>();
  RegisterEpilogue inRegisters(*output.epilogue);
  auto addAndSave = [&](auto *to, int64_t stride) {
    for (int64_t row = 0; row < patch.rows; ++row)
      forVectors(patch.width, [&](int64_t at, auto access) {
        Vec sum[] = {access.load(sums + row * patch.stride + at)};
        if (residual)
          sum[0] =
              hn::Add(sum[0], access.load(residual + row * output.stride + at));
        inRegisters.apply(sum);
        access.save(sum[0], to + row * stride + at);
      });
  };
  if (!inRegisters.isComplete) {
    if (residual)
      addAndSave(sums, patch.stride);
    residual = nullptr;
    output.applySteps(sums, patch);
  }
  addAndSave(output.out.as<Out>(), output.stride);
}

void storeResults(float *sums, Patch patch, const OutputTile &output) {
  if (output.dequantization || output.requantization)
    return storeQuantized(sums, patch, output);
  if (patch.width == patch.stride && patch.width == output.stride &&
      output.epilogue->inputs.empty())
    patch = {1, patch.rows * patch.width, 0};
  output.residual.visit([&]<class Residual>(Residual *) {
    output.out.visit(
        [&]<class Out>(Out *) { storeAs<Residual, Out>(sums, patch, output); });
  });
}

static void finishRows(const OpView &op, const Epilogue &epilogue,
                       const TensorView &sums, const TensorView &out) {
  constexpr int64_t kBlock = 2048;
  int64_t size = out.numElements(),
          width =
              epilogue.inputs.empty() || out.rank() == 0 ? 1 : out.shape.back(),
          height = std::max<int64_t>(kBlock / width, 1);
  OutputTile output = OutputTile::of(epilogue, out, width);
  PerThread<float> buffers(*op.call.context, height * width);
  op.call.context->threads.forRanges(
      size / width, width, [&](int64_t row, int64_t end, int thread) {
        for (; row < end; row += height) {
          int64_t rows = std::min(height, end - row);
          Data(sums).visit([&](const auto *from) {
            copyRow(from + row * width, buffers[thread], rows * width);
          });
          storeResults(buffers[thread], {rows, width, width}, output.from(row));
        }
      });
}

const float *widened(KernelContext &context, Data data, int64_t count) {
  if (!data.isBf16())
    return data.as<float>();
  auto *wide = context.scratch<float>(count);
  context.threads.forRanges(count, /*cost=*/1, [&](int64_t begin, int64_t end) {
    copyRow(data.as<BFloat16>() + begin, wide + begin, end - begin);
  });
  return wide;
}

void runFused(const OpView &op, const Epilogue &epilogue, const Dims &sumsShape,
              int64_t channels, FunctionRef<void(const OutputTile &)> compute,
              const Dequantization *dequantization) {
  KernelContext &context = *op.call.context;
  const TensorView &out = op.call.results[0];
  Epilogue own = epilogue;
  OutputTile output = OutputTile::of(own, out, channels);
  Dequantization in = dequantization ? *dequantization : Dequantization();
  output.dequantization = dequantization ? &in : nullptr;
  if (epilogue.broadcastsWith(sumsShape)) {
    TensorView sums = context.scratchTensor(DType::F32, sumsShape);
    output = OutputTile::plain(sums, channels);
    output.dequantization = dequantization;
    compute(output);
    return applyEpilogue(op, epilogue, sums, sums.rank() - 1, out);
  }
  std::optional<Requantization> levels;
  if (endsInLevels(epilogue.steps)) {
    output.requantization = &levels.emplace(
        context, epilogue.steps, epilogue.inputs, /*first=*/1, channels);
    own.steps = levels->steps();
    own.inputs = levels->inputs;
  }
  if (levels || dequantization)
    repeatLists(context, output, in, levels ? &*levels : nullptr);
  compute(output);
}
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pirc::simd {
HWY_EXPORT(finishRows);
void applyEpilogueSteps(const OpView &op, const Epilogue &epilogue,
                        const TensorView &sums, const TensorView &out) {
  HWY_DYNAMIC_DISPATCH(finishRows)(op, epilogue, sums, out);
}
} // namespace pirc::simd
#endif
