#ifndef PIRC_KERNELS_BODIES_REARRANGE_H
#define PIRC_KERNELS_BODIES_REARRANGE_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
enum class Border : uint8_t { Reflect, Replicate, Wrap };

/// Takes a row of the result to the one of x that is `shifts` before it.
struct ShiftedRows {
  int64_t operator()(int64_t row) const {
    int64_t offset = 0;
    for (int64_t axis = to.size() - 1, stride = width; axis >= 0;
         stride *= from[axis--]) {
      int64_t size = from[axis], at = row % to[axis] - shifts[axis];
      row /= to[axis];
      if (at < 0 || at >= size)
        at = border == Border::Wrap ? (at % size + size) % size
             : border == Border::Replicate
                 ? std::clamp<int64_t>(at, 0, size - 1)
             : at < 0 ? -at
                      : 2 * (size - 1) - at;
      offset += at * stride;
    }
    return offset;
  }
  int64_t runAt(int64_t row) const {
    if (to.size() == 0)
      return 1;
    int64_t last = to.size() - 1, column = row % to[last],
            at = column - shifts[last];
    if (border == Border::Wrap)
      at = (at % from[last] + from[last]) % from[last];
    return at < 0 || at >= from[last]
               ? 1
               : std::min(from[last] - at, to[last] - column);
  }
  Dims from, to, shifts;
  int64_t width;
  Border border;
};

struct TrianglePositions {
  int64_t operator()(int64_t i) const {
    int64_t above = i % columns - i / columns % rows;
    return (isUpper ? above >= diagonal : above <= diagonal) ? i : -1;
  }
  int64_t runAt(int64_t i) const {
    int64_t column = i % columns,
            edge = i / columns % rows + diagonal + !isUpper;
    return (column < edge ? std::min(edge, columns) : columns) - column;
  }
  int64_t rows, columns, diagonal;
  bool isUpper;
};

struct WindowElements {
  int64_t operator()(int64_t index) const {
    int64_t row = index / w.out, tap = row / h.out;
    int64_t y = h.origin(row % h.out) + tap / w.size % h.size * h.dilation,
            x = w.origin(index % w.out) + tap % w.size * w.dilation;
    if (y < 0 || y >= h.in || x < 0 || x >= w.in)
      return -1;
    return (tap / w.size / h.size * h.in + y) * w.in + x;
  }
  int64_t runAt(int64_t index) const {
    int64_t column = index % w.out,
            x = w.origin(column) + index / w.out / h.out % w.size * w.dilation;
    return w.stride > 1 || x < 0 || x >= w.in
               ? 1
               : std::min(w.in - x, w.out - column);
  }
  Window h, w;
};

/// Channels below `earlier` come from the frame before, and the others below
/// `later` from the frame after.
struct ShiftedFrames {
  int64_t operator()(int64_t row) const {
    int64_t at = row * width, channel = at / split.inner % split.size;
    int64_t step = channel < earlier ? -1
                   : channel < later ? 1
                                     : 0,
            frame = at / frameSize % frames + step;
    return frame < 0 || frame >= frames ? -1 : at + step * frameSize;
  }
  AxisSplit split;
  int64_t width, frameSize, frames, earlier, later;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_REARRANGE_H
