#include "FilterRounding.h"

#include <array>
#include <cstring>

using namespace pirc;

Tensor pd::roundKeepingSums(const TensorView &filter) {
  // Each weight waits for the one before it, so several channels go at once.
  constexpr int64_t kAtOnce = 8;
  Tensor rounded = Tensor::allocate(DType::BF16, filter.shape);
  int64_t channels = filter.shape[0],
          size = channels ? filter.numElements() / channels : 0;
  for (int64_t first = 0; first < channels; first += kAtOnce) {
    const char *from = filter.as<char>() + first * size * sizeof(float);
    BFloat16 *to = rounded.as<BFloat16>() + first * size;
    int64_t count = std::min(kAtOnce, channels - first);
    std::array<float, kAtOnce> owed{};
    for (int64_t i = 0; i < size; ++i) {
      // What is owed is spread over all the weights that remain, so that it
      // adds little to the error of any one.
      float share = 1 / float(size - i);
      for (int64_t c = 0; c < count; ++c) {
        float weight = 0;
        std::memcpy(&weight, from + (c * size + i) * sizeof(float),
                    sizeof(float));
        BFloat16 low(weight == 0 ? weight : weight + owed[c] * share);
        float error = weight - float(low);
        owed[c] += std::isfinite(error) ? error : 0;
        to[c * size + i] = low;
      }
    }
  }
  return rounded;
}
