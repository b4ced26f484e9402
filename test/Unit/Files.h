#ifndef PIRC_TEST_UNIT_FILES_H
#define PIRC_TEST_UNIT_FILES_H

#include "pirc/Model.h"
#include "pirc/Support/Elements.h"
#include "pirc/Support/Npy.h"

#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>
#include <sstream>

namespace pirc::test {

/// The variable is for a copy of the tests on another machine.
inline const std::filesystem::path kRoot =
    std::getenv("PIRC_ROOT") ? std::getenv("PIRC_ROOT") : PIRC_ROOT;
inline const std::filesystem::path kExample = kRoot / "docs/examples/shapes";

inline Tensor readNpy(const std::filesystem::path &path) {
  std::stringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return parseNpy(bytes.view());
}

/// Loads a program that is given as text.
inline Model compile(std::string_view text, const Options &options = {}) {
  std::string path = message(testing::TempDir(), "pirc-", getpid(), ".mlir");
  std::ofstream(path) << text;
  std::shared_ptr<void> remover(nullptr,
                                [&](void *) { std::filesystem::remove(path); });
  return Model::load(path, options);
}

template <class Work>
testing::AssertionResult failsWith(Work work, std::string_view cause) {
  try {
    work();
  } catch (const Error &error) {
    return testing::AssertionResult(
               std::string_view(error.what()).find(cause) !=
               std::string_view::npos)
           << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Compares with an error of at most `tolerance` times the largest finite
/// value.
inline testing::AssertionResult
isClose(const TensorView &got, const TensorView &want, double tolerance) {
  if (got.dtype != want.dtype || got.shape != want.shape)
    return testing::AssertionFailure() << message(got, ", not ", want);
  if (kComplex.contains(want.dtype)) {
    auto partsOf = [](const TensorView &x) {
      return TensorView{partType(x.dtype), {x.numElements(), 2}, x.data};
    };
    return isClose(partsOf(got), partsOf(want), tolerance);
  }
  double size = 0;
  for (int64_t i = 0; kFloat.contains(want.dtype) && i < want.numElements();
       ++i)
    if (std::isfinite(loadFloat(want, i)))
      size = std::max(size, std::abs(loadFloat(want, i)));
  for (int64_t i = 0, count = want.numElements(); i < count; ++i) {
    double a = loadFloat(got, i), b = loadFloat(want, i);
    if (!(a == b || std::abs(a - b) <= tolerance * size ||
          (std::isnan(a) && std::isnan(b))))
      return testing::AssertionFailure()
             << message("element ", i, " is ", a, ", not ", b);
  }
  return testing::AssertionSuccess();
}

} // namespace pirc::test

#endif // PIRC_TEST_UNIT_FILES_H
