#include "pirc/Runtime/Statistics.h"

#include "pirc/Support/Elements.h"
#include "pirc/Support/Random.h"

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

void ChannelCovariance::add(const TensorView &tensor) {
  constexpr int64_t kMostRows = 2048, kLeastRows = 8;
  int64_t channels = tensor.shape.back(),
          count = tensor.shape.dropBack(1).product();
  if (count == 0)
    return;
  const float *data = tensor.as<float>();
  if (tensors++ == 0) {
    origin.assign(data, data + channels);
    products.resize(channels * kBlock);
    sums.resize(channels);
    changes.resize(channels);
  }
  int64_t taken = std::min(count, std::max(kMostRows / tensors, kLeastRows));
  float weight = float(count) / float(taken);
  std::vector<float> centred(channels);
  for (int64_t i = 0; i < taken; ++i) {
    int64_t index =
        (i * count + int64_t(uniformAt(/*seed=*/0, drawn++) * double(count))) /
        taken;
    const float *row = data + index * channels,
                *next = data + (index + 1) % count * channels;
    std::transform(row, row + channels, origin.begin(), centred.begin(),
                   std::minus());
    for (int64_t c = 0; c < channels; ++c) {
      float value = weight * centred[c], *__restrict to = &products[c * kBlock];
      int64_t first = c / kBlock * kBlock;
      sums[c] += value;
      changes[c] += weight * (next[c] - row[c]) * (next[c] - row[c]);
      for (int64_t j = 0, n = std::min(kBlock, channels - first); j < n; ++j)
        to[j] += value * centred[first + j];
    }
  }
  rows += double(count);
}

double ChannelCovariance::smoothness() const {
  double total = 0;
  for (int64_t c = 0; c < std::ssize(sums); ++c)
    if (double share = changes[c] / rows / (2 * between(c, c)); share >= 0)
      total += std::max(1 - share, 0.0);
  return total / double(sums.size());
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
