#ifndef PIRC_KERNELS_BODIES_DECODE_H
#define PIRC_KERNELS_BODIES_DECODE_H

#include "pirc/Kernels/Body.h"

namespace pirc::body {
/// One item is a sequence. Of equal scores, the lowest tag wins.
template <class T>
struct Viterbi {
  /// The tag from which `to` is best reached; or the best one, if `to` is -1.
  int64_t bestOf(const T *sums, int64_t to, T &score) const {
    int64_t best = 0;
    for (int64_t tag = 0; tag < tags; ++tag) {
      T sum = to < 0 ? sums[tag] : sums[tag] + transitions[tag * tags + to];
      if (tag == 0 || sum > score) {
        score = sum;
        best = tag;
      }
    }
    return best;
  }

  void operator()(int64_t item) const {
    const T *emitted = potentials + item * steps * tags;
    int64_t length = lengths[item];
    T *sums = allSums + item * 2 * tags, *next = sums + tags;
    int64_t *before = allBefore + item * longest * tags;
    for (int64_t tag = 0; tag < tags; ++tag)
      sums[tag] =
          emitted[tag] + (hasEnds ? transitions[(tags - 1) * tags + tag] : 0);
    for (int64_t step = 1; step < length; ++step) {
      countWork(tags * tags);
      for (int64_t tag = 0; tag < tags; ++tag)
        before[step * tags + tag] = bestOf(sums, tag, next[tag]);
      for (int64_t tag = 0; tag < tags; ++tag)
        sums[tag] = next[tag] + emitted[step * tags + tag];
    }
    for (int64_t tag = 0; tag < tags && hasEnds && length > 0; ++tag)
      sums[tag] += transitions[(tags - 2) * tags + tag];
    int64_t tag = bestOf(sums, -1, scores[item]);
    for (int64_t step = longest - 1; step >= 0; --step) {
      paths[item * longest + step] = step < length ? tag : 0;
      if (step > 0 && step < length)
        tag = before[step * tags + tag];
    }
  }

  const T *potentials, *transitions;
  const int64_t *lengths;
  T *scores, *allSums;
  int64_t *paths, *allBefore;
  int64_t steps, tags, longest;
  bool hasEnds;
};

/// One item is a beam at the last step.
template <class T>
struct FollowParents {
  void operator()(int64_t item) const {
    int64_t beam = item % beams, first = item - beam;
    for (int64_t row = (steps - 1) * width; row >= 0; row -= width) {
      out[row + item] = ids[row + first + beam];
      if (row > 0)
        beam = checkIndex(parents[row + first + beam], beams);
    }
  }
  const T *ids;
  const int64_t *parents;
  T *out;
  int64_t steps, width, beams;
};
} // namespace pirc::body

#endif // PIRC_KERNELS_BODIES_DECODE_H
