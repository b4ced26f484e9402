// The part of the standard library that kernel bodies may use. NVRTC has none,
// and parsing libcu++ would take longer than compiling the kernel.

#ifndef PIRC_LIB_KERNELS_CUDA_DEVICE_PRELUDE_CUH
#define PIRC_LIB_KERNELS_CUDA_DEVICE_PRELUDE_CUH

using int8_t = signed char;
using uint8_t = unsigned char;
using int16_t = short;
using uint16_t = unsigned short;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long;
using uint64_t = unsigned long;

namespace std {

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;
template <class T, class... Ts>
inline constexpr bool kIsOneOf = (is_same_v<T, Ts> || ...);
template <class T>
inline constexpr bool is_floating_point_v = kIsOneOf<T, float, double>;
template <class T>
inline constexpr bool is_integral_v =
    kIsOneOf<T, bool, char, int8_t, uint8_t, int16_t, uint16_t, int32_t,
             uint32_t, int64_t, uint64_t>;

template <bool, class A, class B>
struct conditional {
  using type = A;
};
template <class A, class B>
struct conditional<false, A, B> {
  using type = B;
};
template <bool kIsA, class A, class B>
using conditional_t = typename conditional<kIsA, A, B>::type;
template <class T>
using type_identity_t = conditional_t<true, T, T>;

template <class To, class From>
constexpr To bit_cast(const From &from) {
  return __builtin_bit_cast(To, from);
}

/// `min` and `max` are for integers.
template <class T>
struct numeric_limits {
  static constexpr T max() {
    return T(~0UL >> (64 - 8 * sizeof(T) + (T(-1) < T(1))));
  }
  static constexpr T min() { return T(-max() - 1); }
  static constexpr T infinity() { return T(bit_cast<float>(0x7f800000)); }
};

template <class T, size_t kSize>
struct array {
  T &operator[](size_t i) { return elements[i]; }
  const T &operator[](size_t i) const { return elements[i]; }
  T *data() { return elements; }
  const T *data() const { return elements; }
  T elements[kSize];
};

// Shared types mention these in members that only the host calls.
template <class T>
struct span {
  span(T *, size_t);
};
template <class T>
class optional;
class string_view;
template <class T>
struct shared_ptr {
  shared_ptr(T *);
};
template <class I, class T>
I find(I, I, const T &);
template <class I>
bool equal(I, I, I, I);

template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
constexpr T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}
template <class T>
bool isnan(T x) {
  return x != x;
}
template <class T>
bool isfinite(T x) {
  return x - x == 0;
}
template <class T>
bool isinf(T x) {
  return !isfinite(x) && !isnan(x);
}
template <class T>
T abs(T x) {
  return x < 0 ? -x : x;
}
inline float abs(float x) { return ::fabsf(x); }
inline double abs(double x) { return ::fabs(x); }

#define PIRC_MATH(name)                                                        \
  template <class... Ts>                                                       \
  auto name(Ts... x) {                                                         \
    if constexpr ((is_same_v<Ts, float> && ...))                               \
      return ::name##f(x...);                                                  \
    else                                                                       \
      return ::name(double(x)...);                                             \
  }
PIRC_MATH(acos)
PIRC_MATH(acosh)
PIRC_MATH(asin)
PIRC_MATH(asinh)
PIRC_MATH(atan)
PIRC_MATH(atan2)
PIRC_MATH(atanh)
PIRC_MATH(ceil)
PIRC_MATH(copysign)
PIRC_MATH(cos)
PIRC_MATH(cosh)
PIRC_MATH(erf)
PIRC_MATH(erfc)
PIRC_MATH(exp)
PIRC_MATH(expm1)
PIRC_MATH(floor)
PIRC_MATH(fmod)
PIRC_MATH(log)
PIRC_MATH(log1p)
PIRC_MATH(log2)
PIRC_MATH(log10)
PIRC_MATH(hypot)
PIRC_MATH(pow)
PIRC_MATH(rint)
PIRC_MATH(round)
PIRC_MATH(sin)
PIRC_MATH(sinh)
PIRC_MATH(sqrt)
PIRC_MATH(tan)
PIRC_MATH(tanh)
PIRC_MATH(trunc)

namespace numbers {
template <class T>
inline constexpr T sqrt2_v = T(1.4142135623730950488);
inline constexpr double sqrt2 = sqrt2_v<double>,
                        inv_sqrtpi = 0.56418958354775628695,
                        pi = 3.14159265358979323846;
} // namespace numbers

} // namespace std

#endif // PIRC_LIB_KERNELS_CUDA_DEVICE_PRELUDE_CUH
