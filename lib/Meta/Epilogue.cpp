#include "pirc/Meta/Epilogue.h"

using namespace pirc;

std::optional<Activation> Activation::named(std::string_view name, double alpha,
                                            double beta) {
  static constexpr std::pair<std::string_view, Kind> kKinds[] = {
      {"identity", Identity},
      {"relu", Relu},
      {"relu6", Relu6},
      {"leaky_relu", LeakyRelu},
      {"sigmoid", Sigmoid},
      {"tanh", Tanh},
      {"hardswish", HardSwish},
      {"hardsigmoid", HardSigmoid},
      {"swish", Swish},
      {"silu", Swish},
      {"gelu", Gelu}};
  for (auto [known, kind] : kKinds)
    if (name == known)
      return Activation{kind == Gelu && alpha != 0 ? GeluTanh : kind, alpha,
                        beta};
  return std::nullopt;
}

std::optional<Activation> Activation::of(const Call &call) {
  return named(call.schema->name, call.numberAttr(0), call.numberAttr(1));
}
