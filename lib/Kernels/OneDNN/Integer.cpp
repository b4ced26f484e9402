// Quantised layers, for the sake of AMX. oneDNN computes only the sums of plain
// levels: its fast kernels take no zero point for each channel.

#include "pirc/Meta/Integer.h"

#include "Primitive.h"
#include "pirc/Kernels/SimdSteps.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::onednn;

static Desc describeDense(DType dtype, const Dims &shape) {
  return describe(dtype, shape, rowMajorStrides(shape));
}

namespace {
template <class Op>
class IntegerPrimitive : public Primitive {
public:
  void run(const Call &call) const final {
    Op op(call);
    TensorView sums = call.context->scratchTensor(DType::I32, sumsShape(op));
    int64_t channels = sums.shape.back();
    auto *own = call.context->scratch<int32_t>(channels);
    std::fill_n(own, channels, 0);
    if (!execute(call, sourceOf(op), nullptr, sums.data))
      std::fill_n(sums.as<int32_t>(), sums.numElements(), 0);
    else if (offsets.empty())
      subtractZeroPoints(op, own);
    else
      std::ranges::copy(offsets, own);
    simd::finishQuantized(call, own, sums);
  }

protected:
  virtual Dims sumsShape(const Op &op) const = 0;
  virtual void *sourceOf(const Op &op) const = 0;

  void packIfConstant(const Op &op) {
    if (const char *reason = checkIsa(op.call, Cpu::host()))
      fail("cannot run here, as ", reason);
    if (!op.zeroPoint->data || !op.call.operands[1].data)
      return;
    offsets.resize(op.scale.numElements());
    subtractZeroPoints(op, offsets.data());
    pack(op.call);
  }

private:
  Epilogue epilogueOf(const Call &) const final { return {}; }

  std::vector<int32_t> offsets;
};

class IntegerMatmul final : public IntegerPrimitive<ops::QuantizedMatmul> {
public:
  explicit IntegerMatmul(const Call &call) {
    packIfConstant(ops::QuantizedMatmul(call));
  }

private:
  Dims sumsShape(const ops::QuantizedMatmul &op) const override {
    Dims shape = op.x.shape;
    shape.back() = op.y.shape[1];
    return shape;
  }
  void *sourceOf(const ops::QuantizedMatmul &op) const override {
    return op.x.data;
  }

  Problem problemOf(const Call &call) const override {
    ops::QuantizedMatmul op(call);
    Dims result{op.x.shape.dropBack(1).product(), op.y.shape[1]};
    return {describeDense(DType::U8, {result[0], op.y.shape[0]}),
            describeDense(DType::I8, op.y.shape),
            {},
            sumsShape(op),
            result,
            rowMajorStrides(result)};
  }
  dnnl::primitive_desc
  create(const Call &, const Problem &problem, const Desc &result,
         const dnnl::primitive_attr &attributes) const override {
    return dnnl::matmul::primitive_desc(engine(), problem.source,
                                        problem.weights, result, attributes,
                                        /*allow_empty=*/true);
  }
};

/// The input is padded first, with its zero points.
class IntegerConv final : public IntegerPrimitive<ops::QuantizedConv2d> {
public:
  explicit IntegerConv(const Call &call) {
    packIfConstant(ops::QuantizedConv2d(call));
  }

private:
  static int64_t paddedSize(const Window &window) {
    return window.padBefore + window.in + window.padAfter;
  }

  Dims sumsShape(const ops::QuantizedConv2d &op) const override {
    return ConvGeometry::of(op).outputShape();
  }
  void *sourceOf(const ops::QuantizedConv2d &op) const override {
    ConvGeometry conv = ConvGeometry::of(op);
    int64_t height = paddedSize(conv.h), width = paddedSize(conv.w),
            channels = conv.inChannels;
    if (height == conv.h.in && width == conv.w.in)
      return op.input.data;
    auto *padded =
        op.call.context
            ->scratchTensor(DType::U8, {conv.batch, height, width, channels})
            .as<uint8_t>();
    op.call.context->threads.forRanges(
        conv.batch * height, width * channels / 16,
        [&](int64_t begin, int64_t end) {
          for (int64_t line = begin; line < end; ++line)
            for (int64_t x = 0, y = line % height - conv.h.padBefore; x < width;
                 ++x) {
              int64_t column = x - conv.w.padBefore;
              bool isInside =
                  y >= 0 && y < conv.h.in && column >= 0 && column < conv.w.in;
              std::copy_n(
                  isInside ? op.input.as<uint8_t>() +
                                 ((line / height * conv.h.in + y) * conv.w.in +
                                  column) *
                                     channels
                           : op.zeroPoint->as<uint8_t>(),
                  channels, padded + (line * width + x) * channels);
            }
        });
    return padded;
  }

  Problem problemOf(const Call &call) const override {
    ops::QuantizedConv2d op(call);
    ConvGeometry conv = ConvGeometry::of(op);
    int64_t height = paddedSize(conv.h), width = paddedSize(conv.w);
    return {describe(DType::U8, {conv.batch, conv.inChannels, height, width},
                     conv.strides(conv.inChannels, height, width)),
            describeDense(DType::I8, op.filter.shape),
            {},
            conv.outputShape(),
            {conv.batch, conv.outChannels, conv.h.out, conv.w.out},
            conv.outputStrides()};
  }
  dnnl::primitive_desc
  create(const Call &call, const Problem &problem, const Desc &result,
         const dnnl::primitive_attr &attributes) const override {
    ConvGeometry conv = ConvGeometry::of(ops::QuantizedConv2d(call));
    return dnnl::convolution_forward::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference,
        dnnl::algorithm::convolution_direct, problem.source, problem.weights,
        result, {conv.h.stride, conv.w.stride},
        {conv.h.dilation - 1, conv.w.dilation - 1}, {0, 0}, {0, 0}, attributes,
        /*allow_empty=*/true);
  }
};
} // namespace

void onednn::addIntegerKernels(KernelRegistry &registry) {
  registry.add({&ops::QuantizedConv2d::kSchema, Backend::OneDnn, kF32,
                createKernel<IntegerConv>, Layout::NHWC,
                [](const Call &call) {
                  return ops::QuantizedConv2d(call).groups == 1
                             ? nullptr
                             : "it needs one group";
                },
                checkIsa});
  registry.add({&ops::QuantizedMatmul::kSchema, Backend::OneDnn, kF32,
                createKernel<IntegerMatmul>, Layout::Any,
                [](const Call &call) {
                  return call.operands[0].dtype == DType::U8
                             ? nullptr
                             : "it multiplies levels";
                },
                checkIsa});
}
