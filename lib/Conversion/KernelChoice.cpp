#include "KernelChoice.h"

#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"

using namespace mlir;
using namespace pirc;

std::optional<KernelChoice> pirc::chooseKernel(const pd::CallSite &site,
                                               Location loc, Target target,
                                               bool mayFallBack) {
  pd::StaticCall described = site.describe();
  Call call = described.get();
  std::string declined;
  std::optional<KernelChoice> choice = target.choose(call, &declined);
  if (!choice && std::exchange(target.place, Place::Cpu) != Place::Cpu) {
    declined += message("; no GPU kernel takes it in ", call.keyType());
    if (mayFallBack)
      choice = target.choose(call, &declined);
  }
  if (!choice) {
    InFlightDiagnostic error = emitError(loc)
                               << message("no kernel for '", call.schema->name,
                                          "' in ", call.keyType(), declined);
    for (const KernelDef &kernel : target.kernels->kernelsOf(*call.schema))
      error.attachNote() << message(nameOf(kernel.backend), " supports ",
                                    kernel.dtypes);
    return std::nullopt;
  }
  if (choice->dtype != call.keyType())
    declined += message("; no kernel takes it in ", call.keyType());
  Backend backend = choice->kernel->backend;
  pd::countStatistic(site.last, nameOf(backend));
  if (declined.empty())
    return choice;
  pd::countStatistic(site.last, "fallbacks");
  Diagnostic remark(loc, DiagnosticSeverity::Remark);
  remark << message("'", call.schema->name, "' falls back to ", nameOf(backend),
                    " in ", choice->dtype, declined);
  remark.getMetadata().emplace_back(
      phi::KernelKeyAttr::get(loc.getContext(), backend, call.layout(),
                              choice->dtype, choice->algorithm));
  loc.getContext()->getDiagEngine().emit(std::move(remark));
  return choice;
}
