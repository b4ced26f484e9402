#include "pirc/Runtime/Cpu.h"

#include "pirc/Support/Message.h"

#include <cstdlib>

using namespace pirc;

std::optional<Isa> pirc::parseIsa(std::string_view name) {
  static constexpr std::array kNames{"baseline", "avx2", "avx512",
                                     "avx512_bf16", "amx"};
  const auto *found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt
                               : std::optional(Isa(found - kNames.begin()));
}

Isa pirc::maxIsa() {
  const char *variable = std::getenv("PIRC_MAX_ISA");
  std::string_view name = variable && *variable ? variable : "amx";
  std::optional<Isa> cap = parseIsa(name);
  require(cap.has_value(), "PIRC_MAX_ISA is baseline, avx2 or avx512, not '",
          name, "'");
  return cap == Isa::Avx512 ? Isa::Avx512Bf16 : *cap;
}

static Isa detectIsa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("amx-bf16"))
    return Isa::Amx;
  if (__builtin_cpu_supports("avx512bw"))
    return __builtin_cpu_supports("avx512bf16") ? Isa::Avx512Bf16 : Isa::Avx512;
  if (__builtin_cpu_supports("avx2"))
    return Isa::Avx2;
#endif
  return Isa::Baseline;
}

const Cpu &Cpu::host() {
  static const Cpu cpu{std::min(detectIsa(), maxIsa())};
  return cpu;
}
