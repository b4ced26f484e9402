// The host device stands in for a GPU, wherever `PIRC_CUDA_BACKEND` names it.
// It runs the text that NVRTC would compile, late, as a stream does, in memory
// that the host cannot touch. Its kernels can touch no other.

#ifndef PIRC_TEST_HOSTDEVICE_MACHINE_H
#define PIRC_TEST_HOSTDEVICE_MACHINE_H

#include "pirc/Runtime/Device.h"

#include <functional>
#include <vector>

namespace pirc::test {

/// Starts as NaN, and is inaccessible outside `withDeviceMemory`.
std::shared_ptr<void> allocateOnDevice(size_t bytes);
void withDeviceMemory(FunctionRef<void()> work);
bool isOnDevice(const void *address, size_t bytes = 1);
/// Aborts unless the address is on the device.
void expectOnDevice(const void *address, size_t bytes = 1,
                    size_t alignment = 1);

using Entry = void(const void *body, int64_t count, gpu::Fault *fault,
                   uint64_t origin);

/// Compiles the instantiations that are new, together. Where there is a CUDA
/// toolkit, NVRTC must accept them too.
void compileKernels(const gpu::Source &source,
                    const std::vector<std::string> &instantiations);
Entry *findKernel(const std::string &instantiation);

/// Runs each GPU thread of a launch, with those of a team as fibers.
void runThreads(Entry *entry, const gpu::Launch &launch, gpu::Fault &fault,
                uint64_t origin);

using Enqueue = std::function<void(std::function<void()>)>;

/// Plain loops, to the descriptions in Device.h.
std::unique_ptr<gpu::Collectives> createCollectives(Enqueue enqueue);
using Loop = std::function<void(std::span<void *const>)>;
Loop loopFor(const gpu::Gemm &problem);
Loop loopFor(const gpu::Convolution &problem);
Loop loopFor(const gpu::Attention &problem);
Loop loopFor(const gpu::AffineGrid &problem);

} // namespace pirc::test

#endif // PIRC_TEST_HOSTDEVICE_MACHINE_H
