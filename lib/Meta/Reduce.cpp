#include "pirc/Meta/ReduceOps.h"
#include "pirc/Meta/Rules.h"

using namespace pirc;

void ops::Sum::infer() const {
  bool widens = x.dtype == DType::Bool || x.dtype == DType::I32;
  out = {requireDType(orElse(dtype, widens ? DType::I64 : x.dtype), kAnyDType),
         reducedShape(x.shape, readDims(axis, "axis"), keepdim)};
}
