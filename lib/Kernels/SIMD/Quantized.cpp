// The kernels of quantised layers.

#include "pirc/Kernels/SimdSteps.h"
#include "pirc/Meta/Integer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Quantized.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

template <class Layer>
void runQuantized(const Layer &layer, const Word *offsets,
                  FunctionRef<void(const OutputTile &)> compute) {
  const auto &op = layer.op;
  Dequantization dequantization{
      op.zeroPoint ? offsets : nullptr, op.scale.template as<float>(),
      dataOf<float>(op.residualScale), layer.rowScale()};
  Epilogue epilogue = Epilogue::of(op);
  Dims sums = layer.sumsShape();
  TensorView residual;
  if (op.residualScale && epilogue.broadcastsWith(sums)) {
    residual =
        scaleResidual(op, *op.residual, *op.residualScale, /*trailing=*/0);
    epilogue.residual = &residual;
    dequantization.residualScale = nullptr;
  }
  runFused(op, epilogue, sums, sums.back(), compute, &dequantization);
}

/// Keeps a layer's packed weights and, after them, what its sums start from.
/// Both are made once if the weights and the zero points are constant.
template <class Layer>
class Quantized final : public Kernel {
public:
  explicit Quantized(const Call &call) {
    Layer layer(call);
    if (call.operands[1].data &&
        (!layer.op.zeroPoint || layer.op.zeroPoint->data))
      weights.packOnce(totalSize(layer), packer(layer));
  }

  bool hasPacked(size_t operand) const override {
    return operand == 1 && weights.isConstant();
  }

  void run(const Call &call) const override {
    Layer layer(call);
    const Word *packed =
        weights.get(*call.context, totalSize(layer), packer(layer));
    runQuantized(
        layer, packed + layer.packedSize(),
        [&](const OutputTile &output) { layer.compute(packed, output); });
  }

private:
  static int64_t offsetCount(const Layer &layer) {
    return roundUp(layer.op.scale.numElements(), kLanes);
  }
  static int64_t totalSize(const Layer &layer) {
    return layer.packedSize() + offsetCount(layer);
  }
  static auto packer(const Layer &layer) {
    return [&](Word *packed) {
      layer.pack(packed);
      auto *offsets = reinterpret_cast<int32_t *>(packed + layer.packedSize());
      std::fill_n(offsets, offsetCount(layer), 0);
      if (layer.op.zeroPoint)
        subtractZeroPoints(layer.op, offsets, IntegerFormat::host().origin);
    };
  }

  PackedWeights weights;
};

/// Products read whole runs of words. So if rows of `width` bytes are not, this
/// copies them further apart. What comes between them must meet weights of
/// zero.
const uint8_t *inWholeWords(KernelContext &context, const TensorView &levels,
                            int64_t width) {
  const auto *from = levels.as<uint8_t>();
  int64_t rows = levels.numElements() / width, run = IntegerFormat::host().run,
          words = roundUp(width, run) / int64_t{sizeof(Word)};
  if (width % run == 0)
    return from;
  Word *to = context.scratch<Word>(rows * words);
  // The last rows may not be read beyond their end.
  int64_t safe = std::max<int64_t>(rows - run, 0);
  context.threads.forRanges(safe, words, [=](int64_t begin, int64_t end) {
    for (int64_t word = 0; word < words; ++word)
      for (int64_t row = begin; row < end; ++row)
        std::memcpy(to + row * words + word,
                    from + row * width + word * sizeof(Word), sizeof(Word));
  });
  for (int64_t row = safe; row < rows; ++row)
    std::memcpy(to + row * words, from + row * width, width);
  return reinterpret_cast<const uint8_t *>(to);
}

/// Each of `count` runs of weights, followed by zeros up to `padded` bytes.
const int8_t *withZeros(KernelContext &context, const TensorView &weights,
                        int64_t count, int64_t padded) {
  int64_t size = weights.numElements() / count;
  if (size == padded)
    return weights.as<int8_t>();
  auto *to = context.scratch<int8_t>(count * padded);
  std::fill_n(to, count * padded, 0);
  for (int64_t run = 0; run < count; ++run)
    std::copy_n(weights.as<int8_t>() + run * size, size, to + run * padded);
  return to;
}

struct QuantizedConv {
  explicit QuantizedConv(const Call &call)
      : op(call), conv(ConvGeometry::of(op)) {
    if (conv.groups == 1)
      conv.inChannels = roundUp(op.filter.shape[1], IntegerFormat::host().run);
  }

  Panels panels() const {
    return {conv.inChannels * conv.h.size * conv.w.size, conv.outChannels,
            DType::U8,
            /*holdsBytes=*/true};
  }
  int64_t packedSize() const {
    return conv.groups == 1 ? panels().packedSize()
                            : IntegerDepthwise::packedSize(conv);
  }
  Dims sumsShape() const { return conv.outputShape(); }
  static const float *rowScale() { return nullptr; }

  void pack(Word *packed) const {
    if (conv.groups == 1)
      packDirectly(
          op.call.context->threads, conv, panels(),
          withZeros(*op.call.context, op.filter, conv.outChannels, panels().k),
          packed);
    else
      IntegerDepthwise::pack(conv, op.filter.as<int8_t>(), packed);
  }
  void compute(const Word *packed, const OutputTile &output) const {
    Source source{op.input, conv.inChannels};
    ConvArguments arguments{
        *op.call.context, conv, {&source, 1}, packed, output};
    if (conv.groups > 1)
      return IntegerDepthwise::run(arguments, op.zeroPoint->as<uint8_t>());
    source.data = inWholeWords(arguments.context, op.input, op.filter.shape[1]);
    convolveDirectly(
        arguments, panels(),
        inWholeWords(arguments.context, *op.zeroPoint, op.filter.shape[1]));
  }

  ops::QuantizedConv2d op;
  ConvGeometry conv;
};

struct QuantizedProduct {
  explicit QuantizedProduct(const Call &call)
      : op(call),
        panels(roundUp<int64_t>(op.y.shape[0],
                                op.zeroPoint ? IntegerFormat::host().run : 1),
               op.y.shape[1], op.x.dtype, /*holdsBytes=*/true) {}

  int64_t packedSize() const { return panels.packedSize(); }
  Dims sumsShape() const {
    Dims shape = op.x.shape;
    shape.back() = panels.n;
    return shape;
  }
  const float *rowScale() const { return dataOf<float>(op.rowScale); }

  void pack(Word *packed) const {
    panels.pack(op.call.context->threads,
                {withZeros(*op.call.context, op.y, 1, panels.k * panels.n),
                 [&](int64_t row) { return row * panels.n; }, 1},
                packed);
  }
  void compute(const Word *packed, const OutputTile &output) const {
    KernelContext &context = *op.call.context;
    Data x = op.zeroPoint ? Data(inWholeWords(context, op.x, op.y.shape[0]))
                          : Data(op.x);
    multiplyDense(context, x.as<Word>(), op.x.numElements() / op.y.shape[0],
                  panels, packed, output);
  }

  ops::QuantizedMatmul op;
  Panels panels;
};

void finishSums(const Call &call, const int32_t *offsets,
                const TensorView &sums) {
  int64_t width = sums.shape.back(), height = ceilDiv<int64_t>(2048, width),
          rows = sums.numElements() / width;
  auto finish = [&](const OutputTile &output) {
    forRows(OpView(call), ceilDiv(rows, height), height * width,
            [&](int64_t block) {
              int64_t top = block * height,
                      count = std::min(height, rows - top);
              for (int64_t row = top; row < top + count; ++row)
                std::transform(offsets, offsets + width,
                               sums.as<int32_t>() + row * width,
                               sums.as<int32_t>() + row * width, std::plus());
              storeResults(sums.as<float>() + top * width,
                           {count, width, width}, output.from(top));
            });
  };
  const auto *words = reinterpret_cast<const Word *>(offsets);
  if (call.schema == &ops::QuantizedConv2d::kSchema)
    runQuantized(QuantizedConv(call), words, finish);
  else
    runQuantized(QuantizedProduct(call), words, finish);
}

const char *checkQuantizedConv(const Call &call) {
  ops::QuantizedConv2d op(call);
  if (op.groups == 1)
    return nullptr;
  if (op.filter.shape[0] != op.groups || op.filter.shape[1] != 1)
    return "it needs one group, or one for each channel";
  // A strip holds all the columns that its windows span.
  constexpr int64_t kWidestStep = 64;
  return std::max(op.strides[1], op.dilations[1]) <= kWidestStep
             ? nullptr
             : "its windows are too far apart";
}

void addQuantized(KernelRegistry &registry) {
  registry.add({&ops::QuantizedConv2d::kSchema, Backend::Simd, kF32,
                createKernel<Quantized<QuantizedConv>>, Layout::NHWC,
                checkQuantizedConv, [](const Call &call, const Cpu &cpu) {
                  return ops::QuantizedConv2d(call).groups == 1
                             ? yieldToMatrixUnit(call, cpu)
                             : nullptr;
                }});
  registry.add({&ops::QuantizedMatmul::kSchema, Backend::Simd, kF32,
                createKernel<Quantized<QuantizedProduct>>, Layout::Any, nullptr,
                yieldToMatrixUnit});
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addQuantizedKernels, addQuantized)
namespace pirc::simd {
HWY_EXPORT(finishSums);
void finishQuantized(const Call &call, const int32_t *offsets,
                     const TensorView &sums) {
  HWY_DYNAMIC_DISPATCH(finishSums)(call, offsets, sums);
}
} // namespace pirc::simd
#endif
