// refused: 'pd_op.swiglu' op needs 'shape' to have a fixed length of at most 9
func.func @main(%x: tensor<1x1x1x1x1x1x1x1x2xf32>) -> tensor<1x1x1x1x1x1x1x1x1xf32> {
  %0 = pd_op.swiglu(%x, none) : (tensor<1x1x1x1x1x1x1x1x2xf32>) -> tensor<1x1x1x1x1x1x1x1x1xf32>
  return %0 : tensor<1x1x1x1x1x1x1x1x1xf32>
}
