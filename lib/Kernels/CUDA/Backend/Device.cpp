#include "Backend.h"
#include "Compiler.h"

#include <cuda.h>
#include <cudnn.h>

using namespace pirc;
using namespace pirc::cuda;

/// The driver is not linked, so that its absence gets a clear error.
template <class Function>
static Function *driverFunction(const char *name) {
  void *found = nullptr;
  check(cudaGetDriverEntryPointByVersion(
      name, &found, CUDART_VERSION / 1000 * 1000, cudaEnableDefault));
  require(found != nullptr, "the driver has no ", name);
  return reinterpret_cast<Function *>(found);
}

namespace {
struct Contexts {
  static const Contexts &get() {
    static const Contexts functions;
    return functions;
  }
  decltype(&cuCtxGetCurrent) current =
      driverFunction<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) makeCurrent =
      driverFunction<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
};
} // namespace

void *cuda::enterDevice(int index) {
  CUcontext before = nullptr;
  Contexts::get().current(&before);
  // Opening the device has shown that this works, but for a process that is
  // ending.
  cudaSetDevice(index);
  return before;
}

void cuda::restoreContext(void *context) noexcept {
  Contexts::get().makeCurrent(static_cast<CUcontext>(context));
}

/// Also checks that pirc can use the device.
static int architectureOf(int index) {
  Cudnn::checkVersion(cudnnGetVersion());
  int driver = 0, count = 0, major = 0, minor = 0;
  check(cudaDriverGetVersion(&driver));
  require(driver != 0, "no NVIDIA driver is installed");
  require(driver / 1000 >= CUDART_VERSION / 1000, "the driver is for CUDA ",
          driver / 1000, ", and pirc needs ", CUDART_VERSION / 1000);
  check(cudaGetDeviceCount(&count));
  require(index < count, "the number of GPUs is ", count);
  check(
      cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index));
  check(
      cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index));
  require(10 * major + minor >= 75, "its compute capability is ", major, ".",
          minor, ", and pirc needs 7.5");
  check(cudaInitDevice(index, 0, 0));
  return 10 * major + minor;
}

namespace {

class CudaDevice final : public gpu::Device, Kernels {
public:
  explicit CudaDevice(const gpu::DeviceOptions &options)
      : options(options), architecture(architectureOf(options.index)),
        compilations(*options.source, architecture) {}

  std::unique_ptr<gpu::Stream> createStream() override {
    return cuda::createStream(options, architecture, *this);
  }

private:
  struct Loaded {
    std::shared_ptr<CUlib_st> library;
    cudaKernel_t kernel = nullptr;
  };

  void prepare(const gpu::Launch &launch) override {
    compilations.start(launch);
  }

  cudaKernel_t find(const gpu::Launch &launch) override {
    std::unique_lock lock(mutex);
    if (auto found = kernels.find(launch.type); found != kernels.end())
      return found->second.kernel;
    lock.unlock();
    std::shared_future<std::string> cubin = compilations.start(launch);
    Loaded loaded{own(check, cudaLibraryUnload, cudaLibraryLoadData,
                      cubin.get().data(), nullptr, nullptr, 0, nullptr, nullptr,
                      0)};
    check(cudaLibraryGetKernel(&loaded.kernel, loaded.library.get(), "run"));
    lock.lock();
    return kernels.emplace(launch.type, loaded).first->second.kernel;
  }

  gpu::DeviceOptions options;
  int architecture;
  Compilations compilations;
  std::mutex mutex;
  std::map<std::string, Loaded, std::less<>> kernels;
};

} // namespace

gpu::Device *pircCreateDevice(const gpu::DeviceOptions &options) {
  return new CudaDevice(options);
}

/// For checking an installation, with no GPU: has NVRTC compile a kernel.
/// Returns why it cannot, or an empty text.
extern "C" PIRC_API const char *pircTryCompiler() {
  static std::string fault;
  try {
    compile({}, "__global__ void run(float *x) { *x = expf(*x); }", 75);
    fault.clear();
  } catch (const Error &error) {
    fault = error.what();
  }
  return fault.c_str();
}
