#ifndef PIRC_KERNELS_SIMDSTEPS_H
#define PIRC_KERNELS_SIMDSTEPS_H

#include "pirc/Meta/Epilogue.h"

namespace pirc::simd {

/// out = the epilogue, less its bias, of `sums`. Both are f32 or bf16, and may
/// be the same memory. Where steps have inputs, the channels are the last axis.
void applyEpilogueSteps(const OpView &op, const Epilogue &epilogue,
                        const TensorView &sums, const TensorView &out);

} // namespace pirc::simd

#endif // PIRC_KERNELS_SIMDSTEPS_H
