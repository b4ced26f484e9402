// How users write devices, precisions and shapes. Devices and precisions have
// Paddle's spellings too, in either case.

#ifndef PIRC_SUPPORT_SPELLINGS_H
#define PIRC_SUPPORT_SPELLINGS_H

#include "pirc/Support/Tensor.h"

#include <map>
#include <optional>
#include <string>

namespace pirc {

/// The N of "cuda:N" or "gpu:N", which may be left out for 0; -1 for "cpu".
std::optional<int> parseDevice(std::string_view name);
inline bool namesCpu(std::string_view name) { return parseDevice(name) == -1; }

/// "f16", "fp16", "float16" or "half", and likewise for f32 and bf16.
std::optional<DType> parsePrecision(std::string_view name);

/// Adds "NAME=-1x3x32x-1" to `shapes`, or throws an `Error`.
void addNamedShape(std::string_view text, std::map<std::string, Dims> &shapes);
/// The sizes, with `separator` between them.
std::string joinSizes(const Dims &shape, std::string_view separator);

} // namespace pirc

#endif // PIRC_SUPPORT_SPELLINGS_H
