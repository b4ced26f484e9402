// Special functions, element by element.

#ifndef PIRC_DIALECT_PDOP_OPS_SPECIAL_TD
#define PIRC_DIALECT_PDOP_OPS_SPECIAL_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

let amp = "Black", workPerElement = "200" in {
def Pd_LgammaOp : Pd_UnaryOp<"lgamma"> {
  let summary = "log |gamma(x)|";
  let description = [{
    Paddle's `gammaln` imports as this.
  }];
}

def Pd_DigammaOp : Pd_UnaryOp<"digamma"> {
  let summary = "The derivative of lgamma";
}

def Pd_PolygammaOp : Pd_UnaryOp<"polygamma", (ins Pd_I32<>:$n)> {
  let summary = "The nth derivative of digamma";
  let rule = [{
    requireAtLeast(Dims{n}, 0, "n");
    out = like(x);
  }];
}

def Pd_ErfinvOp : Pd_UnaryOp<"erfinv"> {
  let summary = "The inverse of the error function";
}

def Pd_I0Op : Pd_UnaryOp<"i0"> {
  let summary = "The modified Bessel function of order 0";
}

def Pd_I0eOp : Pd_UnaryOp<"i0e"> {
  let summary = "i0(x) * exp(-|x|)";
}

def Pd_I1Op : Pd_UnaryOp<"i1"> {
  let summary = "The modified Bessel function of order 1";
}

def Pd_I1eOp : Pd_UnaryOp<"i1e"> {
  let summary = "i1(x) * exp(-|x|)";
}

def Pd_GammainccOp : Pd_Op<"gammaincc", (ins Pd_Float:$x, Pd_Float:$y)> {
  let summary = "The regularised upper incomplete gamma function of order x, at y";
  let rule = [{
    out = {x.dtype, mergeShapes(x.shape, y.shape, "has inputs whose shapes")};
  }];
}
}

#endif // PIRC_DIALECT_PDOP_OPS_SPECIAL_TD
