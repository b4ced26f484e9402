// Runs a convolution's algorithm, and keeps its packed filter.

#include "pirc/Meta/ConvOps.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Conv.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {

const ConvAlgorithm &ConvAlgorithm::of(Algorithm algorithm,
                                       const ConvGeometry &conv, DType dtype,
                                       Ints depths) {
  if (algorithm == Algorithm::Winograd)
    return conv.h.size * conv.w.size == 9 ? kWinogradConv
                                          : kBlockedWinogradConv;
  for (int64_t depth : depths)
    dtype = productType(dtype, depth);
  return dtype == DType::BF16 ? kBf16DirectConv : kDirectConv;
}

void ConvAlgorithm::apply(const ConvArguments &arguments) const {
  const auto &[context, conv, sources, packed, output] = arguments;
  ConvArguments own = arguments;
  if (!readsBf16 && sources.front().data.isBf16()) {
    ScratchList<Source> wide(context, sources.size());
    int64_t pixels = conv.batch * conv.h.in * conv.w.in;
    for (auto [data, channels] : sources)
      wide.add({widened(context, data, pixels * channels), channels});
    own.sources = wide;
  }
  if (writesBf16 || !output.isConverted())
    return run(own);

  int64_t pixels = conv.batch * conv.h.out * conv.w.out,
          channels = conv.outChannels;
  auto *sums = context.scratch<float>(pixels * channels);
  own.output = {&kNoEpilogue, output.bias, {}, sums, channels};
  run(own);
  context.threads.forRanges(pixels, channels, [&](int64_t begin, int64_t end) {
    storeResults(sums + begin * channels, {end - begin, channels, channels},
                 output.from(begin));
  });
}

namespace {

template <class Op>
const ConvAlgorithm *algorithmFor(const Op &op) {
  if (op.filter.shape.contains(kDynamic))
    return nullptr;
  ConvGeometry conv = ConvGeometry::of(op);
  if (conv.groups == 1)
    return &ConvAlgorithm::of(op.call.algorithm, conv, op.input.dtype,
                              {&conv.inChannels, 1});
  if (conv.groups != conv.inChannels)
    return &kGroupedConv;
  return conv.groups == conv.outChannels ? &kDepthwiseConv : &kMultipliedConv;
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
    const Word *packed =
        filter.get(*call.context, algorithm.packedSize(conv), packer(op, conv));
    Source source{op.input, conv.inChannels};
    runFused(op, Epilogue::of(op), conv.outputShape(), conv.outChannels,
             [&](const OutputTile &output) {
               algorithm.apply(
                   {*call.context, conv, {&source, 1}, packed, output});
             });
  }

private:
  auto packer(const Op &op, const ConvGeometry &conv) const {
    return [&](Word *packed) {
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
  return algorithmFor(Op(call))
             ? checkConvAlgorithm(call, ConvGeometry::of(Op(call)))
             : "it has no algorithm for this filter";
}

template <class Op>
const char *yieldDense(const Call &call, const Cpu &cpu) {
  return Op(call).groups == 1 ? yieldToMatrixUnit(call, cpu) : nullptr;
}

template <class Op>
Algorithm chooseAlgorithm(const Call &call, const Cpu &cpu) {
  ConvGeometry conv = ConvGeometry::of(Op(call));
  return call.isConstant[1] ? chooseConvAlgorithm(conv, call.keyType(),
                                                  {&conv.inChannels, 1}, cpu)
                            : Algorithm::Direct;
}

template <class... Ops>
void addAll(KernelRegistry &registry) {
  (registry.add({&Ops::kSchema, Backend::Simd, kDTypes, createKernel<Conv<Ops>>,
                 Layout::NHWC, checkConv<Ops>, yieldDense<Ops>,
                 chooseAlgorithm<Ops>}),
   ...);
}

void addConvs(KernelRegistry &registry) {
  addAll<ops::Conv2d, ops::DepthwiseConv2d, ops::FusedConv2d>(registry);
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addConvKernels, addConvs)
#endif
