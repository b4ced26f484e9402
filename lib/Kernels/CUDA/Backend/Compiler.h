// Compiles kernels with NVRTC, and keeps them on disk. It needs no GPU.

#ifndef PIRC_LIB_KERNELS_CUDA_BACKEND_COMPILER_H
#define PIRC_LIB_KERNELS_CUDA_BACKEND_COMPILER_H

#include "pirc/Runtime/Device.h"

#include <future>
#include <map>
#include <semaphore>

namespace pirc::cuda {

/// A cubin of `kernels`, which follow the source's preamble, for the compute
/// capability `architecture`, such as 90. Throws an `Error` with the log. If
/// `log` is given, it gets what ptxas says of each kernel.
std::string compile(const gpu::Source &source, const std::string &kernels,
                    int architecture, std::string *log = nullptr);

/// The cache on disk. One that cannot be read or written, or is damaged, costs
/// only time: an entry is then empty.
std::string readCached(const std::string &name);
void writeCached(const std::string &name, const std::string &bytes);

/// As `compile`, through the cache.
std::string compileCached(const gpu::Source &source, const std::string &kernels,
                          int architecture);

/// Compiles kernels side by side, on as many threads as there are cores.
class Compilations {
public:
  Compilations(const gpu::Source &source, int architecture);
  /// Returns at once.
  std::shared_future<std::string> start(const gpu::Launch &launch);

private:
  const gpu::Source &source;
  int architecture;
  std::counting_semaphore<> cores;
  std::mutex mutex;
  /// Last, as destroying them waits for their threads.
  std::map<std::string, std::shared_future<std::string>, std::less<>> cubins;
};

} // namespace pirc::cuda

#endif // PIRC_LIB_KERNELS_CUDA_BACKEND_COMPILER_H
