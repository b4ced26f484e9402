// Times a model of one op through the C++ interface, beside the same work in a
// plain loop.  usage: utils/build pirc-latency && build/bin/pirc-latency

#include "pirc/Model.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

template <class Work>
static double medianMicroseconds(Work work) {
  using Clock = std::chrono::steady_clock;
  constexpr int kCalls = 10000;
  std::array<double, 21> batches;
  for (double &time : batches) {
    Clock::time_point start = Clock::now();
    for (int i = 0; i < kCalls; ++i)
      work();
    time = std::chrono::duration<double, std::micro>(Clock::now() - start)
               .count() /
           kCalls;
  }
  std::ranges::sort(batches);
  return batches[batches.size() / 2];
}

int main() {
  pirc::Session session = pirc::Model::loadFromMemory(R"(
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %0 = pd_op.relu(%x) : (tensor<?xf32>) -> tensor<?xf32>
      return %0 : tensor<?xf32>
    })")
                              .session();
  std::array<float, 16> x{};
  std::array<volatile float, 16> y{};
  std::array<pirc::TensorView, 1> inputs{
      {{pirc::DType::F32, {x.size()}, x.data()}}};
  std::array<pirc::Tensor, 1> outputs;
  std::printf("by position: %.3f us\n",
              medianMicroseconds([&] { session.run(inputs, outputs); }));
  std::printf("by name: %.3f us\n",
              medianMicroseconds([&] { session.run({{"arg0", inputs[0]}}); }));
  std::printf("a plain loop: %.3f us\n", medianMicroseconds([&] {
                std::ranges::transform(
                    x, y.begin(), [](float v) { return std::max(v, 0.0F); });
              }));
}
