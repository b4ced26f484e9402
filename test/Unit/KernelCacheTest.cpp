#ifdef PIRC_HAS_NVRTC
#include "Backend.h"
#include "Compiler.h"
#include "Files.h"

using namespace pirc;
namespace fs = std::filesystem;

TEST(KernelCache, IsReadAndRebuiltWhenDamaged) {
  fs::path folder = message(testing::TempDir(), "pirc-cache-", getpid());
  setenv("PIRC_CACHE_DIR", folder.c_str(), /*replace=*/1);
  std::string source = "extern \"C\" __global__ void run(int *x) { *x = 1; }";
  std::string cubin = cuda::compileCached({}, source, 90);
  ASSERT_TRUE(cubin.starts_with("\177ELF"));

  fs::path entry = *fs::directory_iterator(folder);
  fs::last_write_time(entry,
                      fs::last_write_time(entry) - std::chrono::hours(1));
  auto [written, size] =
      std::pair(fs::last_write_time(entry), fs::file_size(entry));
  EXPECT_EQ(cuda::compileCached({}, source, 90), cubin);
  EXPECT_EQ(fs::last_write_time(entry), written);

  for (size_t left : {size / 2, size_t{0}}) {
    fs::resize_file(entry, left);
    EXPECT_EQ(cuda::compileCached({}, source, 90), cubin);
    EXPECT_EQ(fs::file_size(entry), size);
  }
  setenv("PIRC_CACHE_DIR", (entry / "not a folder").c_str(), /*replace=*/1);
  EXPECT_EQ(cuda::compileCached({}, source, 90), cubin);
  unsetenv("PIRC_CACHE_DIR");
  fs::remove_all(folder);
}

TEST(KernelCache, CompilesAKernelOnceAndKeepsItsError) {
  gpu::Source source{};
  cuda::Compilations compilations(source, 75);
  gpu::Launch launch{"NoSuchBody", nullptr, 0, 1};
  std::shared_future<std::string> first = compilations.start(launch),
                                  second = compilations.start(launch);
  auto thrownBy =
      [](const std::shared_future<std::string> &cubin) -> const Error * {
    try {
      cubin.get();
    } catch (const Error &error) {
      return &error;
    }
    return nullptr;
  };
  EXPECT_TRUE(test::failsWith([&] { first.get(); }, "NoSuchBody"));
  EXPECT_EQ(thrownBy(first), thrownBy(second));
}

TEST(Cudnn, RefusesAnOldVersion) {
  EXPECT_TRUE(test::failsWith([] { cuda::Cudnn::checkVersion(91200); },
                              "cuDNN is 9.12.0, and pirc needs 9.13.1"));
  EXPECT_NO_THROW(cuda::Cudnn::checkVersion(91301));
}
#endif
