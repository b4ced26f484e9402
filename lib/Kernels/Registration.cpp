#include "pirc/Kernels/Registration.h"

using namespace pirc;

const KernelRegistry &pirc::builtinKernels() {
  static const KernelRegistry registry = [] {
    KernelRegistry kernels;
    addPortableKernels(kernels);
    addOneDnnKernels(kernels);
    addSimdKernels(kernels);
    addCudaKernels(kernels);
    return kernels;
  }();
  return registry;
}
