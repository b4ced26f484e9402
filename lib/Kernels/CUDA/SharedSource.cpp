#include "pirc/Kernels/Registration.h"

std::string_view pirc::sharedKernelSource() {
  return
#include "SharedKernelSource.inc"
      ;
}
