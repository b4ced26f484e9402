#ifndef PIRC_RUNTIME_TARGET_H
#define PIRC_RUNTIME_TARGET_H

#include "pirc/Runtime/KernelRegistry.h"

namespace pirc {

struct KernelChoice {
  const KernelDef *kernel;
  /// The op's own key, or a wider dtype that its operands must be cast to.
  DType dtype;
  Algorithm algorithm;
};

/// What a program is compiled for. A pass that wants to know whether a rewrite
/// would run well describes its candidate as a call, and asks.
struct Target {
  /// The first kernel that serves the call: each backend from the most tuned
  /// one down in the call's dtype, and then in each wider dtype. Appends the
  /// reasons of those that decline to `declined`.
  std::optional<KernelChoice> choose(const Call &call,
                                     std::string *declined = nullptr) const;
  /// The time for each of the call's operations, where that of a tuned kernel's
  /// direct algorithm is 1. Infinite if there is no kernel.
  double cost(const Call &call) const;
  /// Whether a tuned kernel serves the call.
  bool supports(const Call &call) const { return cost(call) <= 1; }

  const KernelRegistry *kernels;
  Place place = Place::Cpu;
  Cpu cpu = Cpu::host();
  std::vector<Backend> skipped;
};

} // namespace pirc

#endif // PIRC_RUNTIME_TARGET_H
