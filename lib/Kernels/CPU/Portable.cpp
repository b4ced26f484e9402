#include "pirc/Kernels/Portable.h"

#include "pirc/Kernels/Registration.h"

void pirc::addPortableKernels(KernelRegistry &registry) {
#define PIRC_FAMILY(family) add##family##Kernels(registry);
#include "pirc/Families.inc"
  addScalarFormKernels(registry);
}
