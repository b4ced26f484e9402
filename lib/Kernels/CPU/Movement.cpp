#include "pirc/Kernels/Bodies/Rows.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/MovementOps.h"
#include "pirc/Meta/Slice.h"

using namespace pirc;

/// Fills a dense result from a strided source.
static void gatherInto(const OpView &op, const TensorView &out,
                       const Strided &from) {
  copyStrided(op, out.shape, out.dtype, from, Strided::of(out));
}

/// Calls `body(part, region)` with where each part lies in the whole, if they
/// follow each other along the axis.
template <class Parts, class Body>
static void forParts(const TensorView &whole, int64_t axis, Parts parts,
                     Body body) {
  axis = normalizeAxis(axis, whole.rank());
  int64_t outer = whole.shape.slice(0, axis).product();
  Strided region{whole.data, {whole.numElements() / outer, 1}};
  for (const TensorView &part : parts) {
    int64_t width = part.numElements() / outer;
    body(TensorView{part.dtype, {outer, width}, part.data}, region);
    region.offset += width;
  }
}

/// In words as wide as every part's rows allow.
template <int kBytes>
static void joinOnGpu(const OpView &op, std::span<const TensorView> parts,
                      const TensorView &out, int64_t rows) {
  using Word = body::Word<kBytes>;
  if constexpr (kBytes > 1)
    if (std::ranges::any_of(parts, [&](const TensorView &part) {
          return part.numBytes() / rows % kBytes != 0;
        }))
      return joinOnGpu<kBytes / 2>(op, parts, out, rows);
  using Body = body::JoinRows<Word>;
  Body body{.stride = int64_t(out.numBytes()) / rows / kBytes,
            .out = out.as<Word>()};
  while (!parts.empty()) {
    body.out += std::exchange(body.width, 0);
    for (int i = 0; i < Body::kMostParts && !parts.empty();
         ++i, parts = parts.subspan(1)) {
      body.parts[i] = parts[0].as<Word>();
      body.width += body.widths[i] =
          int64_t(parts[0].numBytes()) / rows / kBytes;
    }
    streamOf(op)->launch(
        {typeName<Body>(), &body, sizeof body, rows * body.width});
  }
}

template <class Op>
static void join(const Op &op, int64_t axis) {
  if (streamOf(op))
    return joinOnGpu<16>(
        op, op.x, op.out,
        op.out.shape.slice(0, normalizeAxis(axis, op.out.rank())).product());
  forParts(op.out, axis, op.x, [&](const TensorView &part, const Strided &to) {
    // The first part is in place already if the result has grown out of it.
    if (part.data != to.data)
      copyStrided(op, part.shape, part.dtype, Strided::of(part), to);
  });
}

template <class Op>
static void split(const Op &op, int64_t axis) {
  forParts(op.call.operands[0], axis, op.out,
           [&](const TensorView &part, const Strided &from) {
             gatherInto(op, part, from);
           });
}

static void copySlice(const OpView &op, const TensorView &x,
                      const pirc::Slice &slice, const TensorView &out) {
  gatherInto(op, {out.dtype, slice.shape, out.data},
             {x.data, slice.strides, slice.offset});
}

static void setValue(const ops::SetValueWithTensor &op) {
  pirc::Slice slice(op.x.shape, op.axes, op.starts, op.ends, &op.steps,
                    op.decreaseAxes);
  slice.reshape(op.decreaseAxes, op.noneAxes);
  TensorView values = op.values;
  while (values.rank() > slice.shape.size() && values.shape[0] == 1)
    values.shape.erase(0);
  requireBroadcastable(values.shape, slice.shape);
  copyElements(op, op.x, op.out);
  copyStrided(op, slice.shape, op.out.dtype,
              Strided::broadcast(values, slice.shape),
              {op.out.data, slice.strides, slice.offset});
}

/// Copies x into one corner, then repeats what is there, one axis at a time.
static void tile(const ops::Tile &op) {
  Dims filled = op.x.shape;
  while (filled.size() < op.out.rank())
    filled.insert(0, 1);
  Strided corner = Strided::of(op.out);
  copyStrided(op, filled, op.out.dtype, Strided::broadcast(op.x, filled),
              corner);
  for (int64_t axis = filled.size() - 1; axis >= 0; --axis) {
    for (int64_t total = op.out.shape[axis]; filled[axis] < total;) {
      Dims part = filled;
      part[axis] = std::min(filled[axis], total - filled[axis]);
      copyStrided(
          op, part, op.out.dtype, corner,
          {corner.data, corner.strides, filled[axis] * corner.strides[axis]});
      filled[axis] += part[axis];
    }
  }
}

static void broadcastEach(const OpView &op) {
  for (size_t i = 0; const TensorView &out : op.call.results)
    gatherInto(op, out, Strided::broadcast(op.call.operands[i++], out.shape));
}

static void meshgrid(const ops::Meshgrid &op) {
  for (int64_t axis = 0; axis < std::ssize(op.out); ++axis) {
    Dims strides = Dims::filled(std::ssize(op.out), 0);
    strides[axis] = 1;
    gatherInto(op, op.out[axis], {op.inputs[axis].data, strides});
  }
}

static void flip(const ops::Flip &op) {
  unsigned axes = op.axis.empty() ? 0 : reducedAxes(op.axis, op.x.rank());
  Strided from = Strided::of(op.x);
  for (int64_t axis = 0; axis < op.x.rank(); ++axis) {
    if (axes >> axis & 1) {
      from.offset += (op.x.shape[axis] - 1) * from.strides[axis];
      from.strides[axis] *= -1;
    }
  }
  gatherInto(op, op.out, from);
}

static void crop(const ops::Crop &op) {
  Strided from = Strided::of(op.x);
  Dims offsets = readDims(op.offsets, "offsets");
  for (int64_t axis = 0; axis < offsets.size(); ++axis)
    from.offset += offsets[axis] * from.strides[axis];
  gatherInto(op, op.out, from);
}

void pirc::addMovementKernels(KernelRegistry &r) {
  addPortable<ops::Transpose>(r, kAnyDType, [](const auto &op) {
    gatherInto(op, op.out,
               {op.x.data, permute(rowMajorStrides(op.x.shape), op.perm)});
  });
  addPortable<ops::Concat>(r, kAnyDType,
                           [](const auto &op) { join(op, loadInt(op.axis)); });
  addPortable<ops::Stack>(r, kAnyDType,
                          [](const auto &op) { join(op, op.axis); });
  auto cut = [](const auto &op) { split(op, loadInt(op.axis)); };
  addPortable<ops::Split>(r, kAnyDType, cut);
  addPortable<ops::SplitWithNum>(r, kAnyDType, cut);
  auto slices = [](const auto &op) { split(op, op.axis); };
  addPortable<ops::Unbind>(r, kAnyDType, slices);
  addPortable<ops::Unstack>(r, kAnyDType, slices);
  addPortable<ops::Slice>(r, kAnyDType, [](const auto &op) {
    copySlice(
        op, op.input,
        {op.input.shape, op.axes, op.starts, op.ends, nullptr, op.decreaseAxis},
        op.out);
  });
  addPortable<ops::StridedSlice>(r, kAnyDType, [](const auto &op) {
    copySlice(op, op.x, {op.x.shape, op.axes, op.starts, op.ends, &op.strides},
              op.out);
  });
  addPortable<ops::SetValueWithTensor>(r, kAnyDType,
                                       [](const auto &op) { setValue(op); });
  addPortable<ops::Expand>(r, kAnyDType, PIRC_UNTYPED(broadcastEach));
  addPortable<ops::ExpandAs>(r, kAnyDType, PIRC_UNTYPED(broadcastEach));
  addPortable<ops::BroadcastTensors>(r, kAnyDType, PIRC_UNTYPED(broadcastEach));
  addPortable<ops::Meshgrid>(r, kAnyDType, PIRC_UNTYPED(meshgrid));
  addPortable<ops::Tile>(r, kAnyDType, [](const auto &op) { tile(op); });
  addPortable<ops::Flip>(r, kAnyDType, [](const auto &op) { flip(op); });
  addPortable<ops::Crop>(r, kAnyDType, PIRC_UNTYPED(crop));
  addPortable<ops::Assert>(r, kBool, [](const auto &op) {
    require(loadFloat(op.cond) != 0, op.complaint);
    fill(op, op.out, 1);
  });
}
