// A squeeze drops an axis only in a run where its size is 1. Ranks are fixed
// when a program is compiled, so where a size is unknown the compiler guesses.

#ifndef PIRC_META_SQUEEZE_H
#define PIRC_META_SQUEEZE_H

#include "pirc/Support/Error.h"
#include "pirc/Support/Tensor.h"

#include <map>
#include <vector>

namespace pirc {

/// Has a bit for each axis that a squeeze drops. Where its `axis` operand is
/// unknown only their number matters, and the bits are the lowest ones.
using SqueezeOutcome = int64_t;
/// By site: a squeeze's number among those of its program.
using SqueezeOutcomes = std::map<int64_t, SqueezeOutcome>;

/// All that a run could do, the likeliest first. `stated` is the type that the
/// program gives the result, or has no dtype.
std::vector<SqueezeOutcome>
possibleOutcomes(const Dims &shape, const Dims &axes, const TensorView &stated);
Dims squeezedShape(const Dims &shape, const Dims &axes, SqueezeOutcome outcome);

/// What `guarded_squeeze` throws, before anything has used its result.
struct WrongGuess : Error {
  WrongGuess(const std::string &text, int64_t site, SqueezeOutcome outcome)
      : Error(text), site(site), outcome(outcome) {}

  int64_t site;
  /// What this run does.
  SqueezeOutcome outcome;
};

} // namespace pirc

#endif // PIRC_META_SQUEEZE_H
