// Several elementwise ops in one pass. The host interprets their steps; for the
// GPU, they become template arguments.

#include "pirc/Meta/Chain.h"

#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ChainOps.h"

using namespace pirc;

namespace pirc::body {

template <class T>
T applyStep(int kind, T x, T y, double a, double b) {
  switch (kind) {
  case ChainStep::Add:
    return x + y;
  case ChainStep::Subtract:
    return x - y;
  case ChainStep::Multiply:
    return x * y;
  case ChainStep::Divide:
    return x / y;
  case ChainStep::Maximum:
    return Larger()(x, y);
  case ChainStep::Minimum:
    return Smaller()(x, y);
  case ChainStep::Scale:
    return x * T(a) + T(b);
  case ChainStep::Clip:
    return x < T(a) ? T(a) : x > T(b) ? T(b) : x;
  case ChainStep::Abs:
    return std::abs(x);
  case ChainStep::Square:
    return x * x;
  case ChainStep::Sqrt:
    return std::sqrt(x);
  case ChainStep::Rsqrt:
    return 1 / std::sqrt(x);
  case ChainStep::Reciprocal:
    return 1 / x;
  case ChainStep::Exp:
    return std::exp(x);
  case ChainStep::Log:
    return std::log(x);
  case ChainStep::Erf:
    return std::erf(x);
  case ChainStep::Round:
    return std::rint(x);
  case ChainStep::RoundAway:
    return std::round(x);
  default:
    return Activation{Activation::Kind(kind - ChainStep::Activate), a, b}(x);
  }
}

template <int kKind, int kX, int kY>
struct Step {
  template <class T>
  static T of(const T *values, const double *constants) {
    return applyStep(kKind, values[kX], values[kY], constants[0], constants[1]);
  }
};

template <class... Steps>
struct Chain {
  template <class T, class... Ts>
  T operator()(T first, Ts... others) const {
    constexpr int kInputs = 1 + sizeof...(Ts);
    T values[kInputs + sizeof...(Steps)] = {first, others...};
    int step = 0;
    ((values[kInputs + step] = Steps::of(values, constants + 2 * step), ++step),
     ...);
    return values[kInputs + step - 1];
  }
  double constants[2 * sizeof...(Steps)];
};

} // namespace pirc::body

namespace {

class ChainKernel final : public Kernel {
public:
  explicit ChainKernel(const Call &call)
      : steps(parseChain(ops::FusedElementwise(call).steps,
                         call.operands.size())) {
    for (const ChainStep &step : steps)
      type += message(type.empty() ? "pirc::body::Chain<" : ", ",
                      "pirc::body::Step<", step.kind, ", ", step.x, ", ",
                      step.y, ">");
    type += ">";
  }

  void run(const Call &call) const override {
    ops::FusedElementwise op(call);
    if (streamOf(op))
      return launchMap(
          op, op.out,
          {type, op.constants.data(), op.constants.size() * sizeof(double)},
          op.inputs);

    std::vector<Dims> strides;
    for (const TensorView &input : op.inputs)
      strides.push_back(broadcastStrides(input.shape, op.out.shape));
    Walk walk(op.out.shape, strides);
    forHostRanges(
        op, walk.size(), /*cost=*/64, [&](int64_t begin, int64_t end) {
          std::array<double, ChainStep::kMaxInputs + ChainStep::kMaxSteps>
              values{};
          for (int64_t i = begin; i < end; ++i) {
            size_t count = 0;
            for (Walk::Offsets at = walk.offsetsAt(i); count < op.inputs.size();
                 ++count)
              values[count] = loadFloat(op.inputs[count], at[count]);
            for (size_t s = 0; s < steps.size(); ++s)
              values[count++] = body::applyStep(
                  steps[s].kind, values[steps[s].x], values[steps[s].y],
                  op.constants[2 * s], op.constants[2 * s + 1]);
            store(op.out, i, values[count - 1]);
          }
        });
  }

private:
  std::vector<ChainStep> steps;
  std::string type;
};

} // namespace

void pirc::addChainKernels(KernelRegistry &registry) {
  registry.add({&ops::FusedElementwise::kSchema, Backend::Cpu, kFloat,
                createKernel<ChainKernel>});
}
