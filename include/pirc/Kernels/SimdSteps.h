#ifndef PIRC_KERNELS_SIMDSTEPS_H
#define PIRC_KERNELS_SIMDSTEPS_H

#include "pirc/Meta/Epilogue.h"

namespace pirc::simd {

/// out = the epilogue, less its bias, of `sums`. Both are f32 or bf16, and may
/// be the same memory. Where steps have inputs, the channels are the last axis.
void applyEpilogueSteps(const OpView &op, const Epilogue &epilogue,
                        const TensorView &sums, const TensorView &out);

/// Writes a quantised layer's result, given the i32 sums of its plain levels
/// and what `subtractZeroPoints` gives. It overwrites the sums.
void finishQuantized(const Call &call, const int32_t *offsets,
                     const TensorView &sums);

} // namespace pirc::simd

#endif // PIRC_KERNELS_SIMDSTEPS_H
