#ifndef PIRC_KERNELS_BODIES_SORT_H
#define PIRC_KERNELS_BODIES_SORT_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
template <class T>
struct TakeSorted {
  void operator()(int64_t at) const {
    int64_t line = at / (count * split.inner) * split.inner + at % split.inner;
    indices[at] = order[line * split.size + at / split.inner % count];
    out[at] = x[split.start(line) + indices[at] * split.inner];
  }
  const T *x;
  const int64_t *order;
  T *out;
  int64_t *indices;
  AxisSplit split;
  int64_t count;
};

template <class T>
struct Mode {
  struct Run {
    int64_t length, last;
  };

  void operator()(int64_t line, Team team) const {
    const int64_t *own = order + line * split.size;
    const T *elements = x + split.start(line);
    auto valueAt = [&](int64_t i) {
      return widen(elements[own[i] * split.inner]);
    };
    auto longer = [](Run a, Run b) {
      return a.length > b.length || (a.length == b.length && a.last < b.last)
                 ? a
                 : b;
    };
    Run best{0, 0};
    for (int64_t last = team.rank; last < split.size; last += team.size) {
      auto value = valueAt(last);
      if (last + 1 < split.size && valueAt(last + 1) == value)
        continue;
      int64_t first = last;
      for (int64_t low = 0; low < first;)
        if (int64_t middle = (low + first) / 2; valueAt(middle) == value)
          first = middle;
        else
          low = middle + 1;
      best = longer(best, {last - first + 1, last});
    }
    best = team.reduce(best, longer);
    if (team.rank != 0)
      return;
    indices[line] = own[best.last];
    out[line] = elements[own[best.last] * split.inner];
  }
  const T *x;
  const int64_t *order;
  T *out;
  int64_t *indices;
  AxisSplit split;
};

/// Position i is `start` plus `step` times order[i], or times i without an
/// order.
struct Ordered {
  int64_t operator()(int64_t i) const {
    return start + (order ? order[i] : i) * step;
  }
  const int64_t *order;
  int64_t start = 0, step = 1;
};

/// Flags each item, in sorted order, that differs from the one before.
template <class T>
struct FlagNewItems {
  void operator()(int64_t i) const {
    bool differs = i == 0;
    for (int64_t line = 0; !differs && line < split.lines(); ++line) {
      T a = x[split.start(line) + item(i - 1) * split.inner],
        b = x[split.start(line) + item(i) * split.inner];
      differs = a != b && !(mergesNans && std::isnan(a) && std::isnan(b));
    }
    flags[i] = differs;
  }
  const T *x;
  Ordered item;
  Bool8 *flags;
  AxisSplit split;
  bool mergesNans;
};

template <class T>
struct TakeGroups {
  void operator()(int64_t group) const {
    int64_t begin = starts[group],
            end = group + 1 < groups ? starts[group + 1] : split.size;
    for (int64_t line = 0; line < split.lines(); ++line)
      out[split.start(line, groups) + group * split.inner] =
          x[split.start(line) + item(begin) * split.inner];
    if (indices.data)
      store(indices, group, item(begin));
    if (counts.data)
      store(counts, group, end - begin);
    for (int64_t i = begin; inverse.data && i < end; ++i)
      store(inverse, item(i), group);
  }
  const T *x;
  const int64_t *starts;
  Ordered item;
  T *out;
  TensorView indices, inverse, counts;
  AxisSplit split;
  int64_t groups;
};

struct CountValues {
  void operator()(int64_t i) const {
    addAtomically(totals[values[i]], weights.data ? loadFloat(weights, i) : 1);
  }
  const int64_t *values;
  double *totals;
  TensorView weights;
};

template <class T, class Index>
struct SearchRows {
  void operator()(int64_t at) const {
    const T *row = sorted + at / perRow * length;
    T value = values[at];
    int64_t low = std::isnan(value) ? length : 0, high = length;
    while (low < high) {
      int64_t middle = (low + high) / 2;
      if (row[middle] < value || (isRight && row[middle] == value))
        low = middle + 1;
      else
        high = middle;
    }
    out[at] = Index(low);
  }
  const T *sorted, *values;
  Index *out;
  int64_t length, perRow;
  bool isRight;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_SORT_H
