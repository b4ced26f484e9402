#ifndef PIRC_KERNELS_BODIES_SAMPLE_H
#define PIRC_KERNELS_BODIES_SAMPLE_H

#include "pirc/Kernels/Bodies/Boxes.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// The pixels around a point, and their weights. Those outside are left out.
template <class T>
struct Neighbours {
  /// Adds the next axis, from the outermost in.
  void addAxis(T position, int64_t size) {
    Neighbours before = *this;
    count = 0;
    if (!(position > -1 && position < T(size)))
      return;
    T low = std::floor(position);
    for (int step = 0; step < (position == low ? 1 : 2); ++step) {
      int64_t at = int64_t(low) + step;
      for (int i = 0; i < before.count && at >= 0 && at < size; ++i) {
        offsets[count] = before.offsets[i] * size + at;
        weights[count++] =
            before.weights[i] * (step ? position - low : low + 1 - position);
      }
    }
  }

  T blend(const T *plane) const {
    T sum = 0;
    for (int i = 0; i < count; ++i)
      sum += weights[i] * plane[offsets[i]];
    return sum;
  }

  int64_t offsets[8] = {};
  T weights[8] = {1};
  int count = 1;
};

/// One item is a point of a grid.
template <class T>
struct SampleGrid {
  T positionOf(T coordinate, int64_t size) const {
    T last = T(size - 1), span = alignsCorners ? last : T(size),
      start = alignsCorners ? T(0) : T(-0.5);
    T position = (coordinate + 1) * span / 2;
    if (reflects) {
      position = span > 0 ? std::fmod(std::abs(position), 2 * span) : 0;
      position = std::min(position, 2 * span - position);
    }
    position = clamps ? std::min(std::max(position + start, T(0)), last)
                      : position + start;
    return isNearest ? std::rint(position) : position;
  }

  void operator()(int64_t point) const {
    Neighbours<T> around;
    for (int64_t axis = 0; axis < sizes.size(); ++axis)
      around.addAxis(
          positionOf(grid[(point + 1) * sizes.size() - 1 - axis], sizes[axis]),
          sizes[axis]);
    for (int64_t map = point / points * channels, end = map + channels;
         map < end; ++map)
      out[map * points + point % points] = around.blend(x + map * pixels);
  }
  const T *x, *grid;
  T *out;
  Dims sizes;
  int64_t channels, pixels, points;
  bool alignsCorners, reflects, clamps, isNearest;
};

/// One item is a cell of a box. Backwards, `x` is the result: it is added to.
template <class T, bool kIsBackward>
struct AlignBoxes {
  struct Axis {
    T sampleAt(int64_t i) const {
      T at = start + (T(i) + T(0.5)) * length / T(samples);
      return at < -1 || at > T(size)
                 ? T(-1)
                 : std::min(std::max(at, T(0)), T(size - 1));
    }
    T start, length;
    int64_t samples, size;
  };

  Axis axisOf(T from, T to, int64_t cell, int64_t cells, int64_t size) const {
    constexpr int64_t kMostSamples = 1 << 10;
    from = from * scale - shift;
    T length = to * scale - shift - from;
    length = (shift == 0 ? std::max(length, T(1)) : length) / T(cells);
    int64_t count = samples > 0 ? samples : convert<int64_t>(std::ceil(length));
    require(count <= kMostSamples, "has a box whose cells need ", count,
            " samples across");
    return {from + T(cell) * length, length, count, size};
  }

  void operator()(int64_t item) const {
    int64_t cells = rows * columns, index = item / cells;
    auto box = Box<T>::at(boxes + 4 * index);
    Axis down = axisOf(box.y1, box.y2, item % cells / columns, rows, height),
         across = axisOf(box.x1, box.x2, item % columns, columns, width);
    T *sums = out + index * channels * cells + item % cells;
    for (int64_t c = 0; !kIsBackward && c < channels; ++c)
      sums[c * cells] = 0;
    for (int64_t i = 0; i < down.samples; ++i) {
      countWork(8 * across.samples * channels);
      for (int64_t j = 0; j < across.samples; ++j) {
        Neighbours<T> around{.weights = {1 / T(down.samples * across.samples)}};
        around.addAxis(down.sampleAt(i), height);
        around.addAxis(across.sampleAt(j), width);
        for (int64_t c = 0; c < channels; ++c) {
          T *plane = x + (images[index] * channels + c) * height * width;
          if constexpr (kIsBackward)
            for (int k = 0; k < around.count; ++k)
              addAtomically(plane[around.offsets[k]],
                            around.weights[k] * sums[c * cells]);
          else
            sums[c * cells] += around.blend(plane);
        }
      }
    }
  }
  T *x;
  const T *boxes;
  const int64_t *images;
  T *out;
  int64_t channels, height, width, rows, columns, samples;
  T scale, shift;
};

/// One item is a cell of a box, in one channel. An empty cell gives zero.
template <class T>
struct PoolBoxes {
  struct Span {
    int64_t begin, end;
  };

  Span spanOf(T from, T to, int64_t cell, int64_t cells, int64_t size) const {
    T first = std::round(from * scale), last = std::round(to * scale);
    float length = float(std::max(last - first + 1, T(1))) / float(cells);
    auto within = [&](float offset) {
      return std::clamp<int64_t>(convert<int64_t>(first + offset), 0, size);
    };
    return {within(std::floor(float(cell) * length)),
            within(std::ceil(float(cell + 1) * length))};
  }

  void operator()(int64_t item) const {
    int64_t map = item / columns / rows, index = map / channels, best = -1;
    auto box = Box<T>::at(boxes + 4 * index);
    Span down = spanOf(box.y1, box.y2, item / columns % rows, rows, height),
         across = spanOf(box.x1, box.x2, item % columns, columns, width);
    const T *plane =
        x + (images[index] * channels + map % channels) * height * width;
    countWork((down.end - down.begin) * (across.end - across.begin));
    for (int64_t i = down.begin; i < down.end; ++i)
      for (int64_t j = across.begin; j < across.end; ++j)
        if (best < 0 || plane[i * width + j] > plane[best])
          best = i * width + j;
    out[item] = best < 0 ? 0 : plane[best];
    storeOptional(positions, item, best);
  }
  const T *x, *boxes;
  const int64_t *images;
  T *out;
  int64_t *positions;
  int64_t channels, height, width, rows, columns;
  T scale;
};

/// One item is an element of the mask: a tap at a pixel, for a group of
/// channels.
template <class T>
struct UnfoldDeformed {
  void operator()(int64_t item) const {
    int64_t pixels = h.out * w.out, taps = h.size * w.size,
            pixel = item % pixels, tap = item / pixels % taps;
    const T *own = offsets + 2 * (item - pixel) + pixel;
    Neighbours<T> around{.weights = {elementOr(mask, item, 1)}};
    int64_t y = h.origin(pixel / w.out) + tap / w.size * h.dilation,
            x = w.origin(pixel % w.out) + tap % w.size * w.dilation;
    around.addAxis(T(y) + own[0], h.in);
    around.addAxis(T(x) + own[pixels], w.in);
    for (int64_t map = item / pixels / taps * channels, end = map + channels;
         map < end; ++map)
      out[(map * taps + tap) * pixels + pixel] =
          around.blend(images + map * h.in * w.in);
  }
  const T *images, *offsets, *mask;
  T *out;
  Window h, w;
  int64_t channels;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_SAMPLE_H
