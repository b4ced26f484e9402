// refused: 'pd_op.nonzero' op gives 2x1xi64, but the program was compiled for 9x1xi64
#cpu = #phi_kernel.place<cpu>
func.func @main() -> tensor<9x1xi64, #cpu> attributes {phi_kernel.device = "cpu"} {
  %x = pd_op.constant dense<true> : tensor<2xi1, #cpu>
  %0 = phi_kernel.call nonzero<cpu, any, i64>(%x) : (tensor<2xi1, #cpu>) -> tensor<9x1xi64, #cpu>
  return %0 : tensor<9x1xi64, #cpu>
}
