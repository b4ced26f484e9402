#include "pirc/Meta/Deformable.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Meta/SampleOps.h"

using namespace pirc;

void ops::GridSample::infer() const {
  require((x.rank() == 4 || x.rank() == 5) && grid.rank() == x.rank(),
          "cannot sample ", x, " on the grid ", grid);
  mergeSizes(grid.shape.back(), x.rank() - 2,
             "has points and images whose axes");
  out = {x.dtype, grid.shape.dropBack(1)};
  out.shape[0] = mergeSizes(x.shape[0], grid.shape[0],
                            "has images and grids whose counts");
  out.shape.insert(1, x.shape[1]);
}

template <class Op>
static TensorView cellsOf(const Op &op) {
  const TensorView &x = op.x, &boxes = op.boxes;
  requireRank(x, 4, "x");
  require(!x.shape.dropFront(2).contains(0), "cannot sample the empty ", x);
  mergeShapes(boxes.shape, {kDynamic, 4}, "needs boxes, but the shapes");
  requireElements(op.boxesNum, x.shape[0], "boxes_num");
  requireAtLeast(Dims{op.pooledHeight, op.pooledWidth}, 1,
                 "pooled_height or pooled_width");
  return {x.dtype,
          {boxes.shape[0], x.shape[1], op.pooledHeight, op.pooledWidth}};
}

void ops::RoiAlign::infer() const { out = cellsOf(*this); }

void ops::RoiAlignGrad::infer() const {
  mergeShapes(cellsOf(*this).shape, outGrad.shape,
              "has a gradient and a result whose shapes");
  xGrad = {outGrad.dtype, x.shape};
}

void ops::RoiPool::infer() const {
  out = cellsOf(*this);
  setOptional(argMax, {DType::I64, out.shape});
}

template <class Op>
static ConvGeometry checkDeformable(const Op &op) {
  ConvGeometry conv = undeformed(op);
  divideSize(conv.inChannels, op.deformableGroups, "channels");
  auto shapeFor = [&](int64_t perTap) {
    return conv.shape(
        Dims{perTap, op.deformableGroups, conv.h.size, conv.w.size}.product(),
        conv.h.out, conv.w.out);
  };
  mergeShapes(op.offset.shape, shapeFor(2),
              "has offsets and taps whose shapes");
  if (op.mask)
    mergeShapes(op.mask->shape, shapeFor(1),
                "has a mask and taps whose shapes");
  return conv;
}

void ops::DeformableConv::infer() const {
  out = {x.dtype, checkDeformable(*this).outputShape()};
}

void ops::DeformableUnfold::infer() const {
  ConvGeometry conv = checkDeformable(*this);
  out = {x.dtype,
         {conv.batch, groups, filter.shape.dropFront(1).product(), conv.h.out,
          conv.w.out}};
}
