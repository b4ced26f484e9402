include "pirc/Dialect/PdOp/PdOpBase.td"

def Pd_SquaredReluOp : Pd_UnaryOp<"squared_relu"> {
  let summary = "max(x, 0) squared";
}
