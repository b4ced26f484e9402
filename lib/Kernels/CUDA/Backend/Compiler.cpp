#include "Compiler.h"

#include "pirc/Support/Message.h"
#include "pirc/Support/Platform.h"

#include <filesystem>
#include <fstream>
#include <nvrtc.h>
#include <sstream>
#include <unistd.h>

using namespace pirc;
namespace fs = std::filesystem;

static void check(nvrtcResult result) {
  require(result == NVRTC_SUCCESS, "NVRTC: ", nvrtcGetErrorString(result));
}

static std::string take(nvrtcProgram program,
                        nvrtcResult (*getSize)(nvrtcProgram, size_t *),
                        nvrtcResult (*get)(nvrtcProgram, char *)) {
  size_t size = 0;
  check(getSize(program, &size));
  std::string bytes(size, 0);
  check(get(program, bytes.data()));
  return bytes;
}

std::string cuda::compile(const gpu::Source &source, const std::string &kernels,
                          int architecture, std::string *log) {
  std::vector<const char *> names, texts;
  for (const gpu::Header &header : source.headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program;
  check(nvrtcCreateProgram(&program, (source.preamble + kernels).c_str(),
                           "pirc.cu", int(names.size()), texts.data(),
                           names.data()));
  std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, nvrtcDestroyProgram);

  std::string target = message("--gpu-architecture=sm_", architecture);
  std::vector options{target.c_str(), "--std=c++20",
                      "--device-as-default-execution-space",
                      "--disable-warnings", "--minimal"};
  if (log)
    options.insert(options.end(), {"--ptxas-options=-v", "--no-cache"});
  if (nvrtcCompileProgram(program, int(options.size()), options.data()) !=
      NVRTC_SUCCESS)
    fail("NVRTC cannot compile a kernel: ",
         take(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
  if (log)
    *log = take(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  return take(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
}

static fs::path cacheFolder() {
  for (auto [variable, below] : {std::pair("PIRC_CACHE_DIR", ""),
                                 {"XDG_CACHE_HOME", "pirc"},
                                 {"HOME", ".cache/pirc"}})
    if (const char *base = std::getenv(variable); base && *base)
      return fs::path(base) / below;
  return {};
}

static size_t hashOf(std::string_view bytes) {
  return std::hash<std::string_view>()(bytes);
}

/// An entry is a line with its name and the hash of its bytes, and then those.
static std::string headerFor(const std::string &name, std::string_view bytes) {
  return message(name, " ", hashOf(bytes));
}

std::string cuda::readCached(const std::string &name) {
  fs::path folder = cacheFolder();
  std::ifstream stored(folder.empty() ? folder : folder / name,
                       std::ios::binary);
  std::string header;
  std::getline(stored, header);
  std::string bytes = (std::ostringstream() << stored.rdbuf()).str();
  return header == headerFor(name, bytes) ? bytes : "";
}

void cuda::writeCached(const std::string &name, const std::string &bytes) {
  fs::path folder = cacheFolder();
  if (folder.empty())
    return;
  std::error_code ignored;
  fs::path draft =
      folder /
      message(name, ".", getpid(), ".",
              std::hash<std::thread::id>()(std::this_thread::get_id()));
  fs::create_directories(folder, ignored);
  std::ofstream(draft, std::ios::binary) << headerFor(name, bytes) << '\n'
                                         << bytes;
  fs::rename(draft, folder / name, ignored);
}

std::string cuda::compileCached(const gpu::Source &source,
                                const std::string &kernels, int architecture) {
  int major = 0, minor = 0;
  check(nvrtcVersion(&major, &minor));
  std::string name = message(source.hash(), "-", hashOf(kernels), "-sm",
                             architecture, "-nvrtc", major, ".", minor),
              cubin = readCached(name);
  if (cubin.empty())
    writeCached(name, cubin = compile(source, kernels, architecture));
  return cubin;
}

cuda::Compilations::Compilations(const gpu::Source &source, int architecture)
    : source(source), architecture(architecture),
      cores(platform::availableCores()) {}

std::shared_future<std::string>
cuda::Compilations::start(const gpu::Launch &launch) {
  std::lock_guard lock(mutex);
  if (auto found = cubins.find(launch.type); found != cubins.end())
    return found->second;
  auto work = [this, text = launch.instantiation()] {
    cores.acquire();
    std::shared_ptr<void> turn(nullptr, [&](void *) { cores.release(); });
    return compileCached(source, text, architecture);
  };
  return cubins[std::string(launch.type)] =
             std::async(std::launch::async, work);
}
