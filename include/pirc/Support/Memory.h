#ifndef PIRC_SUPPORT_MEMORY_H
#define PIRC_SUPPORT_MEMORY_H

#include <cstddef>
#include <memory>

namespace pirc {

/// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

template <class T>
constexpr T ceilDiv(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T roundUp(T value, std::type_identity_t<T> multiple) {
  return ceilDiv(value, multiple) * multiple;
}

/// Uninitialised memory at `kAlignment`; never null, even for zero bytes.
std::shared_ptr<void> allocateBytes(size_t size);

} // namespace pirc

#endif // PIRC_SUPPORT_MEMORY_H
