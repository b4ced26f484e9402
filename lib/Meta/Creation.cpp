#include "pirc/Meta/CreationOps.h"
#include "pirc/Meta/Rules.h"
#include "pirc/Support/Elements.h"

using namespace pirc;

void ops::Arange::infer() const {
  requireElements(&start, 1, "start");
  requireElements(&end, 1, "end");
  requireElements(&step, 1, "step");
  out = {requireDType(dtype, kNumber), {kDynamic}};
  if (!start.data || !end.data || !step.data)
    return;
  double count = (loadFloat(end) - loadFloat(start)) / loadFloat(step);
  require(std::isfinite(count), "cannot count from ", loadFloat(start), " to ",
          loadFloat(end), " in steps of ", loadFloat(step));
  // Paddle divides in f32, where 0.3 / 0.1 is not above 3.
  if (step.dtype == DType::F32)
    count = static_cast<float>(loadFloat(end) - loadFloat(start)) /
            static_cast<float>(loadFloat(step));
  out.shape[0] = convert<int64_t>(std::max(std::ceil(count), 0.0));
}
