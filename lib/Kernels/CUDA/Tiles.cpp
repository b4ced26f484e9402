// Small layers on the tensor cores, in one launch with any epilogue.

#include "Library.h"

using namespace pirc;
using namespace pirc::cuda;

Window cuda::pointwise(int64_t size) {
  Window window{};
  window.in = window.out = size;
  window.size = window.stride = window.dilation = 1;
  return window;
}

bool cuda::planTiles(RoutinePlan &plan, const Call &call, const Window &h,
                     const Window &w, int64_t images, int64_t depth,
                     int64_t columns, int64_t channels, bool isDepthLast,
                     int64_t lines) {
  // Beyond this, a library's staging in shared memory is worth a second launch.
  // It is an estimate: no GPU has timed it.
  double most = isDepthLast && depth % 8 == 0 ? 1 << 28 : 1 << 26;
  int64_t rows = images * h.out * w.out, terms = depth * h.size * w.size;
  double work = double(rows) * double(columns) * double(terms);
  if (!kHalf.contains(call.keyType()) || work == 0 || work > most ||
      call.operands[0].numElements() > INT32_MAX ||
      std::max({h.extent(), w.extent(), h.stride, w.stride, h.padBefore,
                w.padBefore}) > 1 << 12)
    return false;
  plan.tiles = {h,
                w,
                int(rows),
                int(columns),
                int(depth),
                int(channels),
                int(isDepthLast ? terms : 1),
                int(isDepthLast ? 1 : columns),
                int(lines)};
  plan.variant = "tiles";
  return true;
}

void cuda::runTiles(const OpView &op, const void *input, const void *weights,
                    const Epilogue &epilogue) {
  using body::TiledLayer;
  TiledLayer layer = RoutinePlan::of(op.call).tiles.value_or(TiledLayer());
  visitHalf(op.call.keyType(), [&]<class T>() {
    GpuFinish<T> finish(epilogue);
    body::MultiplyInTiles<T, false, false, decltype(finish.body)> body{
        static_cast<const T *>(input),
        static_cast<const T *>(weights),
        dataOf<T>(epilogue.residual),
        dataOf<float>(epilogue.bias),
        op.call.results[0].as<T>(),
        layer,
        finish.body};
    bool isAligned = layer.depth % 8 == 0;
    std::string type = message(
        "pirc::body::MultiplyInTiles<", typeName<T>(), ", ", int(isAligned),
        ", ", int(isAligned && layer.depthStride == 1), ", ", finish.type, ">");
    int64_t tiles = int64_t{ceilDiv(layer.rows, TiledLayer::kRows)} *
                    ceilDiv(layer.columns, TiledLayer::kColumns);
    streamOf(op)->launch({type, &body, sizeof body, tiles, /*team=*/32});
  });
}
