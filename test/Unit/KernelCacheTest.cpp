#ifdef PIRC_HAS_NVRTC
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
#endif
