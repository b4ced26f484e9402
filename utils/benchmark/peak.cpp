// Prints the GFLOP/s that fused multiply-adds alone reach, on all cores at
// once.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__x86_64__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Vector [[clang::ext_vector_type(kLanes)]] = float;
constexpr int kChains = kLanes == 4 ? 24 : 12, kSteps = 30'000'000;

[[clang::min_vector_width(kLanes * 32)]] static void multiplyAndAdd() {
  Vector sums[kChains] = {}, factor = 1e-9F;
  for (int step = 0; step < kSteps; ++step) {
#pragma unroll
    for (Vector &sum : sums) {
      sum = __builtin_elementwise_fma(factor, factor, sum);
#ifdef __x86_64__
      asm volatile("" : "+v"(sum));
#else
      asm volatile("" : "+w"(sum));
#endif
    }
  }
}

int main(int argc, char **argv) {
  std::vector<std::jthread> threads(
      argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 1);
  double flops = 2.0 * kLanes * kChains * kSteps * double(threads.size());
  auto start = std::chrono::steady_clock::now();
  for (std::jthread &thread : threads)
    thread = std::jthread(multiplyAndAdd);
  threads.clear();
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::printf("%.1f\n", flops / time.count() / 1e9);
}
