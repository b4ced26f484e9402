// Copies rows of any dtype from computed positions.

#ifndef PIRC_KERNELS_CPU_ROWS_H
#define PIRC_KERNELS_CPU_ROWS_H

#include "pirc/Kernels/Bodies/Rows.h"
#include "pirc/Kernels/Portable.h"

#include <cstring>

namespace pirc {

/// Fills `out` with rows of `width` elements; row i starts at x[offsetOf(i)],
/// or is zero where that is negative. Offsets are multiples of `width`.
template <class OffsetOf>
void gatherRows(const OpView &op, const TensorView &x, const TensorView &out,
                int64_t width, const OffsetOf &offsetOf) {
  auto size = static_cast<int64_t>(sizeOf(x.dtype));
  int64_t bytes = width * size;
  if (out.numElements() == 0)
    return;
  if (!streamOf(op))
    return forHostRanges(op, out.numElements() / width, 16 + width,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t row = begin; row < end; ++row) {
                             char *target = out.as<char>() + row * bytes;
                             if (int64_t offset = offsetOf(row); offset >= 0)
                               std::memcpy(target, x.as<char>() + offset * size,
                                           bytes);
                             else
                               std::memset(target, 0, bytes);
                           }
                         });
  auto launch = [&]<int kBytes>() {
    using Body = body::GatherWords<body::Word<kBytes>, OffsetOf>;
    Body body{x.as<char>(), out.as<body::Word<kBytes>>(), bytes / kBytes, size,
              offsetOf};
    streamOf(op)->launch({typeName<Body>(), &body, sizeof body,
                          int64_t(out.numBytes()) / kBytes});
  };
  if (bytes % 16 == 0)
    launch.template operator()<16>();
  else if (bytes % 4 == 0)
    launch.template operator()<4>();
  else
    launch.template operator()<1>();
}

} // namespace pirc

#endif // PIRC_KERNELS_CPU_ROWS_H
