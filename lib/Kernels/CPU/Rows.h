// Copies rows of any dtype from computed positions.

#ifndef PIRC_KERNELS_CPU_ROWS_H
#define PIRC_KERNELS_CPU_ROWS_H

#include "pirc/Kernels/Bodies/Rows.h"
#include "pirc/Kernels/Portable.h"

#include <cstring>

namespace pirc {

/// Fills `out` with rows of `width` elements; row i starts at x[offsetOf(i)],
/// or is zero where that is negative. Offsets are multiples of `width`.
/// `offsetOf.runAt(i)`, if it exists, counts the rows from i on that lie end to
/// end in x, or that are all zero.
template <class OffsetOf>
void gatherRows(const OpView &op, const TensorView &x, const TensorView &out,
                int64_t width, const OffsetOf &offsetOf) {
  auto size = static_cast<int64_t>(sizeOf(x.dtype));
  int64_t bytes = width * size;
  if (out.numElements() == 0)
    return;
  if (!streamOf(op))
    return forHostRanges(
        op, out.numElements() / width, 16 + width,
        [&](int64_t begin, int64_t end) {
          // A copy, which the stores cannot change.
          OffsetOf own = offsetOf;
          const char *source = x.as<char>();
          for (char *target = out.as<char>() + begin * bytes; begin < end;) {
            int64_t offset = own(begin), rows = 1;
            if constexpr (requires { own.runAt(begin); })
              rows = std::min(own.runAt(begin), end - begin);
            if (offset < 0)
              std::memset(target, 0, rows * bytes);
            else if (rows * bytes == sizeof(float))
              std::memcpy(target, source + offset * size, sizeof(float));
            else
              std::memcpy(target, source + offset * size, rows * bytes);
            begin += rows;
            target += rows * bytes;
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
