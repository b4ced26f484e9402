#ifndef PIRC_SUPPORT_RANDOM_H
#define PIRC_SUPPORT_RANDOM_H

#include <cstdint>

namespace pirc {

/// The `index`th number in [0, 1) of the stream `seed`: SplitMix64. It has no
/// state, so the result does not depend on the number of threads.
constexpr double uniformAt(uint64_t seed, uint64_t index) {
  auto mix = [](uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  };
  uint64_t bits = mix(mix(seed) + (index + 1) * 0x9e3779b97f4a7c15);
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

} // namespace pirc

#endif // PIRC_SUPPORT_RANDOM_H
