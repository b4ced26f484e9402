// Discrete Fourier transforms, frames of signals, and complex numbers.

#ifndef PIRC_DIALECT_PDOP_OPS_FOURIER_TD
#define PIRC_DIALECT_PDOP_OPS_FOURIER_TD

include "pirc/Dialect/PdOp/ComplexBase.td"
include "pirc/Dialect/PdOp/GradientBase.td"

defvar Pd_FftAttrs =
    (ins Pd_I64s<>:$axes,
         Pd_Choice<["backward", "forward", "ortho"]>:$normalization,
         Pd_Bool<"true">:$forward);

class Pd_FftOp<string mnemonic, dag args> : Pd_Op<mnemonic, args> {
  let workPerElement = "double(x.numElements() + out.numElements())";
}

def Pd_FftC2cOp : Pd_FftOp<"fft_c2c", !con((ins Pd_Complex:$x), Pd_FftAttrs)> {
  let summary = "The transform of complex numbers";
}

def Pd_FftR2cOp : Pd_FftOp<"fft_r2c",
    !con((ins Pd_Float:$x), Pd_FftAttrs, (ins Pd_Bool<"true">:$onesided))> {
  let summary = "The transform of real numbers; if onesided, half of the last axis";
  let amp = "Black";
}

def Pd_FftC2rOp : Pd_FftOp<"fft_c2r",
    !con((ins Pd_Complex:$x), Pd_FftAttrs, (ins Pd_I64<"0">:$last_dim_size))> {
  let summary = "The real transform of half a Hermitian signal";
}

class Pd_ComplexPartOp<string mnemonic> : Pd_Op<mnemonic, (ins Pd_Complex:$x)> {
  let rule = "out = {partType(x.dtype), x.shape}";
}

def Pd_RealOp : Pd_ComplexPartOp<"real"> {
  let summary = "The real part";
}

def Pd_ImagOp : Pd_ComplexPartOp<"imag"> {
  let summary = "The imaginary part";
}

def Pd_ComplexOp : Pd_Op<"complex", (ins Pd_Float:$real, Pd_Float:$imag)> {
  let summary = "real + i * imag";
  let rule = [{
    out = {complexType(real.dtype), broadcastShapes(real.shape, imag.shape)};
  }];
  let amp = "Black";
}

def Pd_AsComplexOp : Pd_Op<"as_complex", (ins Pd_Float:$x)> {
  let summary = "The pairs along the last axis, as complex numbers";
  let rule = [{
    require(x.rank() > 0, "needs pairs, not ", x);
    mergeSizes(x.shape.back(), 2, "has a last axis and a pair whose sizes");
    out = {complexType(x.dtype), x.shape.dropBack(1)};
  }];
  let amp = "Black";
}

def Pd_AsRealOp : Pd_Op<"as_real", (ins Pd_Complex:$x)> {
  let summary = "The real and imaginary parts, along a new last axis";
  let rule = "out = {partType(x.dtype), x.shape}; out.shape.append(2)";
}

def Pd_ConjOp : Pd_Op<"conj",
    (ins Pd_NumberOrComplex:$x),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The complex conjugate";
  let rule = "out = like(x)";
}

def Pd_AngleOp : Pd_Op<"angle",
    (ins Pd_FloatOrComplex:$x),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The argument of a complex number, from -pi to pi";
  let rule = "out = {partType(x.dtype), x.shape}";
}

def Pd_FrameOp : Pd_Op<"frame",
    (ins Pd_Tensor:$x, Pd_I32<>:$frame_length, Pd_I32<>:$hop_length,
         Pd_I32<"-1">:$axis),
    (outs Pd_Result:$out), ["MovesData"]> {
  let summary = "Cuts a signal into frames that may overlap";
  let description = [{
    The axis 0 becomes [frames, frame_length], and -1 [frame_length, frames].
  }];
}

def Pd_OverlapAddOp : Pd_Op<"overlap_add",
    (ins Pd_NumberOrComplex:$x, Pd_I32<>:$hop_length, Pd_I32<"-1">:$axis)> {
  let summary = "Adds frames, laid out as by frame, into one signal";
}

def Pd_StftOp : Pd_Op<"stft",
    (ins Pd_Float:$x, Pd_Float:$window, Pd_I32<>:$n_fft, Pd_I32<>:$hop_length,
         Pd_Bool<"false">:$normalized, Pd_Bool<"true">:$onesided),
    (outs Pd_Result:$out), ["Decomposed"]> {
  let summary = "The transforms of windowed frames: [batch, frequency, frame]";
}

def Pd_FftR2cGradOp : Pd_GradOfInputOp<Pd_FftR2cOp>;
def Pd_FrameGradOp : Pd_GradOfInputOp<Pd_FrameOp>;
def Pd_OverlapAddGradOp : Pd_GradOfInputOp<Pd_OverlapAddOp>;
def Pd_AngleGradOp : Pd_GradOfInputOp<Pd_AngleOp>;

#endif // PIRC_DIALECT_PDOP_OPS_FOURIER_TD
