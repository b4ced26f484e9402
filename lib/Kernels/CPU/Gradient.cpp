#include "pirc/Kernels/Bodies/Gradient.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/GradientOps.h"
#include "pirc/Meta/Norm.h"

using namespace pirc;
using namespace pirc::ops;

template <class T>
static void reduceGrad(const auto &op) {
  TensorView gradient = op.outGrad;
  gradient.shape = reducedShape(
      op.x.shape, op.reduceAll ? Dims{} : readDims(op.axis, "axis"), true);
  int64_t count = std::is_same_v<decltype(op), const MeanGrad &>
                      ? op.x.numElements() / gradient.numElements()
                      : 1;
  TensorView shares = scratchFor(op, gradient.dtype, gradient.shape),
             typed = scratchFor(op, op.xGrad.dtype, gradient.shape);
  mapElements(op, shares, body::Share{double(count)}, In<T>{gradient});
  copyElements(op, shares, typed);
  copyStrided(op, op.x.shape, typed.dtype,
              Strided::broadcast(typed, op.x.shape), Strided::of(op.xGrad));
}

template <class T>
static void softmaxGrad(const SoftmaxGrad &op) {
  AxisSplit split(op.out.shape, op.axis);
  forEachLine(op, linesOf(split), 4,
              body::SoftmaxGrad<T>{op.out.as<T>(), op.outGrad.as<T>(),
                                   op.xGrad.as<T>(), split});
}

template <class T>
static void argsortGrad(const ArgsortGrad &op) {
  fill(op, op.xGrad, 0);
  forEach(op, op.xGrad.numElements(), kInOrder,
          body::ArgsortGrad<T>{op.indices.as<int64_t>(), op.outGrad.as<T>(),
                               op.xGrad.as<T>(),
                               AxisSplit(op.xGrad.shape, op.axis)});
}

template <class T>
static void affineGridGrad(const AffineGridGrad &op) {
  BaseGrid grid = baseGridOf(op.outputGrad.shape, op.alignCorners);
  int64_t points = grid.sizes.product();
  forEachLine(op, {op.inputGrad.numElements(), points}, 100,
              body::AffineGridGrad<T>{op.outputGrad.as<T>(),
                                      op.inputGrad.as<T>(), grid, points});
}

template <class T, class Op>
static void normGrad(const Op &op, const body::NormTerms<T> &terms) {
  const NormRows &rows = terms.rows;
  if (op.xGrad)
    forEachLine(op, {rows.rows, rows.columns}, 32,
                body::NormInputGrad<T>{terms, dataOf<T>(op.scale),
                                       dataOf<T>(op.xGrad)});
  Reduction users = Reduction::over(
      op.x.shape, rows.perColumn ? (1U << rows.statistics.rank()) - 1 : ~0b10U);
  if (op.scaleGrad || op.biasGrad)
    forEachLine(op, linesOf(users), 32,
                body::NormParameterGrad<T>{terms, users,
                                           dataOf<T>(op.scaleGrad),
                                           viewOf(op.biasGrad)});
}

template <class T>
static void instanceNormGrad(const InstanceNormGrad &op) {
  normGrad<T>(op, {op.x.as<T>(), op.savedMean.as<T>(), op.savedVariance.as<T>(),
                   op.yGrad.as<T>(), NormRows::ofInstance(op.x), 0, true});
}

template <class T>
static void layerNormGrad(const LayerNormGrad &op) {
  normGrad<T>(op,
              {op.x.as<T>(), op.mean.as<T>(), op.variance.as<T>(),
               op.outGrad.as<T>(), NormRows::ofLayer(op.x, op.beginNormAxis),
               op.epsilon, false});
}

template <class T>
static void crossEntropyGrad(const CrossEntropyWithSoftmaxGrad &op) {
  AxisSplit split(op.softmax.shape, op.axis);
  forEachLine(
      op, linesOf(split), 16,
      body::CrossEntropyGrad<T>{op.softmax.as<T>(),
                                op.lossGrad.as<T>(),
                                op.inputGrad.as<T>(),
                                {op.label, op.ignoreIndex, op.softLabel},
                                split,
                                op.useSoftmax});
}

void pirc::addGradientKernels(KernelRegistry &r) {
  addBinary<ReluGrad, body::ReluGrad>(r, Floats());
  addBinary<SigmoidGrad, body::SigmoidGrad>(r, Floats());
  addBinary<TanhGrad, body::TanhGrad>(r, Floats());
  addBinary<SquaredL2NormGrad, body::SquaredL2NormGrad>(r, Floats());
  addPortable<SumGrad>(r, Floats(), PIRC_TYPED(reduceGrad));
  addPortable<MeanGrad>(r, Floats(), PIRC_TYPED(reduceGrad));
  addPortable<SoftmaxGrad>(r, Floats(), PIRC_TYPED(softmaxGrad));
  addPortable<ArgsortGrad>(r, Numbers(), PIRC_TYPED(argsortGrad));
  addPortable<AffineGridGrad>(r, Floats(), PIRC_TYPED(affineGridGrad));
  addPortable<InstanceNormGrad>(r, Floats(), PIRC_TYPED(instanceNormGrad));
  addPortable<LayerNormGrad>(r, Floats(), PIRC_TYPED(layerNormGrad));
  addPortable<CrossEntropyWithSoftmaxGrad>(r, Floats(),
                                           PIRC_TYPED(crossEntropyGrad));
}
