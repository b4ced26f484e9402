// Elementwise loops as the GPU runs them. The loop is specialised by name: see
// `Map` in lib/Kernels/CUDA/Device/Launchers.cuh.

#include "pirc/Kernels/Bodies/Map.h"
#include "pirc/Kernels/Walk.h"

#include <cstring>

using namespace pirc;

static std::string_view storedName(DType dtype) {
  return visitReal(dtype, []<class T>() { return typeName<T>(); });
}

/// The first tensor is the result.
static void launchLoop(const OpView &op, const Dims &shape,
                       MapFunction function,
                       std::span<const TensorView> tensors,
                       std::span<const Dims> strides) {
  constexpr size_t kMaxFunctionSize = 512, kAccessBytes = 16;
  Walk walk(shape, strides);
  if (walk.size() == 0)
    return;
  int64_t rank = walk.shape.size(), reach = walk.size();
  size_t width = kAccessBytes;
  struct {
    MapLayout layout;
    std::array<char, kMaxFunctionSize> function;
  } body{};
  for (size_t t = 0; t < tensors.size(); ++t) {
    size_t size = sizeOf(tensors[t].dtype);
    body.layout.data[t] = tensors[t].data;
    std::ranges::copy(walk.strides[t], body.layout.strides[t]);
    // The low bits of all that an access to this tensor must divide.
    uint64_t bits = kAccessBytes / size | walk.shape.back() |
                    reinterpret_cast<uintptr_t>(tensors[t].data) / size;
    for (int64_t axis = 0; axis < rank; ++axis) {
      bits |= axis + 1 < rank ? walk.strides[t][axis] : 0;
      reach = std::max(reach, rank * std::abs(walk.strides[t][axis]) *
                                  walk.shape[axis]);
    }
    if (walk.step(t) == 1 || t == 0)
      width = std::min(width, walk.step(t) == 1 ? bits & -bits : 1);
  }
  std::ranges::copy(walk.shape, body.layout.shape);
  require(function.size <= kMaxFunctionSize,
          "has a function that is too large for the GPU");
  std::memcpy(body.function.data(), function.object, function.size);

  std::string type =
      message("pirc::Map<", function.type,
              reach < INT32_MAX ? ", int, " : ", long, ", rank, ", ", width);
  for (size_t t = 0; t < tensors.size(); ++t)
    type += message(", pirc::",
                    walk.step(t) == 1   ? "Dense<"
                    : walk.step(t) == 0 ? "Splat<"
                                        : "Spread<",
                    storedName(tensors[t].dtype), ">");
  streamOf(op)->launch(
      {type + ">", &body,
       sizeof(MapLayout) + roundUp(function.size, alignof(MapLayout)),
       walk.size() / int64_t(width)});
}

void pirc::launchMap(const OpView &op, const TensorView &out,
                     MapFunction function, std::span<const TensorView> inputs) {
  std::vector<TensorView> tensors{out};
  std::vector<Dims> strides{rowMajorStrides(out.shape)};
  for (const TensorView &input : inputs) {
    tensors.push_back(input);
    strides.push_back(broadcastStrides(input.shape, out.shape));
  }
  launchLoop(op, out.shape, function, tensors, strides);
}

/// Integers of that size, which no load or store changes.
static DType wordOf(DType dtype) {
  static constexpr DType kWords[] = {DType::U8, DType::I16, DType::I32,
                                     DType::I64, DType::I64};
  return kWords[std::countr_zero(sizeOf(dtype))];
}

void pirc::launchCopy(const OpView &op, const Dims &shape, DType dtype,
                      const Strided &from, const Strided &to) {
  auto start = [&](const Strided &side) {
    return TensorView{wordOf(dtype),
                      {},
                      static_cast<char *>(side.data) +
                          side.offset * int64_t(sizeOf(dtype))};
  };
  Dims space = shape;
  std::array strides{to.strides, from.strides};
  if (dtype == DType::C128) {
    space.append(2);
    for (Dims &side : strides) {
      for (int64_t &stride : side)
        stride *= 2;
      side.append(1);
    }
  }
  launchLoop(op, space, MapFunction::of(body::Same()),
             std::array{start(to), start(from)}, strides);
}

void pirc::copyElements(const OpView &op, const TensorView &from,
                        const TensorView &to) {
  int64_t count = to.numElements();
  if (from.data == to.data)
    return;
  if (from.dtype == to.dtype)
    return copyStrided(op, {count}, to.dtype, {from.data, {1}}, {to.data, {1}});
  if (streamOf(op))
    return launchMap(op, {to.dtype, {count}, to.data},
                     MapFunction::of(body::Same()),
                     std::array{TensorView{from.dtype, {count}, from.data}});
  forHostRanges(op, count, /*cost=*/2, [&](int64_t begin, int64_t end) {
    convertElements(from, to, begin, end);
  });
}

void pirc::fill(const OpView &op, const TensorView &out,
                const TensorView &value) {
  if (kComplex.contains(out.dtype)) {
    TensorView parts{partType(out.dtype), {out.numElements(), 2}, out.data},
        pair = scratchFor(op, parts.dtype, {2});
    fill(op, pair, 0);
    fill(op, {pair.dtype, {}, pair.data}, value);
    return copyStrided(op, parts.shape, parts.dtype,
                       Strided::broadcast(pair, parts.shape),
                       Strided::of(parts));
  }
  int64_t bits = 0;
  TensorView element{out.dtype, {}, &bits};
  convertElements(value, element, 0, 1);
  if (!streamOf(op))
    return copyStrided(op, out.shape, out.dtype,
                       Strided::broadcast(element, out.shape),
                       Strided::of(out));
  launchMap(op, {wordOf(out.dtype), out.shape, out.data},
            MapFunction::of(body::Constant<int64_t>{bits}), {});
}

void pirc::fill(const OpView &op, const TensorView &out, double value) {
  fill(op, out, {DType::F64, {}, &value});
}
