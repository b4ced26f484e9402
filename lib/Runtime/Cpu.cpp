#include "pirc/Runtime/Cpu.h"

#include "pirc/Support/Message.h"
#include "pirc/Support/Platform.h"

#include <cstdlib>

using namespace pirc;

std::optional<Isa> pirc::parseIsa(std::string_view name) {
  static constexpr std::array kNames{
      "baseline",  "neon_dot", "neon_i8mm",   "neon_bf16",   "avx2",
      "avx2_vnni", "avx512",   "avx512_vnni", "avx512_bf16", "amx"};
  const auto *found = std::ranges::find(kNames, name);
  return found == kNames.end() ? std::nullopt
                               : std::optional(Isa(found - kNames.begin()));
}

Isa pirc::maxIsa() {
#ifdef __x86_64__
  constexpr Isa kLeast = Isa::Avx2, kMost = Isa::Amx;
  constexpr const char *kChoices = "avx2, avx2_vnni or avx512";
#else
  constexpr Isa kLeast = Isa::NeonDot, kMost = Isa::NeonBf16;
  constexpr const char *kChoices = "neon_dot, neon_i8mm or neon_bf16";
#endif
  const char *name = std::getenv("PIRC_MAX_ISA");
  std::optional<Isa> cap = name && *name ? parseIsa(name) : kMost;
  require(cap == Isa::Baseline || (cap >= kLeast && cap <= kMost),
          "PIRC_MAX_ISA is baseline, ", kChoices, ", not '", name, "'");
  return cap == Isa::Avx512 ? Isa::Avx512Bf16 : *cap;
}

static Isa detectIsa(Isa cap) {
#ifdef __x86_64__
  bool hasAvx512 = __builtin_cpu_supports("avx512bw");
  for (auto [isa, isPresent] : std::initializer_list<std::pair<Isa, bool>>{
           {Isa::Amx, __builtin_cpu_supports("amx-bf16")},
           {Isa::Avx512Bf16, hasAvx512 && __builtin_cpu_supports("avx512bf16")},
           {Isa::Avx512Vnni, hasAvx512 && __builtin_cpu_supports("avx512vnni")},
           {Isa::Avx512, hasAvx512},
           {Isa::Avx2Vnni, __builtin_cpu_supports("avxvnni")},
           {Isa::Avx2, __builtin_cpu_supports("avx2")}})
    if (isPresent && isa <= cap)
      return isa;
  return Isa::Baseline;
#else
  auto [hasDot, hasI8mm, hasBf16] = platform::armFeatures();
  return std::min(cap, !hasDot    ? Isa::Baseline
                       : !hasI8mm ? Isa::NeonDot
                       : !hasBf16 ? Isa::NeonI8mm
                                  : Isa::NeonBf16);
#endif
}

const Cpu &Cpu::host() {
  static const Cpu cpu{detectIsa(maxIsa())};
  return cpu;
}
