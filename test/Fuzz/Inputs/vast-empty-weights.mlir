// refused: cannot take the empty 1099511627776x0x4xf32
func.func @main(%x: tensor<?x0xf32>) -> tensor<1099511627776x?x4xf32> {
  %y = pd_op.constant dense<> : tensor<1099511627776x0x4xf32>
  %0 = pd_op.matmul(%x, %y) : (tensor<?x0xf32>, tensor<1099511627776x0x4xf32>) -> tensor<1099511627776x?x4xf32>
  return %0 : tensor<1099511627776x?x4xf32>
}
