// Levels are widened to floats, whose sums on the CPU are exact.

#include "pirc/Kernels/Bodies/Binary.h"
#include "pirc/Kernels/Bodies/Conv.h"
#include "pirc/Kernels/Bodies/Linear.h"
#include "pirc/Kernels/Bodies/Math.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/Epilogue.h"
#include "pirc/Meta/IntegerOps.h"
#include "pirc/Meta/Window.h"

using namespace pirc;

static TensorView floatsOf(const OpView &op, const TensorView &tensor) {
  TensorView floats = scratchFor(op, DType::F32, tensor.shape);
  copyElements(op, tensor, floats);
  return floats;
}

/// x = Form(x, list), for a list along the axis that `trailing` others follow.
template <class Form>
static void combineChannels(const OpView &op, const TensorView &x,
                            TensorView list, int64_t trailing) {
  int64_t count = list.numElements();
  list.shape = Dims::filled(trailing + 1, 1);
  list.shape[0] = count;
  mapElements(op, x, Form(), In<float>{x}, In<float>{list});
}

TensorView pirc::scaleResidual(const OpView &op, const TensorView &levels,
                               const TensorView &scale, int64_t trailing) {
  TensorView floats = scratchFor(op, DType::F32, op.call.results[0].shape),
             own = floatsOf(op, levels);
  copyStrided(op, floats.shape, DType::F32,
              Strided::broadcast(own, floats.shape), Strided::of(floats));
  combineChannels<body::Multiply>(op, floats, scale, trailing);
  return floats;
}

/// `sum(input, weights)` gives the sums of those floats.
template <class Op, class Sum>
static void runQuantized(const Op &op, int64_t trailing, Sum sum) {
  TensorView input = floatsOf(op, op.call.operands[0]);
  if (op.zeroPoint)
    combineChannels<body::Subtract>(op, input, floatsOf(op, *op.zeroPoint),
                                    trailing);
  TensorView sums = sum(input.as<float>(),
                        floatsOf(op, op.call.operands[1]).template as<float>());
  combineChannels<body::Multiply>(op, sums, op.scale, trailing);
  Epilogue epilogue = Epilogue::of(op);
  TensorView residual;
  if (op.residualScale) {
    residual = scaleResidual(op, *op.residual, *op.residualScale, trailing);
    epilogue.residual = &residual;
  }
  applyEpilogue(op, epilogue, sums, sums.rank() - 1 - trailing, op.out);
}

static void convolveLevels(const ops::QuantizedConv2d &op) {
  using Body = body::Convolve<float>;
  ConvGeometry conv = ConvGeometry::of(op);
  int64_t depth = conv.inChannels / conv.groups;
  runQuantized(
      op, conv.channelsLast ? 0 : 2,
      [&](const float *input, const float *filter) {
        TensorView sums = scratchFor(op, DType::F32, conv.outputShape());
        forEach(op,
                conv.batch * conv.h.out * ceilDiv(conv.w.out, Body::kRun) *
                    conv.outChannels,
                Body::kRun * (depth + 1) * conv.h.size * conv.w.size,
                Body{input, filter, sums.as<float>(), conv.h, conv.w,
                     conv.inputStrides(), conv.outputStrides(),
                     conv.outChannels, depth, conv.outChannels / conv.groups});
        return sums;
      });
}

static void multiplyLevels(const ops::QuantizedMatmul &op) {
  using Body = body::MultiplyMatrices<float>;
  Dims shape = op.x.shape;
  int64_t k = op.y.shape[0], n = shape.back() = op.y.shape[1],
          rows = shape.product() / n;
  runQuantized(op, 0, [&](const float *x, const float *y) {
    TensorView sums = scratchFor(op, DType::F32, shape);
    forEach(op, rows * ceilDiv(n, Body::kColumns), Body::kColumns * k,
            Body{x, y, sums.as<float>(), Addressing::of({rows}, {k}),
                 Addressing::of({1}, {0}), rows, n, k, /*xStep=*/1, /*yStep=*/n,
                 /*yColumn=*/1});
    if (op.rowScale)
      mapElements(op, sums, body::Multiply(), In<float>{sums},
                  In<float>{*op.rowScale});
    return sums;
  });
}

static void roundToLevels(const ops::RoundToU8 &op) {
  Step step{StepKind::RoundToU8, 0, 0, op.call.constants()};
  applyEpilogue(op, {.steps = {&step, 1}}, op.x, /*channelAxis=*/0, op.out);
}

void pirc::addIntegerKernels(KernelRegistry &registry) {
  addPortable<ops::QuantizedConv2d>(registry, kF32,
                                    PIRC_UNTYPED(convolveLevels));
  addPortable<ops::QuantizedMatmul>(registry, kF32,
                                    PIRC_UNTYPED(multiplyLevels));
  addPortable<ops::RoundToU8>(registry, kF32, PIRC_UNTYPED(roundToLevels));
}
