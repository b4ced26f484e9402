#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/DecodeOps.h"

using namespace pirc;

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

template <class T>
static void viterbiDecode(const ops::ViterbiDecode &op) {
  const Dims &shape = op.potentials.shape;
  int64_t batch = shape[0], steps = shape[1], tags = shape[2], longest = 0;
  require(steps > 0 || batch == 0, "cannot decode the empty ", op.potentials);
  std::vector<int64_t> lengths(batch);
  if (batch > 0)
    readBytes(op, lengths.data(), op.lengths.data, op.lengths.numBytes());
  for (int64_t length : lengths) {
    require(length >= 0 && length <= steps, "has the length ", length,
            " for sequences of ", steps, " steps");
    longest = std::max(longest, length);
  }
  op.call.context->allocate(op.scores, {batch});
  op.call.context->allocate(op.path, {batch, longest});
  if (batch > 0)
    forEach(op, batch, (longest + 1) * tags * tags,
            body::Viterbi<T>{op.potentials.as<T>(), op.transitionParams.as<T>(),
                             op.lengths.as<int64_t>(), op.scores.as<T>(),
                             scratchFor<T>(op, 2 * batch * tags),
                             op.path.as<int64_t>(),
                             scratchFor<int64_t>(op, batch * longest * tags),
                             steps, tags, longest, op.includeBosEosTag});
}

template <class T>
static void gatherTree(const ops::GatherTree &op) {
  const Dims &shape = op.out.shape;
  int64_t width = shape[1] * shape[2];
  forEach(op, width, 8 * shape[0],
          body::FollowParents<T>{op.ids.as<T>(), op.parents.as<int64_t>(),
                                 op.out.as<T>(), shape[0], width, shape[2]});
}

void pirc::addDecodeKernels(KernelRegistry &r) {
  addPortable<ops::ViterbiDecode>(r, Floats(), PIRC_TYPED(viterbiDecode));
  addPortable<ops::GatherTree>(r, Integers(), PIRC_TYPED(gatherTree));
}
