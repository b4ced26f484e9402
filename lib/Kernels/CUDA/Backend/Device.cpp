#include "Backend.h"
#include "Compiler.h"

#include <map>
#include <mutex>

using namespace pirc;
using namespace pirc::cuda;

namespace {

/// Holds the compiled kernels, which all of a model's sessions share.
class CudaDevice final : public gpu::Device {
public:
  explicit CudaDevice(const gpu::DeviceOptions &options) : options(options) {
    int driver = 0, count = 0, major = 0, minor = 0;
    check(cudaDriverGetVersion(&driver));
    require(driver != 0, "no NVIDIA driver is installed");
    require(driver / 1000 >= CUDART_VERSION / 1000, "the driver is for CUDA ",
            driver / 1000, ", and pirc needs ", CUDART_VERSION / 1000);
    check(cudaGetDeviceCount(&count));
    require(options.index < count, "the number of GPUs is ", count);
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor,
                                 options.index));
    check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor,
                                 options.index));
    require(major >= 8, "its compute capability is ", major, ".", minor,
            ", and pirc needs 8.0");
    architecture = 10 * major + minor;
  }

  std::unique_ptr<gpu::Stream> createStream() override {
    return cuda::createStream(options, [this](const gpu::Launch &launch) {
      return kernelFor(launch);
    });
  }

private:
  struct Loaded {
    std::shared_ptr<CUlib_st> library;
    cudaKernel_t kernel = nullptr;
  };

  cudaKernel_t kernelFor(const gpu::Launch &launch) {
    std::lock_guard lock(mutex);
    if (auto found = kernels.find(launch.type); found != kernels.end())
      return found->second.kernel;
    std::string cubin =
        compileCached(*options.source, launch.instantiation(), architecture);
    Loaded loaded{own(check, cudaLibraryUnload, cudaLibraryLoadData,
                      cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0)};
    check(cudaLibraryGetKernel(&loaded.kernel, loaded.library.get(), "run"));
    return kernels.emplace(launch.type, loaded).first->second.kernel;
  }

  gpu::DeviceOptions options;
  int architecture;
  std::mutex mutex;
  std::map<std::string, Loaded, std::less<>> kernels;
};

} // namespace

gpu::Device *pircCreateDevice(const gpu::DeviceOptions &options) {
  return new CudaDevice(options);
}
