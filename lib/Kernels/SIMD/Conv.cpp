// Picks a convolution's algorithm, and keeps its packed filter.

#include "pirc/Meta/ConvOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Conv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

const ConvAlgorithm &ConvAlgorithm::choose(const ConvGeometry &conv,
                                           DType dtype, Ints depths,
                                           bool hasConstantFilter) {
  bool isPaired = std::ranges::all_of(
      depths, [&](int64_t depth) { return readsPairs(dtype, depth); });
  // Winograd's method needs f32. Pairs double the direct method's speed, which
  // only the largest filters gain more than.
  constexpr int64_t kManyTaps = 64;
  int64_t taps = conv.h.size * conv.w.size;
  if (hasConstantFilter && conv.suitsWinograd() &&
      (!isPaired || taps > kManyTaps))
    return taps == 9 ? kWinogradConv : kBlockedWinogradConv;
  return isPaired ? kPairedConv : kDirectConv;
}

void ConvAlgorithm::apply(const ConvArguments &arguments) const {
  const auto &[context, conv, sources, packed, target] = arguments;
  ConvArguments own = arguments;
  if (!readsHalves && sources.front().data.isHalf) {
    ScratchList<Source> wide(context, sources.size());
    int64_t pixels = conv.batch * conv.h.in * conv.w.in;
    for (auto [data, channels] : sources)
      wide.add({widened(context, data, pixels * channels), channels});
    own.sources = wide;
  }
  if (writesHalves || !target.hasHalves())
    return run(own);

  int64_t pixels = conv.batch * conv.h.out * conv.w.out,
          channels = conv.outChannels;
  auto *sums = context.scratch<float>(pixels * channels);
  own.target = {&kNoEpilogue, target.bias, {}, sums, channels};
  run(own);
  context.threads.forRanges(pixels, channels, [&](int64_t begin, int64_t end) {
    finish(sums + begin * channels, {end - begin, channels, channels},
           target.from(begin));
  });
}

namespace {

template <class Op>
const ConvAlgorithm *algorithmFor(const Op &op) {
  if (op.filter.shape.contains(kDynamic))
    return nullptr;
  ConvGeometry conv = ConvGeometry::of(op);
  if (conv.groups == 1)
    return &ConvAlgorithm::choose(conv, op.input.dtype, {&conv.inChannels, 1},
                                  op.filter.data);
  return conv.groups == conv.inChannels && conv.groups == conv.outChannels
             ? &kDepthwiseConv
             : nullptr;
}

template <class Op>
class Conv final : public Kernel {
public:
  explicit Conv(const Call &call) : algorithm(*algorithmFor(Op(call))) {
    Op op(call);
    ConvGeometry conv = ConvGeometry::of(op);
    if (op.filter.data)
      filter.packOnce(algorithm.packedSize(conv), packer(op, conv));
  }

  bool hasPacked(size_t operand) const override {
    return operand == 1 && filter.isConstant();
  }
  std::string_view variant() const override { return algorithm.name; }

  void run(const Call &call) const override {
    Op op(call);
    ConvGeometry conv = ConvGeometry::of(op);
    const float *packed =
        filter.get(*call.context, algorithm.packedSize(conv), packer(op, conv));
    Source source{op.input, conv.inChannels};
    runFused(op, Epilogue::of(op), conv.outputShape(), conv.outChannels,
             [&](const Target &target) {
               algorithm.apply(
                   {*call.context, conv, {&source, 1}, packed, target});
             });
  }

private:
  auto packer(const Op &op, const ConvGeometry &conv) const {
    return [&](float *packed) {
      KernelContext &context = *op.call.context;
      algorithm.pack(context.threads, conv,
                     widened(context, op.filter, op.filter.numElements()),
                     packed);
    };
  }

  const ConvAlgorithm &algorithm;
  PackedWeights filter;
};

template <class Op>
const char *checkConv(const Call &call) {
  const ConvAlgorithm *algorithm = algorithmFor(Op(call));
  if (!algorithm)
    return "it has no algorithm for this filter";
  return algorithm == &kDepthwiseConv ? nullptr : yieldToMatrixUnit(call);
}

template <class... Ops>
void addAll(KernelRegistry &registry) {
  (registry.add({&Ops::kSchema, Backend::Simd, kDTypes, createKernel<Conv<Ops>>,
                 Layout::NHWC, checkConv<Ops>}),
   ...);
}

void addConvs(KernelRegistry &registry) {
  addAll<ops::Conv2d, ops::DepthwiseConv2d, ops::FusedConv2d>(registry);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pirc::simd {
HWY_EXPORT(addConvs);
void addConvKernels(KernelRegistry &registry) {
  HWY_DYNAMIC_DISPATCH(addConvs)(registry);
}
} // namespace pirc::simd
#endif
