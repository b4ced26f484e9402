// Operands that may be complex. Most ops that take one have no kernel for it:
// DecomposeComplex.cpp writes them in terms of real and imaginary parts.

#ifndef PIRC_DIALECT_PDOP_COMPLEXBASE_TD
#define PIRC_DIALECT_PDOP_COMPLEXBASE_TD

include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_NumberOrComplex : Pd_Operand<"Data", "kNumber | kComplex">;
def Pd_FloatOrComplex : Pd_Operand<"Data", "kFloat | kComplex">;

#endif // PIRC_DIALECT_PDOP_COMPLEXBASE_TD
