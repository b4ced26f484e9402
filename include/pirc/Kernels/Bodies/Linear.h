#ifndef PIRC_KERNELS_BODIES_LINEAR_H
#define PIRC_KERNELS_BODIES_LINEAR_H

#include "pirc/Kernels/Bodies/Softmax.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// Several columns at once use each cache line of y more than once.
template <class T>
struct MultiplyMatrices {
  static constexpr int64_t kColumns = 16;

  void operator()(int64_t index) const {
    int64_t blocks = ceilDiv(n, kColumns), row = index / blocks,
            first = index % blocks * kColumns;
    int64_t width = n - first < kColumns ? n - first : kColumns;
    const T *left = x + xRows(row),
            *right = y + yBatches(row / m) + first * yColumn;
    Sum<T> sums[kColumns] = {};
    for (int64_t i = 0; i < k; ++i)
      for (int64_t j = 0; j < width; ++j)
        sums[j] += Sum<T>(widen(left[i * xStep])) *
                   widen(right[i * yStep + j * yColumn]);
    for (int64_t j = 0; j < width; ++j)
      out[row * n + first + j] = Wide<T>(sums[j]);
  }

  const T *x, *y;
  Wide<T> *out;
  Addressing xRows, yBatches;
  int64_t m, n, k, xStep, yStep, yColumn;
};
/// One item is a score.
template <class T>
struct ScoreKeys {
  void operator()(int64_t i) const {
    int64_t head = i / keys / queries, row = i / keys % queries;
    const T *query = q + qAt.at(head, row), *key = k + kAt.at(head, i % keys);
    Sum<T> sum = 0;
    for (int64_t d = 0; d < depth; ++d)
      sum += Sum<T>(widen(query[d])) * widen(key[d]);
    sum *= scale;
    if (mask)
      sum += mask[maskAt.at(head, row) + i % keys * maskAt.column];
    scores[i] = Wide<T>(sum);
  }
  const T *q, *k;
  const Wide<T> *mask;
  Wide<T> *scores;
  HeadStrides qAt, kAt, maskAt;
  int64_t queries, keys, depth;
  double scale;
};

template <class T>
struct MixValues {
  void operator()(int64_t row, Team team) const {
    const Wide<T> *own = scores + row * keys;
    const T *values = v + vAt.at(row / queries);
    LogSumExp<Wide<T>> normalizer(own, keys, 1, team);
    for (int64_t d = team.rank; d < depth; d += team.size) {
      Sum<T> sum = 0;
      for (int64_t key = 0; key < keys; ++key)
        sum += std::exp(normalizer.logSoftmaxOf(own[key])) *
               widen(values[key * vAt.row + d]);
      out[outAt.at(row / queries, row % queries) + d] = convert<T>(sum);
    }
  }
  const Wide<T> *scores;
  const T *v;
  T *out;
  HeadStrides vAt, outAt;
  int64_t queries, keys, depth;
};

template <class T>
struct CrossVectors {
  void operator()(int64_t line) const {
    int64_t start = split.start(line);
    auto at = [&](int64_t i) { return start + i % 3 * split.inner; };
    for (int64_t i = 0; i < 3; ++i)
      out[at(i)] = x[at(i + 1)] * y[at(i + 2)] - x[at(i + 2)] * y[at(i + 1)];
  }
  const T *x, *y;
  T *out;
  AxisSplit split;
};

/// Gauss-Jordan elimination of [matrix, identity], with partial pivoting.
template <class T>
struct InvertMatrix {
  /// Brings the best pivot's row to `column`, and divides it by the pivot.
  void raisePivot(double *rows, int64_t column) const {
    double *own = rows + column * 2 * n, *best = own;
    for (double *row = own; row < rows + 2 * n * n; row += 2 * n)
      if (std::abs(row[column]) > std::abs(best[column]))
        best = row;
    double pivot = best[column];
    require(pivot != 0, "cannot invert a singular matrix");
    for (int64_t j = column; j < 2 * n; ++j) {
      double value = best[j];
      best[j] = own[j];
      own[j] = value / pivot;
    }
  }

  void operator()(int64_t matrix) const {
    double *rows = scratch + matrix * 2 * n * n;
    for (int64_t i = 0; i < n; ++i)
      for (int64_t j = 0; j < 2 * n; ++j)
        rows[i * 2 * n + j] =
            j < n ? x[(matrix * n + i) * n + j] : T(j - n == i);
    for (int64_t column = 0; column < n; ++column) {
      countWork(2 * n * n);
      raisePivot(rows, column);
      for (int64_t i = 0; i < n; ++i) {
        double factor = rows[i * 2 * n + column];
        for (int64_t j = column; j < 2 * n && i != column; ++j)
          rows[i * 2 * n + j] -= factor * rows[column * 2 * n + j];
      }
    }
    for (int64_t i = 0; i < n * n; ++i)
      out[matrix * n * n + i] = T(rows[i / n * 2 * n + n + i % n]);
  }
  const T *x;
  T *out;
  double *scratch;
  int64_t n;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_LINEAR_H
