#include "Primitive.h"
#include "pirc/Meta/ConvOps.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::onednn;

namespace {
template <class Op>
class Conv final : public Primitive {
public:
  explicit Conv(const Call &call) { pack(call); }

private:
  Epilogue epilogueOf(const Call &call) const override {
    return Epilogue::of(Op(call));
  }

  Problem problemOf(const Call &call) const override {
    ConvGeometry conv = ConvGeometry::of(Op(call));
    DType dtype = call.operands[0].dtype;
    int64_t outs = conv.outChannels / conv.groups,
            ins = conv.inChannels / conv.groups;
    Dims filter{conv.groups, outs, ins, conv.h.size, conv.w.size};
    Dims strides = rowMajorStrides(filter);
    if (conv.transposed) {
      strides[1] = conv.h.size * conv.w.size;
      strides[2] = outs * strides[1];
    }
    int64_t first = conv.groups == 1;
    Epilogue epilogue = epilogueOf(call);
    return {describe(dtype, {conv.batch, conv.inChannels, conv.h.in, conv.w.in},
                     conv.inputStrides()),
            describe(dtype, filter.dropFront(first), strides.dropFront(first)),
            epilogue.bias ? describe(DType::F32, {conv.outChannels}, {1})
                          : Desc(),
            conv.outputShape(),
            {conv.batch, conv.outChannels, conv.h.out, conv.w.out},
            conv.outputStrides(),
            conv.channelsLast ? 3 : 1,
            epilogue};
  }

  dnnl::primitive_desc
  create(const Call &call, const Problem &problem, const Desc &result,
         const dnnl::primitive_attr &attributes) const override {
    ConvGeometry conv = ConvGeometry::of(Op(call));
    dnnl::memory::dims strides, gaps, before, after;
    for (const Window &window : {conv.h, conv.w}) {
      strides.push_back(window.stride);
      gaps.push_back(window.dilation - 1);
      before.push_back(window.padBefore);
      // A transposed convolution's output padding is negative padding.
      after.push_back(conv.transposed ? window.origin(window.in - 1) +
                                            window.extent() - window.out
                                      : window.padAfter);
    }
    constexpr auto kInference = dnnl::prop_kind::forward_inference;
    if (conv.transposed)
      return dnnl::deconvolution_forward::primitive_desc(
          engine(), kInference, dnnl::algorithm::deconvolution_direct,
          problem.source, problem.weights, problem.bias, result, strides, gaps,
          before, after, attributes, /*allow_empty=*/true);
    return dnnl::convolution_forward::primitive_desc(
        engine(), kInference, dnnl::algorithm::convolution_direct,
        problem.source, problem.weights, problem.bias, result, strides, gaps,
        before, after, attributes, /*allow_empty=*/true);
  }
};
} // namespace

template <class Op>
static const char *checkConv(const Call &call) {
  ConvGeometry conv = ConvGeometry::of(Op(call));
  for (const Window &window : {conv.h, conv.w})
    if (window.size != kDynamic &&
        std::max(window.padBefore, window.padAfter) >= window.extent())
      return "its padding is narrower than the filter";
  return checkEpilogue(call);
}

template <class... Ops>
static void addConvs(KernelRegistry &registry) {
  (registry.add({&Ops::kSchema, Backend::OneDnn, kDTypes,
                 createKernel<Conv<Ops>>, Layout::Any, checkConv<Ops>,
                 checkIsa}),
   ...);
}

void onednn::addConvKernels(KernelRegistry &registry) {
  using namespace ops;
  addConvs<Conv2d, DepthwiseConv2d, FusedConv2d, Conv2dTranspose,
           DepthwiseConv2dTranspose, FusedConv2dTranspose>(registry);
}
