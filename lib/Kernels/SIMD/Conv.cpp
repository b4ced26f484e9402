// Picks a convolution's algorithm, and keeps its packed filter.

#include "pirc/Meta/ConvOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Conv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

/// For a constant filter of one group. Winograd's method pays where there are
/// channels enough to outweigh its transforms, and few enough that its larger
/// filter does not have to be fetched from memory for a handful of tiles.
const ConvAlgorithm &cheapestFor(const ConvGeometry &conv) {
  constexpr int64_t kFewChannels = 16, kMostChannelPairs = 256 * 256;
  for (const Window &window : {conv.h, conv.w})
    if (window.stride != 1 || window.dilation != 1 || window.size < 3)
      return kDirectConv;
  if (std::min(conv.inChannels, conv.outChannels) < kFewChannels ||
      conv.inChannels * conv.outChannels > kMostChannelPairs)
    return kDirectConv;
  return conv.h.size == 3 && conv.w.size == 3 ? kWinogradConv
                                              : kBlockedWinogradConv;
}

template <class Op>
const ConvAlgorithm *algorithmFor(const Op &op) {
  if (op.filter.shape.contains(kDynamic))
    return nullptr;
  ConvGeometry conv = ConvGeometry::of(op);
  if constexpr (requires { op.outputSize; }) {
    auto tiles = [](const Window &window) {
      return window.size == window.stride && window.dilation == 1 &&
             window.padBefore == 0 && window.padAfter == 0;
    };
    bool isPlain = op.outputSize.numElements() == 0 &&
                   op.paddingAlgorithm != "SAME" &&
                   std::ranges::all_of(op.outputPadding, std::logical_not());
    return conv.groups == 1 && isPlain && tiles(conv.h) && tiles(conv.w)
               ? &kTilingConvTranspose
               : nullptr;
  }
  if (conv.groups == 1)
    return op.filter.data ? &cheapestFor(conv) : &kDirectConv;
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
    filter.packIfConstant(op.filter, algorithm.packedSize(conv),
                          packer(op, conv));
  }

  bool hasPacked(size_t operand) const override {
    return operand == 1 && filter.isConstant();
  }
  std::string_view variant() const override { return algorithm.name; }

  void run(const Call &call) const override {
    Op op(call);
    ConvGeometry conv = ConvGeometry::of(op);
    const float *packed = filter.get(
        *call.context, op.filter, algorithm.packedSize(conv), packer(op, conv));
    runFused(op, Epilogue::of(op), conv.outputShape(),
             [&](const Epilogue &epilogue, float *out) {
               algorithm.run({*call.context, conv, epilogue,
                              call.operands[0].as<float>(), packed, out});
             });
  }

private:
  auto packer(const Op &op, const ConvGeometry &conv) const {
    return [&](const float *weights, float *packed) {
      algorithm.pack(op.call.context->threads, conv, weights, packed);
    };
  }

  const ConvAlgorithm &algorithm;
  PackedWeights filter;
};

template <class Op>
const char *checkConv(const Call &call) {
  return algorithmFor(Op(call)) ? nullptr
                                : "it has no algorithm for this filter";
}

template <class... Ops>
void addAll(KernelRegistry &registry) {
  (registry.add({&Ops::kSchema,
                 Backend::Simd,
                 {DType::F32},
                 createKernel<Conv<Ops>>,
                 Layout::NHWC,
                 checkConv<Ops>}),
   ...);
}

void addConvs(KernelRegistry &registry) {
  using namespace ops;
  addAll<Conv2d, DepthwiseConv2d, FusedConv2d, Conv2dTranspose,
         FusedConv2dTranspose>(registry);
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
