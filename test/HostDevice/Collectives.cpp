#include "Machine.h"
#include "pirc/Support/Elements.h"

#include <numeric>

using namespace pirc;
using namespace pirc::test;

namespace {

struct Loops final : gpu::Collectives {
  explicit Loops(Enqueue enqueue) : enqueue(std::move(enqueue)) {}

  void sortRows(const TensorView &keys, const int64_t *values, void *,
                int64_t *sortedValues, Scratch) override {
    expectOnDevice(keys.data, keys.numBytes());
    enqueue([=] {
      auto keyAt = [&](int64_t i) {
        return keys.dtype == DType::I64 ? keys.as<uint64_t>()[i]
                                        : keys.as<uint32_t>()[i];
      };
      std::vector<int64_t> order(keys.numElements());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](int64_t i) {
        return std::pair(i / keys.shape[1], keyAt(i));
      });
      std::ranges::transform(order, sortedValues,
                             [&](int64_t i) { return values[i]; });
    });
  }

  void scanRows(const TensorView &x, void *out, Scratch) override {
    expectOnDevice(x.data, x.numBytes());
    enqueue([=] {
      visitReal(x.dtype, [&]<class T>() {
        if constexpr (sizeof(T) >= 4)
          for (int64_t at = 0; at < x.numElements(); at += x.shape[1])
            std::partial_sum(x.as<T>() + at, x.as<T>() + at + x.shape[1],
                             static_cast<T *>(out) + at);
      });
    });
  }

  void select(const uint8_t *flags, int64_t size, int64_t *positions,
              int64_t *count, Scratch) override {
    expectOnDevice(flags, size);
    enqueue([=] {
      *count = 0;
      for (int64_t i = 0; i < size; ++i)
        if (flags[i])
          positions[(*count)++] = i;
    });
  }

  void fold(Fold how, const TensorView &x, void *result, Scratch) override {
    expectOnDevice(x.data, x.numBytes());
    auto foldWith = [=](auto load) {
      auto total = how == Fold::Max || how == Fold::Min ? load(x, 0) : 0;
      for (int64_t i = 0; i < x.numElements(); ++i) {
        auto value = load(x, i);
        total = std::isnan(value)  ? value
                : how == Fold::Max ? std::max(total, value)
                : how == Fold::Min
                    ? std::min(total, value)
                    : total + value * (how == Fold::Sum ? 1 : value);
      }
      store({computeType(x.dtype), {}, result}, 0, total);
    };
    enqueue([=] {
      x.dtype == DType::I64 ? foldWith(loadInt) : foldWith(loadFloat);
    });
  }

  void histogram(const int64_t *values, int size, int bins, int64_t *counts,
                 Scratch) override {
    expectOnDevice(counts, bins * sizeof(int64_t));
    enqueue([=] {
      std::fill_n(counts, bins, 0);
      for (int64_t value : std::span(values, size))
        ++counts[value];
    });
  }

  Enqueue enqueue;
};

} // namespace

std::unique_ptr<gpu::Collectives> test::createCollectives(Enqueue enqueue) {
  return std::make_unique<Loops>(std::move(enqueue));
}
