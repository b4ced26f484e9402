#include "Machine.h"
#include "pirc/Support/Elements.h"

#include <numeric>

using namespace pirc;
using namespace pirc::test;

namespace {

struct Buffer {
  const TensorView &checked(int64_t i) const {
    expectOnDevice(view.as<char>() + i * sizeOf(view.dtype),
                   sizeOf(view.dtype));
    return view;
  }
  double operator[](int64_t i) const { return loadFloat(checked(i), i); }
  void set(int64_t i, double value) const { store(checked(i), i, value); }
  TensorView view;
};

template <size_t kCount>
std::array<Buffer, kCount> buffersOf(DType dtype,
                                     std::span<void *const> addresses) {
  std::array<Buffer, kCount> buffers;
  for (size_t i = 0; i < kCount; ++i) {
    expectOnDevice(addresses[i], addresses[i] != nullptr, /*alignment=*/16);
    buffers[i] = {{dtype, {}, addresses[i]}};
  }
  return buffers;
}

int64_t at(const gpu::Array4 &array, int64_t a, int64_t b, int64_t c,
           int64_t d) {
  return a * array.strides[0] + b * array.strides[1] + c * array.strides[2] +
         d * array.strides[3];
}

template <class Body>
void forIndices(const std::array<int64_t, 4> &sizes, Body body) {
  for (int64_t a = 0; a < sizes[0]; ++a)
    for (int64_t b = 0; b < sizes[1]; ++b)
      for (int64_t c = 0; c < sizes[2]; ++c)
        for (int64_t d = 0; d < sizes[3]; ++d)
          body(a, b, c, d);
}

} // namespace

Loop test::loopFor(const gpu::Gemm &p) {
  return [p](std::span<void *const> addresses) {
    auto [a, b, c, bias, d] = buffersOf<5>(p.dtype, addresses);
    auto offset = [](const gpu::Gemm::Operand &x, int64_t batch, int64_t row,
                     int64_t column) {
      return batch * x.batchStride + (x.isTransposed
                                          ? column + row * x.leading
                                          : row + column * x.leading);
    };
    forIndices({1, p.batch, p.n, p.m}, [&](int64_t, int64_t batch,
                                           int64_t column, int64_t row) {
      int64_t index = (batch * p.n + column) * p.m + row;
      double x = (p.hasC ? c[index] : 0) + (p.hasBias ? bias[row] : 0);
      for (int64_t i = 0; i < p.k; ++i)
        x += a[offset(p.a, batch, row, i)] * b[offset(p.b, batch, i, column)];
      double gelu =
          x / 2 *
          (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
      d.set(index, p.activation == gpu::Gemm::Relu       ? std::max(x, 0.0)
                   : p.activation == gpu::Gemm::GeluTanh ? gelu
                                                         : x);
    });
  };
}

Loop test::loopFor(const gpu::Convolution &p) {
  for (int axis : {0, 1})
    require(p.y.sizes[2 + axis] ==
                (p.x.sizes[2 + axis] + 2 * p.padding[axis] -
                 p.dilations[axis] * (p.w.sizes[2 + axis] - 1) - 1) /
                        p.strides[axis] +
                    1,
            "describes a convolution whose sizes disagree");
  return [p](std::span<void *const> addresses) {
    auto [source, w, z, bias, result] = buffersOf<5>(p.dtype, addresses);
    const gpu::Array4 &out = p.isBackward ? p.x : p.y;
    std::vector<double> sums(Dims(out.sizes).product());
    int64_t depth = p.w.sizes[1],
            filters = p.y.sizes[1] / (p.x.sizes[1] / depth);
    forIndices(p.y.sizes, [&](int64_t n, int64_t k, int64_t row,
                              int64_t column) {
      forIndices({1, depth, p.w.sizes[2], p.w.sizes[3]}, [&](int64_t, int64_t c,
                                                             int64_t i,
                                                             int64_t j) {
        int64_t top = row * p.strides[0] - p.padding[0] + i * p.dilations[0],
                left =
                    column * p.strides[1] - p.padding[1] + j * p.dilations[1];
        int64_t x = at(p.x, n, k / filters * depth + c, top, left),
                y = at(p.y, n, k, row, column);
        if (top >= 0 && top < p.x.sizes[2] && left >= 0 && left < p.x.sizes[3])
          sums[p.isBackward ? x : y] +=
              source[p.isBackward ? y : x] * w[at(p.w, k, c, i, j)];
      });
    });
    forIndices(out.sizes,
               [&](int64_t n, int64_t k, int64_t row, int64_t column) {
                 int64_t index = at(out, n, k, row, column);
                 double x = sums[index] + (p.hasZ ? z[index] : 0) +
                            (p.hasBias ? bias[k] : 0);
                 result.set(index, p.hasRelu ? std::max(x, 0.0) : x);
               });
  };
}

Loop test::loopFor(const gpu::Attention &p) {
  return [p](std::span<void *const> addresses) {
    auto [q, k, v, out] = buffersOf<4>(p.dtype, addresses);
    forIndices(p.out.sizes, [&](int64_t batch, int64_t head, int64_t query,
                                int64_t depth) {
      long double total = 0, sum = 0;
      for (int64_t key = 0; key < p.k.sizes[2]; ++key) {
        long double score = 0;
        for (int64_t d = 0; d < p.q.sizes[3]; ++d)
          score += p.scale * q[at(p.q, batch, head, query, d)] *
                   k[at(p.k, batch, head, key, d)];
        total += std::exp(score);
        sum += std::exp(score) * v[at(p.v, batch, head, key, depth)];
      }
      out.set(at(p.out, batch, head, query, depth), double(sum / total));
    });
  };
}

Loop test::loopFor(const gpu::AffineGrid &p) {
  return [p](std::span<void *const> addresses) {
    auto [theta, grid] = buffersOf<2>(p.dtype, addresses);
    int64_t index = 0;
    forIndices({p.batch, p.height, p.width, 2}, [&](int64_t n, int64_t y,
                                                    int64_t x, int64_t axis) {
      int64_t row = 6 * n + 3 * axis;
      grid.set(index++, theta[row] * (2.0 * x / (p.width - 1) - 1) +
                            theta[row + 1] * (2.0 * y / (p.height - 1) - 1) +
                            theta[row + 2]);
    });
  };
}
