#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ViewOps.h"

using namespace pirc;

/// A plan gives a view its operand's memory and runs nothing. These kernels
/// serve constant folding.
template <class... Ops>
static void addCopies(KernelRegistry &registry) {
  (addPortable<Ops>(registry, kAnyDType,
                    [](const Ops &op) { copyElements(op, op.x, op.out); }),
   ...);
}

void pirc::addViewKernels(KernelRegistry &registry) {
  using namespace ops;
  addCopies<Assign, ShareData, Reshape, Flatten, Squeeze, GuardedSqueeze,
            Unsqueeze>(registry);
}
