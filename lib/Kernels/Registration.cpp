#include "pirc/Kernels/Registration.h"

using namespace pirc;

KernelRegistry &pirc::builtinKernels() {
  static KernelRegistry registry = [] {
    KernelRegistry kernels;
    addPortableKernels(kernels);
    addOneDnnKernels(kernels);
    addSimdKernels(kernels);
    addCudaKernels(kernels);
    return kernels;
  }();
  return registry;
}
