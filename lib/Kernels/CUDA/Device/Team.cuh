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
  static Team alone() { return {0, 1}; }
  void meet() const {
    if (size > 32)
      __syncthreads();
    else if (size > 1)
      __syncwarp();
  }

  /// Only here, and for a team of one warp: the tensor cores' product of a 16x8
  /// and an 8x8 matrix. With g = rank / 4 and t = rank % 4, a word holds the
  /// terms 2t and 2t + 1: of the rows g and g + 8, and of the column g. The
  /// sums are those rows' columns 2t and 2t + 1.
  template <class T>
  void multiplyTiles(float (&sums)[4], unsigned upper, unsigned lower,
                     unsigned column) const {
    unsigned words[] = {upper, lower, column};
#ifdef __CUDA_ARCH__
#define PIRC_MMA(type)                                                         \
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32." type "." type           \
               ".f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"      \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])    \
               : "r"(upper), "r"(lower), "r"(column))
    if constexpr (std::is_same_v<T, Float16>) {
      PIRC_MMA("f16");
      return;
    } else if constexpr (__CUDA_ARCH__ >= 800) {
      PIRC_MMA("bf16");
      return;
    }
    auto wordOf = [&](int lane, int i) {
      return __shfl_sync(~0U, words[i], lane);
    };
#else
    auto wordOf = [all = pircShare(words)](int lane, int i) {
      return all[3 * lane + i];
    };
#endif
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      int sum = i / 4, pair = i % 4;
      auto a = std::bit_cast<Pack<T, 2>>(wordOf(rank / 4 * 4 + pair, sum / 2)),
           b = std::bit_cast<Pack<T, 2>>(
               wordOf((rank % 4 * 2 + sum % 2) * 4 + pair, 2));
      sums[sum] += widen(a.lanes[0]) * widen(b.lanes[0]) +
                   widen(a.lanes[1]) * widen(b.lanes[1]);
    }
  }
  /// Only here: combines the values of the four threads that share a row there.
  template <class Combine>
  float reduceRow(float value, Combine combine) const {
    for (int distance = 1; distance < 4; distance *= 2)
      value =
          combine(value, std::bit_cast<float>(__shfl_xor_sync(
                             ~0U, std::bit_cast<unsigned>(value), distance)));
    return value;
  }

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

inline int64_t takeTurn(int64_t &count) {
  return atomicAdd(reinterpret_cast<unsigned long long *>(&count), 1ULL);
}

inline void raiseAtomically(int64_t &target, int64_t value) {
  atomicMax(reinterpret_cast<long long *>(&target),
            static_cast<long long>(value));
}

} // namespace pirc

#endif // PIRC_LIB_KERNELS_CUDA_DEVICE_TEAM_CUH
