// Convolutions, through cuDNN. Depthwise ones are bound by memory, so they have
// a body of their own that does any epilogue in the same pass.

#include "Library.h"
#include "pirc/Kernels/Bodies/Depthwise.h"
#include "pirc/Meta/ConvOps.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::cuda;

/// Whether as much padding after the image as before it gives the same windows,
/// which is what most of cuDNN's engines need.
static bool padsEvenly(const ConvGeometry &conv) {
  return std::ranges::all_of(
      std::array{conv.h, conv.w}, [&](const Window &window) {
        int64_t room = (conv.transposed ? window.out : window.in) +
                       2 * window.padBefore - window.extent();
        return room >= 0 && room / window.stride + 1 ==
                                (conv.transposed ? window.in : window.out);
      });
}

/// The same convolution, of an input that holds its padding.
static ConvGeometry withPaddedInput(ConvGeometry conv) {
  for (Window *window : {&conv.h, &conv.w})
    window->in += std::exchange(window->padBefore, 0) +
                  std::exchange(window->padAfter, 0);
  return conv;
}

namespace {

template <class Op>
class Conv final : public LayerKernel {
public:
  explicit Conv(const Call &call) : LayerKernel(call, Epilogue::of(Op(call))) {
    ConvGeometry conv = ConvGeometry::of(Op(call));
    const TensorView &filter = call.operands[1];
    isDepthwise = conv.channelsLast && !conv.transposed &&
                  conv.groups == conv.inChannels &&
                  conv.groups == conv.outChannels &&
                  conv.groups * sizeOf(filter.dtype) % 16 == 0;
    // cuDNN has precompiled engines for a residual only together with a bias.
    if (Epilogue epilogue = Epilogue::of(Op(call));
        epilogue.residual && !epilogue.bias && conv.outChannels > 0) {
      Tensor zeros = Tensor::allocate(call.keyType(), {conv.outChannels});
      std::fill_n(zeros.as<char>(), zeros.numBytes(), 0);
      narrowBias = gpu::upload(*call.context->stream, zeros);
    }
    if (!filter.data || filter.numElements() == 0)
      return;
    KernelContext host(call.context->threads);
    Call onHost = call;
    onHost.context = &host;
    packed = gpu::upload(*call.context->stream,
                         reorder(OpView(onHost), conv, filter));
  }

  bool hasPacked(size_t operand) const override {
    return operand == 1 && packed.data;
  }
  std::string_view variant() const override {
    return isDepthwise ? "depthwise" : "";
  }

  std::unique_ptr<KernelPlan> plan(const Call &call) const override {
    auto plan = std::make_unique<RoutinePlan>();
    ConvGeometry conv = ConvGeometry::of(Op(call));
    Epilogue epilogue = Epilogue::of(Op(call));
    bool hasRelu = epilogue.isSequenceOf({StepKind::Relu}),
         broadcasts = epilogue.broadcastsWith(conv.outputShape()),
         canFuse = epilogue.isEmpty() || (!conv.transposed && !broadcasts &&
                                          (hasRelu || epilogue.steps.empty()));
    if (!canFuse && !broadcasts && !isDepthwise && planOwn(*plan, call, conv))
      return plan;
    if (!conv.transposed && !padsEvenly(conv))
      conv = withPaddedInput(conv);
    if (isDepthwise || !padsEvenly(conv) || call.operands[0].numElements() == 0)
      return plan;

    const Dims &filter = call.operands[1].shape;
    gpu::Convolution problem{
        call.keyType(),
        arrayOf({conv.batch, conv.inChannels, conv.h.in, conv.w.in},
                conv.inputStrides()),
        arrayOf(filter, filterStrides(conv, filter)),
        arrayOf({conv.batch, conv.outChannels, conv.h.out, conv.w.out},
                conv.outputStrides()),
        {conv.h.stride, conv.w.stride},
        {conv.h.dilation, conv.w.dilation},
        {conv.h.padBefore, conv.w.padBefore},
        conv.transposed};
    if (conv.transposed)
      std::swap(problem.x, problem.y);

    gpu::Convolution fused = problem;
    fused.hasZ = epilogue.residual;
    fused.hasBias = epilogue.bias || narrowBias.data;
    fused.hasRelu = hasRelu;
    plan->choose(call, problem, fused, canFuse);
    return plan;
  }

  void run(const Call &call) const override {
    Op op(call);
    ConvGeometry conv = ConvGeometry::of(op);
    Epilogue epilogue = Epilogue::of(op);
    TensorView input = call.operands[0],
               filter = packed.data ? TensorView(packed)
                                    : reorder(op, conv, call.operands[1]);

    if (isDepthwise && !epilogue.broadcastsWith(conv.outputShape()) &&
        std::max(input.numElements(), call.results[0].numElements()) <=
            INT32_MAX)
      return visitReal(input.dtype, [&]<class T>() {
        if constexpr (std::is_floating_point_v<Wide<T>>)
          runDepthwise<T>(op, conv, epilogue, filter);
      });

    if (RoutinePlan::of(call).tiles)
      return runTiles(op, input.data, filter.data, epilogue);
    if (!RoutinePlan::of(call).routine) {
      std::vector<TensorView> operands(call.operands.begin(),
                                       call.operands.end());
      operands[1] = scratchFor(op, filter.dtype, filter.shape);
      copyStrided(op, filter.shape, filter.dtype,
                  {filter.data, filterStrides(conv, filter.shape)},
                  Strided::of(operands[1]));
      Call plain = call;
      plain.operands = operands;
      return runPortable(plain);
    }

    if (!padsEvenly(conv)) {
      ConvGeometry padded = withPaddedInput(conv);
      input = scratchFor(op, input.dtype, padded.inputShape());
      Dims strides = padded.inputStrides();
      fill(op, input, 0);
      copyStrided(
          op, conv.inputShape(), input.dtype, Strided::of(call.operands[0]),
          {input.data, rowMajorStrides(input.shape),
           conv.h.padBefore * strides[2] + conv.w.padBefore * strides[3]});
    }
    runLayer(op, input.data, filter.data, epilogue, conv.outputShape(),
             conv.channelsLast ? 3 : 1);
  }

private:
  static bool planOwn(RoutinePlan &plan, const Call &call,
                      const ConvGeometry &conv) {
    const Window &h = conv.h, &w = conv.w;
    if (!conv.channelsLast || conv.groups != 1)
      return false;
    if (!conv.transposed)
      return planTiles(plan, call, h, w, conv.batch, conv.inChannels,
                       conv.outChannels, conv.outChannels,
                       /*isDepthLast=*/true);
    // Where the windows tile the result, each input pixel makes one of them.
    return std::ranges::all_of(std::array{h, w},
                               [](const Window &window) {
                                 return window.extent() == window.size &&
                                        window.stride == window.size &&
                                        window.padBefore == 0 &&
                                        window.out == window.in * window.size;
                               }) &&
           planTiles(plan, call, pointwise(h.in), pointwise(w.in), conv.batch,
                     conv.inChannels, h.size * w.size * conv.outChannels,
                     conv.outChannels, /*isDepthLast=*/false, h.size);
  }

  /// cuDNN wants the filter in the images' layout.
  Dims filterStrides(const ConvGeometry &conv, const Dims &filter) const {
    if (isDepthwise)
      return {1, 1, filter[3] * filter[0], filter[0]};
    return conv.strides(filter[1], filter[2], filter[3]);
  }

  TensorView reorder(const OpView &op, const ConvGeometry &conv,
                     const TensorView &filter) const {
    TensorView ordered = scratchFor(op, filter.dtype, filter.shape);
    copyStrided(op, filter.shape, filter.dtype, Strided::of(filter),
                {ordered.data, filterStrides(conv, filter.shape)});
    return ordered;
  }

  template <class T>
  static void runDepthwise(const OpView &op, const ConvGeometry &conv,
                           const Epilogue &epilogue, const TensorView &filter) {
    GpuFinish<T> finish(epilogue);
    using Body = body::ConvolveDepthwise<T, decltype(finish.body)>;
    using Channels = typename Body::Channels;
    const TensorView &out = op.call.results[0];
    Body body{op.call.operands[0].as<Channels>(),
              filter.as<Channels>(),
              dataOf<Channels>(epilogue.residual),
              dataOf<Wide<T>>(epilogue.bias),
              out.as<Channels>(),
              conv.h,
              conv.w,
              int(conv.groups / Body::kWidth),
              finish.body};
    std::string type = message("pirc::body::ConvolveDepthwise<", typeName<T>(),
                               ", ", finish.type, ">");
    streamOf(op)->launch(
        {type, &body, sizeof body, out.numElements() / Body::kWidth});
  }

  bool isDepthwise;
  Tensor packed;
};

} // namespace

template <class... Ops>
static void addConvs(KernelRegistry &registry) {
  (registry.add(
       {&Ops::kSchema, Backend::Cudnn, kFloat, createKernel<Conv<Ops>>}),
   ...);
}

void cuda::addConvKernels(KernelRegistry &registry) {
  using namespace ops;
  addConvs<Conv2d, DepthwiseConv2d, FusedConv2d, Conv2dTranspose,
           DepthwiseConv2dTranspose, FusedConv2dTranspose>(registry);
}
