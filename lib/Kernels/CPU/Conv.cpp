#include "pirc/Kernels/Bodies/Conv.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ConvSum.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/Window.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void sumConvolutions(const FusedConv2dSum &op) {
  ConvGeometry conv = geometryOf(op);
  TensorView sums = scratchFor(op, kDTypeOf<Wide<T>>, conv.outputShape());
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    const TensorView &input = op.inputs[i], &filter = op.filters[i];
    Dims strides = rowMajorStrides(input.shape);
    for (int64_t axis = 0; axis < 3; ++axis)
      strides[axis] *= input.shape[axis] != 1;
    bool varies = filter.rank() == 5 && filter.shape[0] != 1;
    forEach(op, sums.numElements(), input.shape[3] * conv.h.size * conv.w.size,
            body::ConvolveUpsampled<T>{
                input.as<T>(), filter.as<T>(), sums.as<Wide<T>>(), conv.h,
                conv.w, strides, op.scales[2 * i], op.scales[2 * i + 1],
                conv.outChannels, input.shape[3],
                varies ? filter.shape.dropFront(1).product() : 0, i == 0});
  }
  applyEpilogue(op, Epilogue::of(op), sums, 3, op.out);
}

template <class T>
static void convolve(const OpView &op, const ConvGeometry &conv,
                     const Epilogue &epilogue) {
  using Body = body::Convolve<T>;
  const TensorView &out = op.call.results[0];
  bool isPlain = epilogue.isEmpty() && !kIsHalf<T>;
  TensorView sums =
      isPlain ? out : scratchFor(op, kDTypeOf<Wide<T>>, conv.outputShape());
  int64_t depth = conv.inChannels / conv.groups;
  forEach(op,
          conv.batch * conv.h.out * ceilDiv(conv.w.out, Body::kRun) *
              conv.outChannels,
          Body::kRun * (depth + 1) * conv.h.size * conv.w.size,
          Body{op.call.operands[0].as<T>(), op.call.operands[1].as<T>(),
               sums.as<Wide<T>>(), conv.h, conv.w, conv.inputStrides(),
               conv.outputStrides(), conv.outChannels, depth,
               conv.outChannels / conv.groups, conv.transposed});
  if (!isPlain)
    applyEpilogue(op, epilogue, sums, conv.channelsLast ? 3 : 1, out);
}

template <class... Ops>
static void addConvs(KernelRegistry &registry) {
  (addPortable<Ops>(registry, AllFloats(),
                    []<class T>(const Ops &op) {
                      convolve<T>(op, ConvGeometry::of(op), Epilogue::of(op));
                    }),
   ...);
}

void pirc::addConvKernels(KernelRegistry &registry) {
  addConvs<Conv2d, DepthwiseConv2d, FusedConv2d, Conv2dTranspose,
           DepthwiseConv2dTranspose, FusedConv2dTranspose>(registry);
  addPortable<FusedConv2dSum>(registry, AllFloats(),
                              PIRC_TYPED(sumConvolutions));
}
