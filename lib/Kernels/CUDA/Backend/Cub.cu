// The collectives. None of the algorithms here waits for the device, so all can
// be recorded.

#include "Backend.h"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

using pirc::DType;
using pirc::TensorView;
using pirc::cuda::check;
using Fold = pirc::gpu::Collectives::Fold;
using Scratch = pirc::gpu::Collectives::Scratch;

namespace {

struct RowStart {
  __host__ __device__ int operator()(int row) const { return row * length; }
  int length;
};

struct RowOf {
  __host__ __device__ int64_t operator()(int64_t index) const {
    return index / length;
  }
  int64_t length;
};

/// One instantiation serves every fold, as memory bounds them all.
template <class Total>
struct Term {
  template <class T>
  __host__ __device__ Total operator()(T element) const {
    auto value = static_cast<Total>(element);
    return squares ? value * value : value;
  }
  bool squares;
};

struct Combine {
  template <class T>
  __host__ __device__ T operator()(T a, T b) const {
    if (how == Fold::Max || how == Fold::Min)
      return (how == Fold::Max ? a > b : a < b) || a != a ? a : b;
    return a + b;
  }
  Fold how;
};

/// Calls an algorithm to learn how much memory it needs, and then to run it.
template <class Algorithm>
void runWith(Scratch scratch, Algorithm algorithm) {
  size_t bytes = 0;
  check(algorithm(nullptr, bytes));
  check(algorithm(scratch(bytes), bytes));
}

class Cub final : public pirc::gpu::Collectives {
public:
  explicit Cub(cudaStream_t stream) : stream(stream) {}

  void sortRows(const TensorView &keys, const int64_t *values, void *sortedKeys,
                int64_t *sortedValues, Scratch scratch) override {
    if (keys.dtype == DType::I64)
      sortAs(keys.as<uint64_t>(), values, static_cast<uint64_t *>(sortedKeys),
             sortedValues, keys.shape[0], keys.shape[1], scratch);
    else
      sortAs(keys.as<uint32_t>(), values, static_cast<uint32_t *>(sortedKeys),
             sortedValues, keys.shape[0], keys.shape[1], scratch);
  }

  void scanRows(const TensorView &x, void *out, Scratch scratch) override {
    auto scan = x.dtype == DType::F32   ? &Cub::scanAs<float>
                : x.dtype == DType::F64 ? &Cub::scanAs<double>
                : x.dtype == DType::I32 ? &Cub::scanAs<uint32_t>
                                        : &Cub::scanAs<uint64_t>;
    (this->*scan)(x, out, scratch);
  }

  void select(const uint8_t *flags, int64_t size, int64_t *positions,
              int64_t *count, Scratch scratch) override {
    runWith(scratch, [&](void *space, size_t &bytes) {
      return cub::DeviceSelect::Flagged(space, bytes,
                                        thrust::counting_iterator<int64_t>(0),
                                        reinterpret_cast<const bool *>(flags),
                                        positions, count, size, stream);
    });
  }

  void fold(Fold how, const TensorView &x, void *result,
            Scratch scratch) override {
    auto run = x.dtype == DType::F16    ? &Cub::foldAs<__half, float>
               : x.dtype == DType::BF16 ? &Cub::foldAs<__nv_bfloat16, float>
               : x.dtype == DType::F32  ? &Cub::foldAs<float, float>
               : x.dtype == DType::F64  ? &Cub::foldAs<double, double>
                                        : &Cub::foldAs<int64_t, int64_t>;
    (this->*run)(how, x, result, scratch);
  }

  void histogram(const int64_t *values, int size, int bins, int64_t *counts,
                 Scratch scratch) override {
    runWith(scratch, [&](void *space, size_t &bytes) {
      return cub::DeviceHistogram::HistogramEven(
          space, bytes, values, reinterpret_cast<unsigned long long *>(counts),
          bins + 1, int64_t{0}, int64_t{bins}, size, stream);
    });
  }

private:
  template <class Key>
  void sortAs(const Key *keys, const int64_t *values, Key *sortedKeys,
              int64_t *sortedValues, int64_t rows, int64_t length,
              Scratch scratch) {
    // The segmented sort gives each row one block, and counts its items in an
    // int.
    constexpr int64_t kLongRow = 1 << 17;
    bool isOneByOne = rows == 1 || length >= kLongRow;
    int64_t together = isOneByOne ? 1 : std::min(rows, INT32_MAX / length);
    auto starts = thrust::make_transform_iterator(
        thrust::counting_iterator<int>(0), RowStart{int(length)});
    auto sortFrom = [&](int64_t row, void *space, size_t &bytes) {
      int64_t at = row * length, count = std::min(together, rows - row);
      if (isOneByOne)
        return cub::DeviceRadixSort::SortPairs(
            space, bytes, keys + at, sortedKeys + at, values + at,
            sortedValues + at, length, 0, 8 * sizeof(Key), stream);
      return cub::DeviceSegmentedRadixSort::SortPairs(
          space, bytes, keys + at, sortedKeys + at, values + at,
          sortedValues + at, int(count * length), int(count), starts,
          starts + 1, 0, 8 * sizeof(Key), stream);
    };
    size_t bytes = 0;
    check(sortFrom(0, nullptr, bytes));
    void *space = scratch(bytes);
    for (int64_t row = 0; row < rows; row += together)
      check(sortFrom(row, space, bytes));
  }

  template <class T>
  void scanAs(const TensorView &x, void *out, Scratch scratch) {
    auto rows = thrust::make_transform_iterator(
        thrust::counting_iterator<int64_t>(0), RowOf{x.shape[1]});
    runWith(scratch, [&](void *space, size_t &bytes) {
      return cub::DeviceScan::InclusiveSumByKey(
          space, bytes, rows, x.as<const T>(), static_cast<T *>(out),
          x.numElements(), ::cuda::std::equal_to<>(), stream);
    });
  }

  template <class T, class Total>
  void foldAs(Fold how, const TensorView &x, void *result, Scratch scratch) {
    using Limits = std::numeric_limits<Total>;
    Total highest = Limits::has_infinity ? Limits::infinity() : Limits::max(),
          lowest = Limits::has_infinity ? -highest : Limits::min();
    Total start = how == Fold::Max ? lowest : how == Fold::Min ? highest : 0;
    runWith(scratch, [&](void *space, size_t &bytes) {
      return cub::DeviceReduce::TransformReduce(
          space, bytes, x.as<const T>(), static_cast<Total *>(result),
          x.numElements(), Combine{how}, Term<Total>{how == Fold::SumOfSquares},
          start, stream);
    });
  }

  cudaStream_t stream;
};

} // namespace

std::unique_ptr<pirc::gpu::Collectives>
pirc::cuda::createCub(cudaStream_t stream) {
  return std::make_unique<Cub>(stream);
}
