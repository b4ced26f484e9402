// refused: a value is 2xf32, but the program was compiled for 4096xf32
#cpu = #phi_kernel.place<cpu>
func.func @main(%x: tensor<2xf32, #cpu>) -> tensor<4096xf32, #cpu> attributes {phi_kernel.device = "cpu"} {
  %c = pd_op.constant dense<true> : tensor<i1, #cpu>
  %0 = phi_kernel.call exp<cpu, any, f32>(%x) : (tensor<2xf32, #cpu>) -> tensor<?xf32, #cpu>
  %1 = pd_op.if %c : tensor<i1, #cpu> -> tensor<4096xf32, #cpu> {
    pd_op.yield %0 : tensor<?xf32, #cpu>
  } else {
    pd_op.yield %0 : tensor<?xf32, #cpu>
  }
  return %1 : tensor<4096xf32, #cpu>
}
