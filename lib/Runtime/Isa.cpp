#include "pirc/Runtime/Isa.h"

#include "pirc/Support/Message.h"

#include <cstdlib>

pirc::Isa pirc::maxIsa() {
  const char *variable = std::getenv("PIRC_MAX_ISA");
  std::string_view name = variable ? variable : "";
  if (name.empty())
    return Isa::Unlimited;
  if (name == "baseline")
    return Isa::Baseline;
  require(name == "avx2" || name == "avx512",
          "PIRC_MAX_ISA is baseline, avx2 or avx512, not '", name, "'");
  return name == "avx2" ? Isa::Avx2 : Isa::Avx512;
}
