#include "pirc/Kernels/Portable.h"

/// They all fuse, so Chain.cpp makes their kernels from their scalar forms.
void pirc::addActivationKernels(KernelRegistry &) {}
