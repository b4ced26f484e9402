#include "pirc/Kernels/Bodies/Activation.h"
#include "pirc/Kernels/Portable.h"
#include "pirc/Meta/ActivationOps.h"

using namespace pirc;

/// Those of the ops that fuse are in Chain.cpp.
void pirc::addActivationKernels(KernelRegistry &r) {
  using namespace ops;
  addUnary<Elu, body::Elu>(r, Floats());
  addUnary<Selu, body::Selu>(r, Floats());
  addUnary<Celu, body::Celu>(r, Floats());
  addUnary<Softsign, body::Softsign>(r, Floats());
  addUnary<Hardtanh, body::Hardtanh>(r, Floats());
  addUnary<Logsigmoid, body::Logsigmoid>(r, Floats());
  addUnary<ThresholdedRelu, body::ThresholdedRelu>(r, Floats());
  addUnary<Softplus, body::Softplus>(r, Floats());
  addUnary<Softshrink, body::Softshrink>(r, Floats());
  addUnary<Hardshrink, body::Hardshrink>(r, Floats());
  addUnary<TanhShrink, body::TanhShrink>(r, Floats());
  addUnary<Stanh, body::Stanh>(r, Floats());
  addUnary<Logit, body::Logit>(r, Floats());
}
