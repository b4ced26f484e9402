// Discrete Fourier transforms, and the parts of complex numbers.

#ifndef PIRC_DIALECT_PDOP_OPS_FOURIER_TD
#define PIRC_DIALECT_PDOP_OPS_FOURIER_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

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

#endif // PIRC_DIALECT_PDOP_OPS_FOURIER_TD
