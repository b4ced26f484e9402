#ifndef PIRC_RUNTIME_ISA_H
#define PIRC_RUNTIME_ISA_H

#include <cstdint>

namespace pirc {

enum class Isa : uint8_t { Baseline, Avx2, Avx512, Unlimited };

/// The cap that PIRC_MAX_ISA puts on every CPU kernel. Throws an `Error` if it
/// names no instruction set.
Isa maxIsa();

} // namespace pirc

#endif // PIRC_RUNTIME_ISA_H
