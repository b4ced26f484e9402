// A sum of convolutions. The inputs at full size are read as one, in place of
// their concatenation. The others are multiplied at their own size.

#include "pirc/Meta/ConvSum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ConvSum.cpp"
#include <hwy/foreach_target.h>

#include "Conv-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pirc::simd::HWY_NAMESPACE {
namespace {

using Op = ops::FusedConv2dSum;

bool isUpsampled(const Op &op, size_t input) {
  return op.scales[2 * input] * op.scales[2 * input + 1] > 1;
}

/// The filter of one image.
Data filterOf(const Op &op, size_t input, int64_t image) {
  const TensorView &filter = op.filters[input];
  return Data(filter) + (filter.rank() == 5 && filter.shape[0] > 1
                             ? image * filter.shape.dropFront(1).product()
                             : 0);
}

class ConvSum final : public Kernel {
public:
  explicit ConvSum(const Call &call) : filters(Op(call).inputs.size()) {
    Op op(call);
    ConvGeometry conv = geometryOf(op);
    auto isFixed = [&](size_t i) {
      return op.filters[i].data && op.filters[i].rank() == 4;
    };
    std::vector<int64_t> depths;
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      (isUpsampled(op, i) ? upsampled : level).push_back(i);
      hasImageFilters |= op.filters[i].rank() == 5;
      if (!isUpsampled(op, i))
        depths.push_back(op.filters[i].shape.back());
      else if (isFixed(i))
        filters[i].packOnce(panelsOf(op, conv, i).packedSize(),
                            upsampledPacker(op, conv, i, 0));
    }
    if (level.empty())
      return;
    conv = levelGeometry(op, conv);
    bool isConstant = std::ranges::all_of(level, isFixed);
    algorithm =
        &ConvAlgorithm::of(call.algorithm, conv, call.keyType(), depths);
    if (isConstant)
      filters[level.front()].packOnce(
          algorithm->packedSize(conv),
          [&](Word *to) { packLevel(op, conv, 0, to); });
  }

  bool hasPacked(size_t operand) const override {
    if (operand < filters.size() || operand >= 2 * filters.size())
      return false;
    size_t input = operand - filters.size();
    return filters[std::ranges::count(level, input) ? level.front() : input]
        .isConstant();
  }
  std::string_view variant() const override {
    return upsampled.empty() ? algorithm->name : "low-resolution";
  }

  void run(const Call &call) const override {
    Op op(call);
    ConvGeometry conv = geometryOf(op);
    runFused(op, Epilogue::of(op), conv.outputShape(), conv.outChannels,
             [&](const OutputTile &output) {
               ScratchList<TensorView> inputs = broadcastInputs(op, conv);
               int64_t images = conv.batch;
               conv.batch = hasImageFilters ? 1 : images;
               for (int64_t image = 0; image < images; image += conv.batch)
                 runImages(op, conv, inputs, image,
                           output.from(image * conv.h.out * conv.w.out));
             });
  }

private:
  static Panels panelsOf(const Op &op, const ConvGeometry &conv, size_t input) {
    int64_t depth = op.filters[input].shape.back();
    return {depth, conv.h.size * conv.w.size * conv.outChannels,
            productType(op.call.keyType(), depth)};
  }
  ConvGeometry levelGeometry(const Op &op, ConvGeometry conv) const {
    conv.inChannels = 0;
    for (size_t i : level)
      conv.inChannels += op.filters[i].shape.back();
    return conv;
  }

  struct UpsampledPacker {
    void operator()(Word *packed) const {
      panels.pack(threads, {filter, std::identity(), panels.k}, packed);
    }
    ThreadPool &threads;
    Panels panels;
    Data filter;
  };
  static UpsampledPacker upsampledPacker(const Op &op, const ConvGeometry &conv,
                                         size_t input, int64_t image) {
    return {op.call.context->threads, panelsOf(op, conv, input),
            filterOf(op, input, image)};
  }

  /// Joins the filters, in conv2d's order.
  void packLevel(const Op &op, const ConvGeometry &conv, int64_t image,
                 Word *packed) const {
    KernelContext &context = *op.call.context;
    int64_t taps = conv.h.size * conv.w.size, size = conv.inChannels * taps;
    float *joined = context.scratch<float>(conv.outChannels * size),
          *to = joined;
    for (size_t i : level) {
      int64_t depth = op.filters[i].shape.back();
      filterOf(op, i, image).visit([&](const auto *from) {
        for (int64_t tap = 0; tap < taps; ++tap)
          for (int64_t o = 0; o < conv.outChannels; ++o)
            for (int64_t c = 0; c < depth; ++c)
              to[o * size + c * taps + tap] = widen(*from++);
      });
      to += depth * taps;
    }
    algorithm->pack(context.threads, conv, joined, packed);
  }

  /// The inputs, with a copy for the rare one that has to be broadcast.
  static ScratchList<TensorView> broadcastInputs(const Op &op,
                                                 const ConvGeometry &conv) {
    ScratchList<TensorView> inputs(*op.call.context, op.inputs.size());
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      inputs.add(op.inputs[i]);
      Dims shape{conv.batch, conv.h.in / op.scales[2 * i],
                 conv.w.in / op.scales[2 * i + 1], inputs[i].shape.back()};
      if (shape == inputs[i].shape)
        continue;
      inputs[i] = op.call.context->scratchTensor(inputs[i].dtype, shape);
      copyStrided(op, shape, inputs[i].dtype,
                  Strided::broadcast(op.inputs[i], shape),
                  Strided::of(inputs[i]));
    }
    return inputs;
  }

  void runImages(const Op &op, const ConvGeometry &conv,
                 std::span<const TensorView> inputs, int64_t image,
                 OutputTile output) const {
    KernelContext &context = *op.call.context;
    auto sizeOf = [&](size_t i) {
      return inputs[i].shape.dropFront(1).product();
    };
    auto dataOf = [&](size_t i) { return Data(inputs[i]) + image * sizeOf(i); };
    if (!upsampled.empty()) {
      ScratchList<SmallInput> small(context, upsampled.size());
      for (size_t i : upsampled) {
        Panels panels = panelsOf(op, conv, i);
        small.add({wordsOf(context, dataOf(i), conv.batch * sizeOf(i), panels),
                   op.scales[2 * i], op.scales[2 * i + 1], panels,
                   filters[i].get(context, panels.packedSize(),
                                  upsampledPacker(op, conv, i, image))});
      }
      if (level.empty())
        return convolveUpsampled(context, conv, small, output);
      // Their sum becomes the residual of the others.
      Data partial = output.out;
      if (partial.dtype != DType::F32)
        partial = context.scratch<float>(conv.outputShape().product());
      convolveUpsampled(
          context, conv, small,
          {&kNoEpilogue, nullptr, output.residual, partial, output.stride});
      output.residual = partial;
    }
    ScratchList<Source> sources(context, level.size());
    for (size_t i : level)
      sources.add({dataOf(i), inputs[i].shape.back()});
    ConvGeometry own = levelGeometry(op, conv);
    const Word *packed = filters[level.front()].get(
        context, algorithm->packedSize(own),
        [&](Word *to) { packLevel(op, own, image, to); });
    algorithm->apply({context, own, sources, packed, output});
  }

  /// The inputs at full size, and the others.
  std::vector<size_t> level, upsampled;
  /// By input. The first one at full size has the filter of them all.
  std::vector<PackedWeights> filters;
  const ConvAlgorithm *algorithm = nullptr;
  bool hasImageFilters = false;
};

const char *checkConvSum(const Call &call) {
  for (const TensorView &filter : Op(call).filters)
    if (filter.shape.dropFront(filter.rank() - 4).contains(kDynamic))
      return "it needs the sizes of the filters";
  return checkConvAlgorithm(call, geometryOf(Op(call)));
}

/// For the inputs at full size.
Algorithm chooseSumAlgorithm(const Call &call, const Cpu &cpu) {
  Op op(call);
  std::vector<int64_t> depths;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    if (isUpsampled(op, i))
      continue;
    if (!call.isConstant[op.inputs.size() + i] || op.filters[i].rank() != 4)
      return Algorithm::Direct;
    depths.push_back(op.filters[i].shape.back());
  }
  return chooseConvAlgorithm(geometryOf(op), call.keyType(), depths, cpu);
}

void addConvSum(KernelRegistry &registry) {
  registry.add({&Op::kSchema, Backend::Simd, kDTypes, createKernel<ConvSum>,
                Layout::Any, checkConvSum, nullptr, chooseSumAlgorithm});
}

} // namespace
} // namespace pirc::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
PIRC_EXPORT_KERNELS(addConvSumKernels, addConvSum)
#endif
