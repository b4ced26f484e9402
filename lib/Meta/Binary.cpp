#include "pirc/Meta/BinaryOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void ops::AddN::infer() const {
  require(!inputs.empty(), "needs at least one input");
  out = like(inputs.front());
  for (const TensorView &input : inputs)
    out.shape = mergeShapes(out.shape, input.shape, "has inputs whose shapes");
}
