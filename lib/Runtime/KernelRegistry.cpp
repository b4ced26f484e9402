#include "pirc/Runtime/KernelRegistry.h"
#include "pirc/Meta/Steps.h"

using namespace pirc;
using std::string_view;

static constexpr string_view kBackends[] = {"cpu", "onednn", "simd", "gpu",
                                            "cub", "cublas", "cudnn"};
static constexpr string_view kLayouts[] = {"any", "NCHW", "NHWC"};
static constexpr string_view kAlgorithms[] = {"direct", "winograd"};

template <class Enum>
static std::optional<Enum> parse(std::span<const string_view> names,
                                 string_view name) {
  auto found = std::ranges::find(names, name);
  if (found == names.end())
    return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

string_view pirc::nameOf(Backend backend) {
  return kBackends[static_cast<size_t>(backend)];
}

string_view pirc::nameOf(Layout layout) {
  return kLayouts[static_cast<size_t>(layout)];
}

std::optional<Backend> pirc::parseBackend(string_view name) {
  return parse<Backend>(kBackends, name);
}

std::optional<Layout> pirc::parseLayout(string_view name) {
  return parse<Layout>(kLayouts, name);
}

string_view pirc::nameOf(Algorithm algorithm) {
  return kAlgorithms[static_cast<size_t>(algorithm)];
}

std::optional<Algorithm> pirc::parseAlgorithm(string_view name) {
  return parse<Algorithm>(kAlgorithms, name);
}

const char *KernelDef::declines(const Call &call) const {
  if (layout != Layout::Any && layout != call.layout())
    return "it needs another layout";
  if (call.algorithm != Algorithm::Direct && !chooseAlgorithm)
    return "it has no such algorithm";
  if (!call.steps.empty() && takesProducer(*op) && backend != Backend::Simd)
    return "it takes no fused producer";
  return predicate ? predicate(call) : nullptr;
}

std::optional<Place> KernelDef::placeOf(const OperandSpec &operand) const {
  if (operand.role == Role::Type)
    return std::nullopt;
  bool isOnHost = operand.role == Role::Host || operand.role == Role::Shape;
  return isOnHost ? Place::Cpu : pirc::placeOf(backend);
}

DType pirc::requiredDType(const OperandSpec &operand, DType actual, DType key) {
  switch (operand.role) {
  case Role::Data:
  case Role::Weights:
    return key;
  case Role::Param:
    return key == DType::F64 ? key : DType::F32;
  case Role::Index:
    return DType::I64;
  default:
    return actual;
  }
}

void KernelRegistry::add(const KernelDef &kernel) {
  std::vector<KernelDef> &list = kernels[kernel.op];
  for (const KernelDef &other : list)
    require(other.backend != kernel.backend ||
                !other.dtypes.overlaps(kernel.dtypes),
            "'", kernel.op->name, "' has two ", nameOf(kernel.backend),
            " kernels for ", kernel.dtypes);
  list.insert(std::ranges::upper_bound(list, kernel.backend, std::greater(),
                                       &KernelDef::backend),
              kernel);
}

const KernelDef *KernelRegistry::find(const OpSchema &op, Backend backend,
                                      DType dtype) const {
  for (const KernelDef &kernel : kernelsOf(op))
    if (kernel.backend == backend && kernel.dtypes.contains(dtype))
      return &kernel;
  return nullptr;
}

std::span<const KernelDef> KernelRegistry::kernelsOf(const OpSchema &op) const {
  auto found = kernels.find(&op);
  return found == kernels.end() ? std::span<const KernelDef>() : found->second;
}
