#ifndef PIRC_KERNELS_BODIES_REDUCE_H
#define PIRC_KERNELS_BODIES_REDUCE_H

#include "pirc/Kernels/Bodies/Moments.h"
#include "pirc/Kernels/Body.h"

namespace pirc::body {
// A fold maps each element, combines from `start`, and maps the total.
struct Summing {
  template <class T>
  using Total = Sum<T>;
  template <class S>
  static S start() {
    return 0;
  }
  template <class S>
  S term(S x) const {
    return x;
  }
  template <class S>
  S operator()(S a, S b) const {
    return a + b;
  }
  template <class S>
  S finish(S total, int64_t) const {
    return total;
  }
};
/// An integer result converts each element, not the total.
struct SummingWhole : Summing {
  template <class S>
  S term(S x) const {
    return convert<S>(convert<int64_t>(x));
  }
};
struct SummingWide : Summing {
  template <class T>
  using Total = double;
};
struct Averaging : Summing {
  template <class S>
  double finish(S total, int64_t count) const {
    return double(total) / double(count);
  }
};
struct Squaring : Summing {
  template <class S>
  S term(S x) const {
    return x * x;
  }
};
struct Multiplying : Summing {
  template <class S>
  static S start() {
    return 1;
  }
  template <class S>
  S operator()(S a, S b) const {
    return a * b;
  }
};
template <bool kIsMax>
struct Choosing : Summing {
  template <class S>
  static S start() {
    return kIsMax ? lowestOf<S>() : highestOf<S>();
  }
  template <class S>
  S operator()(S a, S b) const {
    return kIsMax ? Larger()(a, b) : Smaller()(a, b);
  }
};
/// p = 0 counts what is not zero.
struct Norming : Summing {
  template <class S>
  S term(S x) const {
    return p == 0 ? S(x != 0) : p == 2 ? x * x : std::pow(std::abs(x), S(p));
  }
  template <class S>
  S finish(S total, int64_t) const {
    return p == 0 ? total : std::pow(total, S(1 / p));
  }
  double p;
};
template <bool kIsMax>
struct ChoosingMagnitude : Choosing<kIsMax> {
  template <class S>
  S term(S x) const {
    return std::abs(x);
  }
};
/// log(exp(a) + exp(b)), which cannot overflow.
struct SummingExponentials : Choosing<true> {
  template <class S>
  S operator()(S a, S b) const {
    S peak = Larger()(a, b);
    return std::isfinite(peak) ? peak + std::log1p(std::exp(-std::abs(a - b)))
                               : peak;
  }
};
template <bool kIsAny>
struct Testing : Summing {
  template <class S>
  S term(S x) const {
    return (x != 0) == kIsAny;
  }
  template <class S>
  S finish(S total, int64_t) const {
    return (total != 0) == kIsAny;
  }
};

template <class T, class How>
struct Reduce {
  void operator()(int64_t result, Team team) const {
    using S = typename How::template Total<T>;
    S total = How::template start<S>();
    reduction.forElements(x, result, team, [&](int64_t, auto element) {
      total = how(total, how.term(S(element)));
    });
    auto value = how.finish(team.reduce(total, how), length);
    if (team.rank == 0)
      store(out, result,
            std::conditional_t<std::is_integral_v<decltype(value)>, int64_t,
                               double>(value));
  }
  const T *x;
  TensorView out;
  Reduction reduction;
  int64_t length;
  How how;
};

template <class T>
struct Variance {
  void operator()(int64_t result, Team team) const {
    Sum<T> variance = momentsOf(x, reduction, result, team).variance;
    if (team.rank == 0)
      out[result] = T(variance * factor);
  }
  const T *x;
  T *out;
  Reduction reduction;
  double factor;
};

template <class T>
struct FindExtremum {
  struct Best {
    Wide<T> value;
    int64_t position;
  };

  void operator()(int64_t line, Team team) const {
    auto better = [&](Best a, Best b) {
      Best first = a.position < b.position ? a : b,
           second = a.position < b.position ? b : a;
      bool isBeaten =
          std::isnan(second.value) ||
          (isMax ? second.value > first.value : second.value < first.value);
      return isBeaten && !std::isnan(first.value) ? second : first;
    };
    const T *elements = x + split.start(line);
    Best best{widen(elements[0]), 0};
    team.forElements(
        elements, split.size, split.inner,
        [&](int64_t i, Wide<T> value) { best = better(best, {value, i}); });
    best = team.reduce(best, better);
    if (team.rank == 0)
      store(out, line, best.position);
  }
  const T *x;
  TensorView out;
  AxisSplit split;
  bool isMax;
};

template <class T, class How>
struct Scan {
  void operator()(int64_t line) const {
    auto total = How::template start<Sum<T>>();
    for (int64_t i = 0, start = split.start(line); i < split.size; ++i) {
      int64_t at = start + (isReversed ? split.size - 1 - i : i) * split.inner;
      Sum<T> before = total;
      total = How()(total, Sum<T>(x[at]));
      out[at] = T(isExclusive ? before : total);
    }
  }
  const T *x;
  T *out;
  AxisSplit split;
  bool isExclusive, isReversed;
};

/// A NaN wins, and so does the later of two equals.
template <class T>
struct ScanExtremum {
  void operator()(int64_t line) const {
    int64_t start = split.start(line), best = 0;
    for (int64_t i = 0; i < split.size; ++i) {
      int64_t at = start + i * split.inner;
      T held = x[start + best * split.inner];
      if (std::isnan(x[at]) || (isMax ? x[at] >= held : x[at] <= held))
        best = i;
      out[at] = x[start + best * split.inner];
      store(positions, at, best);
    }
  }
  const T *x;
  T *out;
  TensorView positions;
  AxisSplit split;
  bool isMax;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_REDUCE_H
