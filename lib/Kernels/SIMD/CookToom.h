#ifndef PIRC_LIB_KERNELS_SIMD_COOKTOOM_H
#define PIRC_LIB_KERNELS_SIMD_COOKTOOM_H

#include <array>
#include <cstddef>

namespace pirc::simd {

/// The matrices of Winograd's F(kOutputs, 3): a filter g gives the outputs
/// `output * ((filter * g) . (input * d))` of a line d. They evaluate and
/// interpolate polynomials at the given points, and at infinity.
template <size_t kOutputs>
struct CookToom {
  static constexpr size_t kPoints = kOutputs + 2;
  template <size_t kRows, size_t kColumns>
  using Matrix = std::array<std::array<float, kColumns>, kRows>;

  explicit constexpr CookToom(const std::array<double, kPoints - 1> &points) {
    for (size_t p = 0; p < kPoints; ++p) {
      // The polynomial whose roots are the other finite points.
      std::array<double, kPoints> coefficients{1};
      double valueHere = 1;
      for (size_t other = 0; other < points.size(); ++other) {
        if (other == p)
          continue;
        for (size_t i = kPoints; i-- > 0;)
          coefficients[i] =
              (i ? coefficients[i - 1] : 0) - points[other] * coefficients[i];
        valueHere *= p < points.size() ? points[p] - points[other] : 1;
      }
      for (size_t i = 0; i < kPoints; ++i)
        input[p][i] = static_cast<float>(coefficients[i]);
      double power = 1;
      for (size_t i = 0; p < points.size() && i < kOutputs;
           ++i, power *= points[p]) {
        output[i][p] = static_cast<float>(power);
        if (i < 3)
          filter[p][i] = static_cast<float>(power / valueHere);
      }
    }
    filter.back().back() = output.back().back() = 1;
  }

  Matrix<kPoints, kPoints> input{};
  Matrix<kPoints, 3> filter{};
  Matrix<kOutputs, kPoints> output{};
};

} // namespace pirc::simd

#endif // PIRC_LIB_KERNELS_SIMD_COOKTOOM_H
