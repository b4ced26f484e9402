#ifndef PIRC_KERNELS_BODIES_ROWS_H
#define PIRC_KERNELS_BODIES_ROWS_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class Word, class OffsetOf>
struct GatherWords {
  void operator()(int64_t i) const {
    int64_t offset = offsetOf(i / rowWords);
    out[i] = offset < 0 ? Word()
                        : reinterpret_cast<const Word *>(
                              x + offset * elementBytes)[i % rowWords];
  }
  const char *x;
  Word *out;
  int64_t rowWords, elementBytes;
  OffsetOf offsetOf;
};

/// The rows at the listed positions of an axis.
struct ListedRows {
  int64_t operator()(int64_t row) const {
    return (row / count * split.size +
            wrapIndex(indices[row % count], split.size)) *
           split.inner;
  }
  const int64_t *indices;
  int64_t count;
  AxisSplit split;
};

template <int kBytes>
struct alignas(kBytes) Word {
  char bytes[kBytes];
};

/// Lays the rows of a few tensors side by side. One item is a word.
template <class W>
struct JoinRows {
  static constexpr int kMostParts = 16;

  void operator()(int64_t item) const {
    int64_t row = item / width, column = item % width, at = column;
    int part = 0;
    for (; at >= widths[part]; ++part)
      at -= widths[part];
    out[row * stride + column] = parts[part][row * widths[part] + at];
  }
  const W *parts[kMostParts];
  int64_t widths[kMostParts], width, stride;
  W *out;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_ROWS_H
