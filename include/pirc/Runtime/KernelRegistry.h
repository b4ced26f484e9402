#ifndef PIRC_RUNTIME_KERNELREGISTRY_H
#define PIRC_RUNTIME_KERNELREGISTRY_H

#include "pirc/Runtime/Cpu.h"
#include "pirc/Runtime/Kernel.h"

#include <map>

namespace pirc {

/// Who implements a kernel. On each device, selection prefers the later ones.
enum class Backend : uint8_t { Cpu, OneDnn, Simd, Gpu, Cub, Cublas, Cudnn };

std::string_view nameOf(Backend backend);
std::string_view nameOf(Layout layout);
std::string_view nameOf(Algorithm algorithm);
std::optional<Algorithm> parseAlgorithm(std::string_view name);
std::optional<Backend> parseBackend(std::string_view name);
std::optional<Layout> parseLayout(std::string_view name);
constexpr Place placeOf(Backend backend) {
  return backend >= Backend::Gpu ? Place::Gpu : Place::Cpu;
}

/// What a kernel supports. GPU kernels are always linked, so that a program can
/// be lowered for a device that is absent.
struct KernelDef {
  const OpSchema *op;
  Backend backend;
  DTypeSet dtypes;
  /// In `call`, sizes may be unknown, and constants have their data, on the
  /// host.
  std::unique_ptr<Kernel> (*create)(const Call &call) = nullptr;
  Layout layout = Layout::Any;
  /// Why the kernel cannot serve a call, or null if it can. It is the same on
  /// every machine, so that valid IR is too.
  const char *(*predicate)(const Call &call) = nullptr;
  /// Why it should not be chosen for this CPU, though it can serve the call.
  const char *(*yields)(const Call &call, const Cpu &cpu) = nullptr;
  /// Null if it has only the direct one.
  Algorithm (*chooseAlgorithm)(const Call &call, const Cpu &cpu) = nullptr;

  /// As `predicate`, for a call of one of `dtypes`; checks the layout and the
  /// algorithm too.
  const char *declines(const Call &call) const;
  /// Where the kernel needs an operand; nothing if anywhere will do.
  std::optional<Place> placeOf(const OperandSpec &operand) const;
};

/// The dtype in which a kernel keyed by `key` needs an operand.
DType requiredDType(const OperandSpec &operand, DType actual, DType key);

class KernelRegistry {
public:
  /// Refuses a second kernel with the same op, backend and dtype.
  void add(const KernelDef &kernel);

  const KernelDef *find(const OpSchema &op, Backend backend, DType dtype) const;
  /// An op's kernels, the preferred ones first.
  std::span<const KernelDef> kernelsOf(const OpSchema &op) const;

private:
  std::map<const OpSchema *, std::vector<KernelDef>> kernels;
};

/// Runs a call once with its portable kernel, outside any plan, and returns
/// the results. `call.results` says which are wanted.
std::vector<Tensor> evaluate(const KernelRegistry &registry, const Call &call);

} // namespace pirc

#endif // PIRC_RUNTIME_KERNELREGISTRY_H
