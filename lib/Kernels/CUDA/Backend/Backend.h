// The parts of the CUDA backend.

#ifndef PIRC_LIB_KERNELS_CUDA_BACKEND_BACKEND_H
#define PIRC_LIB_KERNELS_CUDA_BACKEND_BACKEND_H

#include "pirc/Runtime/Device.h"

#include <cuda_runtime_api.h>
#include <vector>

namespace pirc::cuda {

/// Also clears the runtime's last error, so that later calls do not report it.
inline void check(cudaError_t status) {
  if (status == cudaSuccess)
    return;
  cudaGetLastError();
  fail(status == cudaErrorMemoryAllocation
           ? "out of memory on the GPU"
           : message("CUDA: ", cudaGetErrorString(status)));
}

/// Makes a handle with `create(&handle, args...)`, which `destroy` later frees.
template <class Object, class Status, class Result, class... Parameters,
          class... Args>
std::shared_ptr<Object> own(void (*verify)(Status), Result (*destroy)(Object *),
                            Status (*create)(Object **, Parameters...),
                            Args... args) {
  Object *object = nullptr;
  verify(create(&object, args...));
  return {object, destroy};
}

/// The most memory that one routine may ask for.
inline constexpr size_t kMaxWorkspace = size_t{256} << 20;

/// Ways to solve a problem, the heuristics' favourite first.
using Candidates = std::vector<std::shared_ptr<gpu::Routine>>;

struct Search {
  size_t most;
  bool allowsTf32;
  /// The compute capability, such as 90.
  int architecture;
};

class Cublas {
public:
  virtual ~Cublas() = default;
  static std::unique_ptr<Cublas> create(cudaStream_t stream, Search search);
  virtual Candidates find(const gpu::Gemm &problem) = 0;
};

class Cudnn {
public:
  virtual ~Cudnn() = default;
  /// Throws if the library, whose version is 91301 for 9.13.1, is too old.
  static void checkVersion(size_t version);
  static std::unique_ptr<Cudnn> create(cudaStream_t stream, Search search);
  /// Needs no GPU, but cuDNN's JSON description of one. Its routines cannot
  /// run.
  static std::unique_ptr<Cudnn> forCard(const std::string &description,
                                        Search search);
  virtual Candidates find(const gpu::Convolution &problem) = 0;
  virtual Candidates find(const gpu::Attention &problem) = 0;
  virtual Candidates find(const gpu::AffineGrid &problem) = 0;
};

std::unique_ptr<gpu::Collectives> createCub(cudaStream_t stream);

/// A model's compiled kernels, which all of its sessions share.
class Kernels {
public:
  virtual ~Kernels() = default;
  /// Starts compiling the one that runs a launch.
  virtual void prepare(const gpu::Launch &launch) = 0;
  virtual cudaKernel_t find(const gpu::Launch &launch) = 0;
};

std::unique_ptr<gpu::Stream> createStream(const gpu::DeviceOptions &options,
                                          int architecture, Kernels &kernels);

/// Makes a device the calling thread's. Returns the context that the thread
/// had, if any.
void *enterDevice(int index);
/// `cudaSetDevice` would make a context for a thread that had none.
void restoreContext(void *context) noexcept;

} // namespace pirc::cuda

#endif // PIRC_LIB_KERNELS_CUDA_BACKEND_BACKEND_H
