#include "pirc/Kernels/Registration.h"

using namespace pirc;

KernelRegistry &pirc::builtinKernels() {
  static KernelRegistry registry = [] {
    KernelRegistry kernels;
    addPortableKernels(kernels);
#ifdef PIRC_HAS_ONEDNN
    addOneDnnKernels(kernels);
#endif
    addSimdKernels(kernels);
    addCudaKernels(kernels);
    return kernels;
  }();
  return registry;
}
