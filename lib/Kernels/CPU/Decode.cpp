#include "pirc/Kernels/Bodies/Decode.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/DecodeOps.h"

using namespace pirc;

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
