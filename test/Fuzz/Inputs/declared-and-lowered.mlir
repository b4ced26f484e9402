// refused: yields 2xi8 for a result of 2xf64
#cpu = #phi_kernel.place<cpu>
func.func @main(%x: tensor<2xi8, #cpu>) -> tensor<2xf64, #cpu> attributes {phi_kernel.device = "cpu", pd_op.declared_types} {
  %c = pd_op.constant dense<true> : tensor<i1, #cpu>
  %0 = pd_op.if %c : tensor<i1, #cpu> -> tensor<2xf64, #cpu> {
    pd_op.yield %x : tensor<2xi8, #cpu>
  } else {
    pd_op.yield %x : tensor<2xi8, #cpu>
  }
  return %0 : tensor<2xf64, #cpu>
}
