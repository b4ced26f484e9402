#include "pirc/Kernels/Portable.h"

// Every op of this family is decomposed.
void pirc::addQuantizeKernels(KernelRegistry &) {}
