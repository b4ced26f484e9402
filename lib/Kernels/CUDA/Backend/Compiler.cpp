#include "Compiler.h"

#include "pirc/Support/Message.h"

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
                          int architecture) {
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
  std::array options{target.c_str(), "--std=c++20",
                     "--device-as-default-execution-space",
                     "--disable-warnings", "--minimal"};
  if (nvrtcCompileProgram(program, options.size(), options.data()) !=
      NVRTC_SUCCESS)
    fail("NVRTC cannot compile a kernel: ",
         take(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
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

std::string cuda::compileCached(const gpu::Source &source,
                                const std::string &kernels, int architecture) {
  fs::path folder = cacheFolder();
  if (folder.empty())
    return compile(source, kernels, architecture);
  int major = 0, minor = 0;
  check(nvrtcVersion(&major, &minor));
  std::string name = message(source.hash(), "-", hashOf(kernels), "-sm",
                             architecture, "-nvrtc", major, ".", minor);

  // An entry is a line with its name and its cubin's hash, and then the cubin.
  auto headerFor = [&](std::string_view cubin) {
    return message(name, " ", hashOf(cubin));
  };
  std::ifstream stored(folder / name, std::ios::binary);
  std::string header;
  std::getline(stored, header);
  if (std::string cubin = (std::ostringstream() << stored.rdbuf()).str();
      header == headerFor(cubin))
    return cubin;

  std::string cubin = compile(source, kernels, architecture);
  std::error_code ignored;
  fs::path draft = folder / message(name, ".", getpid());
  fs::create_directories(folder, ignored);
  std::ofstream(draft, std::ios::binary) << headerFor(cubin) << '\n' << cubin;
  fs::rename(draft, folder / name, ignored);
  return cubin;
}
