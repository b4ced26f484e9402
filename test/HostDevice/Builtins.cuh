// What CUDA gives a kernel, for clang on the host. Threads.cpp defines the
// rest.

#include <math.h>

#define __global__ __attribute__((visibility("default")))
#define __shared__ static
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define PIRC_BODY_PARAMETER(...) const __VA_ARGS__ &

using size_t = unsigned long;

namespace std {
template <class T>
struct initializer_list {
  const T *begin() const;
  size_t size() const;
  const T *first;
  size_t count;
};
} // namespace std

extern "C" {
extern struct Index {
  unsigned x, y;
} threadIdx, blockIdx, blockDim, gridDim;
void pircSyncThreads();
unsigned pircExchange(unsigned word, int distance);
const unsigned *pircShare(const unsigned *threeWords);
[[noreturn]] void pircExitThread();
}

#define __syncthreads pircSyncThreads
#define __syncwarp pircSyncThreads
#define __shfl_xor_sync(mask, word, distance) pircExchange(word, distance)

template <class T>
T atomicAdd(T *target, T value) {
  T old = *target;
  *target += value;
  return old;
}
template <class T>
void atomicMax(T *target, T value) {
  *target = *target < value ? value : *target;
}
template <class T, class U>
T atomicCAS(T *target, T expected, U value) {
  T old = *target;
  *target = old == expected ? value : old;
  return old;
}
