#include "pirc/Runtime/Device.h"

#include "pirc/Support/Memory.h"
#include "pirc/Support/Platform.h"

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <utility>

using namespace pirc;
using gpu::Device;

static std::string backendPath() {
  if (const char *named = std::getenv("PIRC_CUDA_BACKEND"); named && *named)
    return named;
  // Beside the shared library, or in the lib folder beside a tool's bin.
  std::filesystem::path file = platform::ownFile();
  if (file.extension() != ".so")
    file = file.parent_path().parent_path() / "lib/";
  return file.replace_filename("libpirc_cuda.so");
}

void gpu::Stream::rehearse(FunctionRef<void()> work) {
  isDry = true;
  try {
    work();
  } catch (NeedsHost) { // NOLINT(bugprone-empty-catch): the rest is compiled
                        // when it runs.
  } catch (...) {
    isDry = false;
    throw;
  }
  isDry = false;
}

void gpu::Stream::reserveConstants(size_t bytes) {
  constants = allocate(bytes);
  spare = {static_cast<char *>(constants.get()), bytes};
}

std::shared_ptr<void> gpu::Stream::allocateConstant(size_t bytes) {
  size_t room = roundUp(std::max<size_t>(bytes, 1), kConstantAlignment);
  if (room > spare.size())
    return allocate(bytes);
  return {constants, std::exchange(spare, spare.subspan(room)).data()};
}

Tensor gpu::upload(Stream &stream, const TensorView &tensor) {
  std::shared_ptr<void> memory = stream.allocateConstant(tensor.numBytes());
  stream.upload(memory.get(), tensor.data, tensor.numBytes());
  return {{tensor.dtype, tensor.shape, memory.get(), Place::Gpu}, memory};
}

std::unique_ptr<Device> Device::open(const DeviceOptions &options) {
  try {
    std::string path = backendPath();
    require(std::filesystem::exists(path), path,
            " does not exist: this pirc was built without the CUDA backend, "
            "which needs CUDA 13 and cuDNN 9.13.1 or later at build time");
    // It is never unloaded, as tensors that outlive a model free through it.
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void *create = library ? dlsym(library, "pircCreateDevice") : nullptr;
    if (!create)
      fail(dlerror(), "; the backend needs the libraries of CUDA 13 and cuDNN "
                      "9: install pirc[cuda], or put them on LD_LIBRARY_PATH");
    return std::unique_ptr<Device>(
        reinterpret_cast<decltype(&pircCreateDevice)>(create)(options));
  } catch (const std::exception &error) {
    fail("the device 'cuda:", options.index,
         "' cannot be used: ", error.what());
  }
}
