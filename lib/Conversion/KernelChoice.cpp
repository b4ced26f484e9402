#include "KernelChoice.h"

#include "pirc/Dialect/PdOp/PassObserver.h"
#include "pirc/Dialect/PhiKernel/PhiKernel.h"
#include "pirc/Kernels/Registration.h"

using namespace mlir;
using namespace pirc;

/// Appends the reasons of the kernels that decline to `declined`.
static std::optional<KernelChoice> chooseOn(Place place, const Call &call,
                                            ArrayRef<Backend> skipped,
                                            std::string &declined) {
  for (DType dtype = call.keyType(); dtype != DType::None;
       dtype = widerType(dtype)) {
    std::vector<TensorView> operands(call.operands.begin(),
                                     call.operands.end());
    for (auto [index, operand] : llvm::enumerate(operands)) {
      DType needed = requiredDType(call.specOf(index), operand.dtype, dtype);
      if (needed != operand.dtype)
        operand = {needed, operand.shape};
    }
    Call widened = call;
    widened.operands = operands;
    for (const KernelDef &kernel : builtinKernels().kernelsOf(*call.schema)) {

      if (placeOf(kernel.backend) != place || !kernel.dtypes.contains(dtype) ||
          llvm::is_contained(skipped, kernel.backend))
        continue;
      const char *reason = kernel.declines(widened);
      if (!reason)
        return KernelChoice{&kernel, dtype};
      declined +=
          message("; ", nameOf(kernel.backend), " declines, as ", reason);
    }
  }
  return std::nullopt;
}

std::optional<KernelChoice> pirc::chooseKernel(pd::SchemaOp op, Place place,
                                               ArrayRef<Backend> skipped,
                                               bool mayFallBack) {
  pd::StaticCall described(op);
  Call call = described.get();
  std::string declined;
  std::optional<KernelChoice> choice = chooseOn(place, call, skipped, declined);
  if (!choice && place != Place::Cpu) {
    declined += message("; no GPU kernel takes it in ", call.keyType());
    if (mayFallBack)
      choice = chooseOn(Place::Cpu, call, skipped, declined);
  }
  if (!choice) {
    InFlightDiagnostic error = emitError(op.getLoc())
                               << message("no kernel for '", call.schema->name,
                                          "' in ", call.keyType(), declined);
    for (const KernelDef &kernel : builtinKernels().kernelsOf(*call.schema))
      error.attachNote() << message(nameOf(kernel.backend), " supports ",
                                    kernel.dtypes);
    return std::nullopt;
  }
  if (choice->dtype != call.keyType())
    declined += message("; no kernel takes it in ", call.keyType());
  Backend backend = choice->kernel->backend;
  pd::countStatistic(op, nameOf(backend));
  if (declined.empty())
    return choice;
  pd::countStatistic(op, "fallbacks");
  Diagnostic remark(op.getLoc(), DiagnosticSeverity::Remark);
  remark << message("'", call.schema->name, "' falls back to ", nameOf(backend),
                    " in ", choice->dtype, declined);
  remark.getMetadata().emplace_back(phi::KernelKeyAttr::get(
      op.getContext(), backend, layoutOf(call), choice->dtype));
  op.getContext()->getDiagEngine().emit(std::move(remark));
  return choice;
}
