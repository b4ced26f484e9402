// The kernels of quantised layers.

#include "pirc/Meta/Integer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Quantized.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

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
    const auto &op = layer.op;
    const Word *packed =
        weights.get(*call.context, totalSize(layer), packer(layer));
    Dequantization dequantization{
        op.zeroPoint ? packed + layer.packedSize() : nullptr,
        op.scale.template as<float>(), dataOf<float>(op.residualScale),
        layer.rowScale()};
    Epilogue epilogue = Epilogue::of(op);
    Dims sums = layer.sumsShape();
    TensorView residual;
    if (op.residualScale && epilogue.broadcastsWith(sums)) {
      residual =
          scaleResidual(op, *op.residual, *op.residualScale, /*trailing=*/0);
      epilogue.residual = &residual;
      dequantization.residualScale = nullptr;
    }
    runFused(
        op, epilogue, sums, sums.back(),
        [&](const OutputTile &output) { layer.compute(packed, output); },
        &dequantization);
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
        subtractZeroPoints(layer.op, offsets);
    };
  }

  PackedWeights weights;
};

struct QuantizedConv {
  explicit QuantizedConv(const Call &call)
      : op(call), conv(ConvGeometry::of(op)) {}

  Panels panels() const {
    return {op.filter.shape.dropFront(1).product(), conv.outChannels, DType::U8,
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
      packDirectly(op.call.context->threads, conv, panels(), op.filter, packed);
    else
      IntegerDepthwise::pack(conv, op.filter.as<int8_t>(), packed);
  }
  void compute(const Word *packed, const OutputTile &output) const {
    Source source{op.input, conv.inChannels};
    ConvArguments arguments{
        *op.call.context, conv, {&source, 1}, packed, output};
    if (conv.groups == 1)
      convolveDirectly(arguments, panels(), op.zeroPoint->as<uint8_t>());
    else
      IntegerDepthwise::run(arguments, op.zeroPoint->as<uint8_t>());
  }

  ops::QuantizedConv2d op;
  ConvGeometry conv;
};

struct QuantizedProduct {
  explicit QuantizedProduct(const Call &call)
      : op(call),
        panels(op.y.shape[0], op.y.shape[1], op.x.dtype, /*holdsBytes=*/true) {}

  int64_t packedSize() const { return panels.packedSize(); }
  Dims sumsShape() const {
    Dims shape = op.x.shape;
    shape.back() = panels.n;
    return shape;
  }
  const float *rowScale() const { return dataOf<float>(op.rowScale); }

  void pack(Word *packed) const {
    panels.pack(op.call.context->threads,
                {op.y, [&](int64_t row) { return row * panels.n; }, 1}, packed);
  }
  void compute(const Word *packed, const OutputTile &output) const {
    multiplyDense(*op.call.context, op.x.as<Word>(),
                  op.x.numElements() / panels.k, panels, packed, output);
  }

  ops::QuantizedMatmul op;
  Panels panels;
};

constexpr const char *kWholeWords = "it needs input channels in fours";

const char *checkQuantizedConv(const Call &call) {
  ops::QuantizedConv2d op(call);
  if (op.groups == 1)
    return op.filter.shape[1] % 4 == 0 ? nullptr : kWholeWords;
  if (op.filter.shape[0] != op.groups || op.filter.shape[1] != 1)
    return "it needs one group, or one for each channel";
  // A strip holds all the columns that its windows span.
  constexpr int64_t kWidestStep = 64;
  return std::max(op.strides[1], op.dilations[1]) <= kWidestStep
             ? nullptr
             : "its windows are too far apart";
}

const char *checkQuantizedProduct(const Call &call) {
  ops::QuantizedMatmul op(call);
  return op.x.dtype == DType::F32 || op.y.shape[0] % 4 == 0 ? nullptr
                                                            : kWholeWords;
}

void addQuantized(KernelRegistry &registry) {
  registry.add({&ops::QuantizedConv2d::kSchema, Backend::Simd, kF32,
                createKernel<Quantized<QuantizedConv>>, Layout::NHWC,
                checkQuantizedConv, yieldToMatrixUnit});
  registry.add({&ops::QuantizedMatmul::kSchema, Backend::Simd, kF32,
                createKernel<Quantized<QuantizedProduct>>, Layout::Any,
                checkQuantizedProduct, yieldToMatrixUnit});
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addQuantizedKernels, addQuantized)
#endif
