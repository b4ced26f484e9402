func.func @main(%go: tensor<i1>) -> tensor<i1> {
  %0 = pd_op.while %go(%go) : (tensor<i1>, tensor<i1>) -> tensor<i1> {
  ^bb0(%same: tensor<i1>):
    pd_op.yield %same, %same : tensor<i1>, tensor<i1>
  }
  return %0 : tensor<i1>
}
