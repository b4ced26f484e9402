#ifndef PIRC_KERNELS_BODIES_BOX_H
#define PIRC_KERNELS_BODIES_BOX_H

#include "pirc/Kernels/Bodies/Boxes.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
struct PriorBoxes {
  void operator()(int64_t i) const {
    int64_t row = i / anchors / width, column = i / anchors % width;
    const double *size = sizes + i % anchors * 2;
    auto box =
        Box<T>::around(T((double(column) + offset) * stepX / imageWidth),
                       T((double(row) + offset) * stepY / imageHeight),
                       T(size[0] / imageWidth), T(size[1] / imageHeight));
    (clips ? box.clipped(1, 1) : box).save(out + 4 * i);
  }
  const double *sizes;
  T *out;
  int64_t anchors, width;
  double offset, stepX, stepY, imageWidth, imageHeight;
  bool clips;
};

template <class T>
struct CodeBoxes {
  void operator()(int64_t i) const {
    int64_t row = i / columns, anchor = anchorsAreRows ? row : i % columns;
    const T *variance = variances + anchor * varianceStride;
    auto prior = Box<T>::at(priors + 4 * anchor);
    if (!encodes)
      return prior
          .moved([&](int k) { return targets[4 * i + k] * variance[k]; },
                 offset)
          .save(out + 4 * i);
    auto target = Box<T>::at(targets + 4 * row);
    T w = prior.width(offset), h = prior.height(offset);
    out[4 * i] = ((target.x1 + target.x2 - w) / 2 - prior.x1) / w / variance[0];
    out[4 * i + 1] =
        ((target.y1 + target.y2 - h) / 2 - prior.y1) / h / variance[1];
    out[4 * i + 2] = std::log(std::abs(target.width(offset) / w)) / variance[2];
    out[4 * i + 3] =
        std::log(std::abs(target.height(offset) / h)) / variance[3];
  }
  const T *priors, *variances, *targets;
  T *out;
  int64_t columns, varianceStride;
  T offset;
  bool encodes, anchorsAreRows;
};

template <class T>
struct YoloBoxes {
  void operator()(int64_t i) const {
    int64_t pixels = height * width, anchor = i / pixels % anchors,
            image = i / pixels / anchors, row = i % pixels / width;
    const T *maps = x + image * anchors * (5 + classes + hasIou) * pixels +
                    i % pixels,
            *own = maps + (hasIou * anchors + anchor * (5 + classes)) * pixels;
    auto sigmoid = [](T value) { return 1 / (1 + std::exp(-value)); };
    T confidence = sigmoid(own[4 * pixels]);
    if (hasIou)
      confidence = std::pow(confidence, 1 - iouFactor) *
                   std::pow(sigmoid(maps[anchor * pixels]), iouFactor);
    bool isKept = !(confidence < threshold);
    for (int64_t c = 0; c < classes; ++c)
      scores[i * classes + c] =
          isKept ? confidence * sigmoid(own[(5 + c) * pixels]) : 0;

    T down = T(imageSizes[2 * image]), across = T(imageSizes[2 * image + 1]);
    auto centre = [&](int k) {
      return (sigmoid(own[k * pixels]) - T(0.5)) * scale + T(0.5);
    };
    auto size = [&](int k) {
      return std::exp(own[(2 + k) * pixels]) * T(anchorSizes[2 * anchor + k]) /
             stride;
    };
    auto box =
        Box<T>::around((T(i % width) + centre(0)) * across / T(width),
                       (T(row) + centre(1)) * down / T(height),
                       size(0) * across / T(width), size(1) * down / T(height));
    if (clips)
      box = {std::max(box.x1, T(0)), std::max(box.y1, T(0)),
             std::min(box.x2, across - 1), std::min(box.y2, down - 1)};
    (isKept ? box : Box<T>{}).save(boxes + 4 * i);
  }
  const T *x;
  const int64_t *imageSizes, *anchorSizes;
  T *boxes, *scores;
  int64_t anchors, classes, height, width;
  T threshold, stride, scale, iouFactor;
  bool hasIou, clips;
};

template <class T>
struct PyramidLevels {
  void operator()(int64_t i) const {
    T side = std::sqrt(Box<T>::at(boxes + 4 * i).area(offset));
    levels[i] =
        std::clamp(convert<int64_t>(std::floor(
                       std::log2(side / referSide + T(1e-6)) + T(referLevel))),
                   least, most) -
        least;
  }
  const T *boxes;
  int64_t *levels;
  int64_t least, most, referLevel;
  T referSide, offset;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_BOX_H
