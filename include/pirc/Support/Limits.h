// What a program may hold. docs/limits.md lists these.

#ifndef PIRC_SUPPORT_LIMITS_H
#define PIRC_SUPPORT_LIMITS_H

#include <cstddef>
#include <cstdint>

namespace pirc {

/// How deep regions nest, and lists in Paddle's text.
inline constexpr int kMaxNesting = 64;
/// How deep brackets nest in JSON, where a region takes six, and in MLIR text.
inline constexpr int kMaxBrackets = 512;
inline constexpr size_t kMaxOps = 1'000'000;
inline constexpr size_t kMaxOperands = 10'000'000;
/// In all the constants that a file gives as one repeated element.
inline constexpr size_t kMaxSplatBytes = size_t{2} << 30;
/// The product of an empty tensor's other sizes, in a data-dependent op.
inline constexpr int64_t kMaxEmptyExtent = int64_t{1} << 24;

} // namespace pirc

#endif // PIRC_SUPPORT_LIMITS_H
