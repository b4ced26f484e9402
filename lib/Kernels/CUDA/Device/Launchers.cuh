// Turns a body into a kernel, and a function of elements into a body.

#ifndef PIRC_LIB_KERNELS_CUDA_DEVICE_LAUNCHERS_CUH
#define PIRC_LIB_KERNELS_CUDA_DEVICE_LAUNCHERS_CUH

#include "pirc/Kernels/Body.h"

namespace pirc {

// How the lanes of one access lie in a tensor: side by side, all in one
// element, or `step` apart.
template <class T>
struct Dense {
  using Element = T;
  template <int kWidth>
  static Pack<T, kWidth> load(const T *at, int64_t) {
    return *reinterpret_cast<const Pack<T, kWidth> *>(at);
  }
};
template <class T>
struct Spread {
  using Element = T;
  template <int kWidth>
  static Pack<T, kWidth> load(const T *at, int64_t step) {
    Pack<T, kWidth> pack;
#pragma unroll
    for (int i = 0; i < kWidth; ++i)
      pack.lanes[i] = at[i * step];
    return pack;
  }
};
template <class T>
struct Splat {
  using Element = T;
  template <int kWidth>
  static Pack<T, kWidth> load(const T *at, int64_t) {
    return Spread<T>::template load<kWidth>(at, 0);
  }
};

/// One item is `kWidth` neighbours in the result. lib/Kernels/CPU/Map.cpp
/// spells this type's name.
template <class Function, class Index, int kRank, int kWidth, class Out,
          class... Ins>
struct Map {
  using Position = std::array<Index, kRank>;

  template <class Access>
  auto *addressIn(int tensor, const Position &position) const {
    Index offset = 0;
#pragma unroll
    for (int axis = 0; axis < kRank; ++axis)
      offset += position[axis] * Index(layout.strides[tensor][axis]);
    return static_cast<typename Access::Element *>(layout.data[tensor]) +
           offset;
  }

  template <class... Packs>
  void compute(const Position &position, Packs... packs) const {
    using T = typename Out::Element;
    Pack<T, kWidth> results;
#pragma unroll
    for (int i = 0; i < kWidth; ++i)
      results.lanes[i] = convert<T>(function(widen(packs.lanes[i])...));
    *reinterpret_cast<Pack<T, kWidth> *>(addressIn<Out>(0, position)) = results;
  }

  /// Counts up to the numbers of the inputs, and then loads them.
  template <int... kTensors>
  void load(const Position &position) const {
    if constexpr (sizeof...(kTensors) < sizeof...(Ins))
      load<kTensors..., sizeof...(kTensors) + 1>(position);
    else
      compute(position, Ins::template load<kWidth>(
                            addressIn<Ins>(kTensors, position),
                            layout.strides[kTensors][kRank - 1])...);
  }

  void operator()(int64_t item) const {
    Position position;
    position[0] = Index(item * kWidth);
#pragma unroll
    for (int axis = kRank - 1; axis > 0; --axis) {
      position[axis] = position[0] % Index(layout.shape[axis]);
      position[0] /= Index(layout.shape[axis]);
    }
    load<>(position);
  }

  MapLayout layout;
  Function function;
};

template <class Body>
constexpr bool kTakesTeam = requires(const Body &body) { body(0, Team()); };

template <class Body>
void runItems(const Body &body, int64_t count) {
  for (int64_t i = int64_t(blockIdx.x) * blockDim.y + threadIdx.y; i < count;
       i += int64_t(gridDim.x) * blockDim.y) {
    if constexpr (kTakesTeam<Body>)
      body(i, Team{int(threadIdx.x), int(blockDim.x)});
    else
      body(i);
  }
}

} // namespace pirc

#ifndef PIRC_BODY_PARAMETER
#define PIRC_BODY_PARAMETER(...) const __grid_constant__ __VA_ARGS__
#endif

// Unless it is told that one block is enough, ptxas spills a team's sums to fit
// more blocks.
#define PIRC_KERNEL(size, ...)                                                 \
  static_assert(sizeof(__VA_ARGS__) == size,                                   \
                "the host lays this body out otherwise");                      \
  extern "C" __global__ void __launch_bounds__(512,                            \
                                               pirc::kTakesTeam<__VA_ARGS__>)  \
      run(PIRC_BODY_PARAMETER(__VA_ARGS__) body, int64_t count,                \
          pirc::Fault *fault, uint64_t origin) {                               \
    pirc::kernelFault = fault;                                                 \
    pirc::kernelOrigin = origin;                                               \
    pirc::runItems(body, count);                                               \
  }

#endif // PIRC_LIB_KERNELS_CUDA_DEVICE_LAUNCHERS_CUH
