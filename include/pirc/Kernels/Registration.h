// Kernels are registered by explicit calls: linkers drop archive members that
// only register themselves.

#ifndef PIRC_KERNELS_REGISTRATION_H
#define PIRC_KERNELS_REGISTRATION_H

#include "pirc/Runtime/KernelRegistry.h"

namespace pirc {

/// Plain kernels for every op. They are the reference, and fold constants.
void addPortableKernels(KernelRegistry &registry);
void addOneDnnKernels(KernelRegistry &registry);
void addSimdKernels(KernelRegistry &registry);
/// Comes after `addPortableKernels`, whose signatures the GPU's follow.
void declareCudaKernels(KernelRegistry &registry);

/// All of the above.
const KernelRegistry &builtinKernels();

} // namespace pirc

#endif // PIRC_KERNELS_REGISTRATION_H
