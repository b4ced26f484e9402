// `require` and `fail` on the device. A thread that fails leaves its message
// for the host and ends; unlike a trap, that keeps the context usable.

#ifndef PIRC_LIB_KERNELS_CUDA_DEVICE_FAULTS_CUH
#define PIRC_LIB_KERNELS_CUDA_DEVICE_FAULTS_CUH

#include "pirc/Support/Tensor.h"

namespace pirc {

/// As `gpu::Fault`.
struct Fault {
  unsigned long long origin;
  char text[248];
};

// Each thread stores the same values here before it reads them.
__shared__ Fault *kernelFault;
__shared__ uint64_t kernelOrigin;

struct FaultWriter {
  void put(char letter) {
    if (length + 1 < int(sizeof(Fault::text)))
      kernelFault->text[length++] = letter;
  }
  void write(const char *text) {
    while (*text)
      put(*text++);
  }
  void write(DType dtype) { write(int64_t(dtype)); }
  void write(int64_t number) {
    uint64_t size = number < 0 ? -uint64_t(number) : number, unit = 1;
    if (number < 0)
      put('-');
    while (size / unit >= 10)
      unit *= 10;
    for (; unit != 0; unit /= 10)
      put(char('0' + size / unit % 10));
  }
  int length = 0;
};

template <class... Parts>
[[noreturn]] __noinline__ void fail(Parts... parts) {
  if (atomicCAS(&kernelFault->origin, 0ULL, kernelOrigin) == 0) {
    FaultWriter writer;
    (writer.write(parts), ...);
    kernelFault->text[writer.length] = 0;
  }
#ifdef __CUDA_ARCH__
  asm volatile("exit;");
#else
  pircExitThread();
#endif
  __builtin_unreachable();
}

template <class... Parts>
void require(bool condition, Parts... parts) {
  if (!condition)
    fail(parts...);
}

} // namespace pirc

#endif // PIRC_LIB_KERNELS_CUDA_DEVICE_FAULTS_CUH
