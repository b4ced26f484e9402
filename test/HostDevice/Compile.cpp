#include "Machine.h"

#ifdef PIRC_HAS_NVRTC
#include "Compiler.h"
#endif

#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <unistd.h>

using namespace pirc;
namespace fs = std::filesystem;

static std::map<std::string, test::Entry *> kernels;

static std::string hashOf(std::string_view text) {
  return message("run", std::hash<std::string_view>()(text));
}

void test::compileKernels(const gpu::Source &source,
                          const std::vector<std::string> &instantiations) {
  // Each kernel's name in this folder is a link to the library that holds it.
  static const fs::path folder =
      fs::path(PIRC_KERNEL_FOLDER) / message(source.hash());
  std::set<std::string> missing;
  for (const std::string &text : instantiations)
    if (!kernels.contains(text) && !fs::exists(folder / hashOf(text)))
      missing.insert(text);

  if (!missing.empty()) {
    std::string entries;
    for (const std::string &text : missing)
      entries +=
          message("#define run ", hashOf(text), "\n", text, "#undef run\n");
    std::string stem = folder / message(hashOf(entries), "-", getpid());
    for (const gpu::Header &header : source.headers) {
      fs::path file = fs::path(stem) / header.name;
      fs::create_directories(file.parent_path());
      std::ofstream(file) << header.text;
    }
    std::ofstream(stem + ".cu") << source.preamble << entries;
#ifdef PIRC_HAS_NVRTC
    cuda::compile(source, entries, /*architecture=*/80);
#endif
    std::string command = message(PIRC_KERNEL_COMPILER " '", stem, ".cu' -I '",
                                  stem, "' -o '", stem, ".so'");
    // NOLINTNEXTLINE(bugprone-command-processor): the compiler has flags.
    require(std::system(command.c_str()) == 0, "cannot compile ", stem, ".cu");
    fs::remove(stem + ".cu");
    fs::remove_all(stem);
    std::error_code madeMeanwhile;
    for (const std::string &text : missing)
      fs::create_symlink(stem + ".so", folder / hashOf(text), madeMeanwhile);
  }

  for (const std::string &text : instantiations) {
    if (kernels.contains(text))
      continue;
    void *library = dlopen((folder / hashOf(text)).c_str(), RTLD_NOW);
    if (!library)
      fail(dlerror());
    kernels[text] =
        reinterpret_cast<Entry *>(dlsym(library, hashOf(text).c_str()));
  }
}

test::Entry *test::findKernel(const std::string &instantiation) {
  return kernels.at(instantiation);
}
