#include "pirc/Meta/RandomOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void ops::Multinomial::infer() const {
  require(x.rank() == 1 || x.rank() == 2, "needs one or more rows, not ", x);
  int64_t count = readSize(numSamples, "num_samples"), size = x.shape.back();
  require(replacement || size == kDynamic || count <= size, "cannot draw ",
          count, " of ", size, " without replacement");
  out = {DType::I64, x.shape};
  out.shape.back() = count;
}

void ops::TopPSampling::infer() const {
  requireRank(x, 2, "x");
  int64_t batch = x.shape[0], size = x.shape[1];
  require(size != 0, "has no elements to choose from in ", x);
  require(k >= 0 && (size == kDynamic || k <= size), "cannot take k = ", k,
          " of ", size, " elements");
  requireElements(&ps, batch, "ps");
  requireElements(threshold, batch, "threshold");
  requireElements(toppSeed, batch, "topp_seed");
  out = {x.dtype, {batch, 1}};
  ids = {DType::I64, {batch, 1}};
  setOptional(topkScores, {x.dtype, {batch, k}});
  setOptional(topkIds, {DType::I64, {batch, k}});
}
