// The device's side of pirc/Kernels/Team.h, which describes each of these.

#ifndef PIRC_LIB_KERNELS_CUDA_DEVICE_TEAM_CUH
#define PIRC_LIB_KERNELS_CUDA_DEVICE_TEAM_CUH

#include "pirc/Support/Elements.h"

namespace pirc {

template <class T>
using Sum = std::conditional_t<
    std::is_integral_v<T>, int64_t,
    std::conditional_t<std::is_same_v<T, double>, double, float>>;

struct Team {
  template <class T, class Combine>
  T reduce(T value, Combine combine) const {
    constexpr int kWarp = 32, kMaxWarps = 16;
    struct Words {
      unsigned words[sizeof(T) / 4];
    };
    if (size == 1)
      return value;
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      auto other = std::bit_cast<Words>(value);
      for (unsigned &word : other.words)
        word = __shfl_xor_sync(~0U, word, distance);
      value = combine(value, std::bit_cast<T>(other));
    }
    if (size == kWarp)
      return value;

    // A team of several warps is a whole block.
    __shared__ Words partials[kMaxWarps];
    if (rank % kWarp == 0)
      partials[rank / kWarp] = std::bit_cast<Words>(value);
    __syncthreads();
    value = std::bit_cast<T>(partials[0]);
    for (int warp = 1; warp < size / kWarp; ++warp)
      value = combine(value, std::bit_cast<T>(partials[warp]));
    __syncthreads();
    return value;
  }

  template <class T>
  T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }

  template <class T, class Visit>
  void forElements(const T *x, int64_t count, int64_t step, Visit visit) const {
    constexpr int kWidth = 16 / sizeof(T);
    int64_t packs = step == 1 && uint64_t(x) % 16 == 0 ? count / kWidth : 0;
    for (int64_t p = rank; p < packs; p += size) {
      auto pack = reinterpret_cast<const Pack<T, kWidth> *>(x)[p];
#pragma unroll
      for (int i = 0; i < kWidth; ++i)
        visit(p * kWidth + i, widen(pack.lanes[i]));
    }
    for (int64_t i = packs * kWidth + rank; i < count; i += size)
      visit(i, widen(x[i * step]));
  }

  template <class T, class Map>
  void mapElements(const T *x, T *out, int64_t count, int64_t step,
                   Map map) const {
    constexpr int kWidth = 16 / sizeof(T);
    int64_t packs = step == 1 && (uint64_t(x) | uint64_t(out)) % 16 == 0
                        ? count / kWidth
                        : 0;
    for (int64_t p = rank; p < packs; p += size) {
      auto pack = reinterpret_cast<const Pack<T, kWidth> *>(x)[p];
#pragma unroll
      for (int i = 0; i < kWidth; ++i)
        pack.lanes[i] = convert<T>(map(p * kWidth + i, widen(pack.lanes[i])));
      reinterpret_cast<Pack<T, kWidth> *>(out)[p] = pack;
    }
    for (int64_t i = packs * kWidth + rank; i < count; i += size)
      out[i * step] = convert<T>(map(i, widen(x[i * step])));
  }

  int rank, size;
};

inline void countWork(int64_t) {}

template <class T>
void addAtomically(T &target, T value) {
  using Word =
      std::conditional_t<std::is_same_v<T, int64_t>, unsigned long long, T>;
  atomicAdd(reinterpret_cast<Word *>(&target), Word(value));
}

inline void raiseAtomically(int64_t &target, int64_t value) {
  atomicMax(reinterpret_cast<long long *>(&target),
            static_cast<long long>(value));
}

} // namespace pirc

#endif // PIRC_LIB_KERNELS_CUDA_DEVICE_TEAM_CUH
