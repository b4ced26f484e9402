// Compiles kernels with NVRTC, and keeps them on disk. It needs no GPU.

#ifndef PIRC_LIB_KERNELS_CUDA_BACKEND_COMPILER_H
#define PIRC_LIB_KERNELS_CUDA_BACKEND_COMPILER_H

#include "pirc/Runtime/Device.h"

namespace pirc::cuda {

/// A cubin of `kernels`, which follow the source's preamble, for the compute
/// capability `architecture`, such as 90. Throws an `Error` with the log.
std::string compile(const gpu::Source &source, const std::string &kernels,
                    int architecture);

/// As `compile`, through the cache. A cache that cannot be read or written, or
/// is damaged, costs only time.
std::string compileCached(const gpu::Source &source, const std::string &kernels,
                          int architecture);

} // namespace pirc::cuda

#endif // PIRC_LIB_KERNELS_CUDA_BACKEND_COMPILER_H
