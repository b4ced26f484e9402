#include "pirc/Meta/Arange.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace pirc;

/// As in Paddle, the bounds are first rounded to the dtype that counts.
template <class T>
static double stepsIn(const ops::Arange &op) {
  auto read = [](const TensorView &bound) { return T(loadFloat(bound)); };
  return std::ceil((read(op.end) - read(op.start)) / read(op.step));
}

static double wholeStepsIn(const ops::Arange &op) {
  __int128 distance = __int128{loadInt(op.end)} - loadInt(op.start),
           step = loadInt(op.step);
  if (step == 0)
    return NAN;
  __int128 count = (distance + step + (step > 0 ? -1 : 1)) / step;
  return double(count);
}

void ops::Arange::infer() const {
  requireElements(&start, 1, "start");
  requireElements(&end, 1, "end");
  requireElements(&step, 1, "step");
  out = {requireDType(dtype, kNumber), {kDynamic}};
  if (!start.data || !end.data || !step.data)
    return;
  DType counter = counterOf(*this);
  double count = counter == DType::F32   ? stepsIn<float>(*this)
                 : counter == DType::F64 ? stepsIn<double>(*this)
                                         : wholeStepsIn(*this);
  require(std::isfinite(count) &&
              std::isfinite(loadFloat(end) - loadFloat(start)),
          "cannot count from ", loadFloat(start), " to ", loadFloat(end),
          " in steps of ", loadFloat(step), " in ", dtype);
  out.shape[0] = convert<int64_t>(std::max(count, 0.0));
}
