#ifndef PIRC_LIB_CONVERSION_KERNELCHOICE_H
#define PIRC_LIB_CONVERSION_KERNELCHOICE_H

#include "pirc/Dialect/PdOp/StaticCall.h"
#include "pirc/Runtime/KernelRegistry.h"

namespace pirc {

struct KernelChoice {
  const KernelDef *kernel;
  /// The op's own key, or a wider dtype that its operands must be cast to.
  DType dtype;
};

/// Finds the first kernel that serves an op, in this order:
///
/// 1. on `place`, each backend from the most tuned one down, in the op's dtype;
/// 2. the same, in each wider dtype;
/// 3. if `place` is the GPU and `mayFallBack`, all of that on the CPU.
///
/// Explains a fallback in a remark, whose metadata is the kernel's key. Reports
/// an error if there is no kernel.
std::optional<KernelChoice> chooseKernel(pd::SchemaOp op, Place place,
                                         llvm::ArrayRef<Backend> skipped,
                                         bool mayFallBack);

} // namespace pirc

#endif // PIRC_LIB_CONVERSION_KERNELCHOICE_H
