#ifndef PIRC_RUNTIME_CPU_H
#define PIRC_RUNTIME_CPU_H

#include <cstdint>
#include <optional>
#include <string_view>

namespace pirc {

/// Each includes those of its architecture before it, but that AVX-512 need not
/// have AVX2's VNNI. The baseline is SSE2, or NEON.
enum class Isa : uint8_t {
  Baseline,
  NeonDot,
  NeonI8mm,
  NeonBf16,
  Avx2,
  Avx2Vnni,
  Avx512,
  Avx512Vnni,
  Avx512Bf16,
  Amx
};

/// Whether one instruction multiplies and sums four pairs of bytes.
constexpr bool hasVnni(Isa isa) {
  return isa == Isa::Avx2Vnni || isa >= Isa::Avx512Vnni;
}

std::optional<Isa> parseIsa(std::string_view name);
/// The cap that PIRC_MAX_ISA puts on every CPU kernel. Throws an `Error` if it
/// names no instruction set.
Isa maxIsa();

/// What kernels are chosen and blocked for.
struct Cpu {
  /// The one that pirc runs on, under that cap.
  static const Cpu &host();

  Isa isa;
  /// One core's data caches. These are the smallest of current x86 servers.
  int64_t l1Bytes = 32 << 10, l1Ways = 8, l2Bytes = 512 << 10;
};

} // namespace pirc

#endif // PIRC_RUNTIME_CPU_H
