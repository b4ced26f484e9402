// The host device stands in for a GPU, wherever `PIRC_CUDA_BACKEND` names it.
// It runs the text that NVRTC would compile, late, as a stream does, in memory
// that the host cannot touch. Its kernels can touch no other.

#ifndef PIRC_TEST_HOSTDEVICE_MACHINE_H
#define PIRC_TEST_HOSTDEVICE_MACHINE_H

#include "pirc/Runtime/Device.h"

#include <fstream>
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

/// With `PIRC_HOST_DEVICE_LOG`, a line for each thing that a stream is asked
/// goes to that file.
template <class... Parts>
void log(const Parts &...parts) {
  if (const char *file = std::getenv("PIRC_HOST_DEVICE_LOG"))
    std::ofstream(file, std::ios::app) << message(parts...) << "\n";
}

/// With `PIRC_HOST_DEVICE_CARDS`, nothing is computed. If it names a folder of
/// descriptions, the real cuDNN plans each problem for each card. With
/// `PIRC_HOST_DEVICE_PTXAS` too, ptxas reports on each kernel. The log has the
/// answers.
bool onlyPlans();
void askCards(const gpu::Convolution &problem);
void askCards(const gpu::Attention &problem);
void askPtxas(const gpu::Source &source,
              const std::vector<std::string> &instantiations);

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
