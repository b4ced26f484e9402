#include "pirc/Runtime/Statistics.h"

#include "pirc/Support/Elements.h"

#include <algorithm>
#include <cmath>

using namespace pirc;

void ChannelRanges::add(const TensorView &tensor) {
  int64_t channels = tensor.shape.back(),
          count = tensor.shape.dropBack(1).product();
  lowest.resize(channels);
  highest.resize(channels);
  sums.resize(channels);
  rows += count;
  float *__restrict low = lowest.data(), *__restrict high = highest.data();
  double *__restrict sum = sums.data();
  for (const float *row = tensor.as<float>(); count-- > 0; row += channels)
    for (int64_t c = 0; c < channels; ++c) {
      low[c] = row[c] < low[c] ? row[c] : low[c];
      high[c] = row[c] > high[c] ? row[c] : high[c];
      sum[c] += row[c];
    }
}

bool ChannelRanges::isFinite() const {
  return std::ranges::all_of(sums,
                             [](double sum) { return std::isfinite(sum); });
}

void OutputError::add(const TensorView &got, const TensorView &want) {
  bool isFloat = kFloat.contains(want.dtype), fits = got.shape == want.shape;
  constexpr int64_t kBlock = 1024;
  double a[kBlock] = {}, b[kBlock];
  auto read = [](const TensorView &tensor, int64_t first, int64_t count,
                 double *to) {
    convertElements({tensor.dtype,
                     {count},
                     tensor.as<char>() + first * sizeOf(tensor.dtype)},
                    {DType::F64, {count}, to}, 0, count);
  };
  for (int64_t first = 0, size = want.numElements(); first < size;
       first += kBlock) {
    int64_t count = std::min(kBlock, size - first);
    read(want, first, count, b);
    if (fits)
      read(got, first, count, a);
    for (int64_t i = 0; i < count; ++i) {
      if (!isFloat) {
        errors += fits && a[i] == b[i] ? 0 : 1;
        squares += 1;
      } else if (std::isfinite(b[i])) {
        errors += (a[i] - b[i]) * (a[i] - b[i]);
        squares += b[i] * b[i];
      }
    }
  }
}

double OutputError::relative() const {
  return errors == 0          ? 0
         : std::isnan(errors) ? INFINITY
                              : std::sqrt(errors / squares);
}
