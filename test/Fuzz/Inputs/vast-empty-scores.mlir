// refused: 'pd_op.matrix_nms' op cannot take the empty 1099511627776x0x4xf32
func.func @main() -> tensor<?x6xf32> {
  %boxes = pd_op.constant dense<> : tensor<1099511627776x0x4xf32>
  %scores = pd_op.constant dense<> : tensor<1099511627776x1x0xf32>
  %0:3 = pd_op.matrix_nms(%boxes, %scores) {score_threshold = 0, nms_top_k = 1, keep_top_k = 1}
      : (tensor<1099511627776x0x4xf32>, tensor<1099511627776x1x0xf32>) -> (tensor<?x6xf32>, none, none)
  return %0#0 : tensor<?x6xf32>
}
