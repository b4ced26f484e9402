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
/// Comes after `addPortableKernels`, whose kernels it puts on the GPU too.
void addCudaKernels(KernelRegistry &registry);
/// Puts one op's portable kernels on the GPU.
void addGpuTwins(KernelRegistry &registry, const OpSchema &op);

/// The kernel bodies and what they need, as NVRTC compiles them.
const gpu::Source &deviceSource();

/// All of the above. Only `registerExtension` adds to it.
KernelRegistry &builtinKernels();

} // namespace pirc

#endif // PIRC_KERNELS_REGISTRATION_H
