module {
  func.func @main(%arg0: tensor<?x4xf32>, %arg1: tensor<4x4xf32>, %arg2: tensor<4xf32>) -> (tensor<?x4xf32>, tensor<?x4xf32>) {
    %0 = pd_op.constant dense<5.000000e-01> : tensor<1xf64>
    %1 = pd_op.fusion -> tensor<?x4xf32> {
      %3 = pd_op.fused_matmul(%arg0, %arg1, %arg2, %arg0) : (tensor<?x4xf32>, tensor<4x4xf32>, tensor<4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
      %4 = pd_op.elementwise_prelu(%3, %arg2) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
      %5 = pd_op.scale(%4, %0) {bias = 1.000000e+00} : (tensor<?x4xf32>, tensor<1xf64>) -> tensor<?x4xf32>
      pd_op.yield %5 : tensor<?x4xf32>
    }
    %2 = pd_op.fusion -> tensor<?x4xf32> {
      %3 = pd_op.mish(%arg0) : (tensor<?x4xf32>) -> tensor<?x4xf32>
      %4 = pd_op.subtract(%3, %1) : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
      pd_op.yield %4 : tensor<?x4xf32>
    }
    return %1, %2 : tensor<?x4xf32>, tensor<?x4xf32>
  }
}

