#include "pirc/Meta/FourierOps.h"
#include "pirc/Meta/Rules.h"

#include <bit>

using namespace pirc;

/// Checks the axes, and returns the one that is listed last.
static int64_t lastOf(Ints axes, const TensorView &x) {
  require(x.rank() > 0 && !axes.empty() &&
              std::popcount(reducedAxes(axes, x.rank())) == std::ssize(axes) &&
              !permute(x.shape, axes).contains(0),
          "cannot transform the axes ", axes, " of ", x);
  return normalizeAxis(axes.back(), x.rank());
}

void ops::FftC2c::infer() const {
  lastOf(axes, x);
  out = like(x);
}

void ops::FftR2c::infer() const {
  out = {complexType(x.dtype), x.shape};
  if (int64_t &size = out.shape[lastOf(axes, x)]; onesided && size != kDynamic)
    size = size / 2 + 1;
}

void ops::FftC2r::infer() const {
  requireAtLeast(Dims{lastDimSize}, 0, "last_dim_size");
  out = {partType(x.dtype), x.shape};
  int64_t &size = out.shape[lastOf(axes, x)];
  size = lastDimSize ? lastDimSize : size == kDynamic ? size : 2 * (size - 1);
  require(size != 0, "cannot transform ", x, " without a last_dim_size");
}
