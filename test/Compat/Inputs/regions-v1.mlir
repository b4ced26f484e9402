module {
  func.func @main() -> (tensor<2x2xi64> {pd_op.name = "before"}, tensor<2x2xi64> {pd_op.name = "original"}, tensor<4xi64> {pd_op.name = "alias"}, tensor<2x2xi64> {pd_op.name = "branched"}, tensor<i64> {pd_op.name = "counter"}, tensor<4xi64> {pd_op.name = "looped"}) attributes {pd_op.declared_types} {
    %0 = pd_op.assign_value() {shape = [2, 2], dtype = i64, values = [1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]} : () -> tensor<2x2xi64>
    %1 = pd_op.assign(%0) : (tensor<2x2xi64>) -> tensor<2x2xi64>
    %2 = pd_op.share_data(%0) : (tensor<2x2xi64>) -> tensor<2x2xi64>
    %3 = pd_op.flatten(%2) {start_axis = 0} : (tensor<2x2xi64>) -> tensor<4xi64>
    %4 = pd_op.shape64(%0) : (tensor<2x2xi64>) -> tensor<2xi64>
    %5 = pd_op.reshape(%3, %4) : (tensor<4xi64>, tensor<2xi64>) -> tensor<2x2xi64>
    %6 = pd_op.add(%3, %3) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
    %7 = pd_op.shape64(%5) : (tensor<2x2xi64>) -> tensor<2xi64>
    %8 = pd_op.reshape(%6, %7) : (tensor<4xi64>, tensor<2xi64>) -> tensor<2x2xi64>
    %9 = pd_op.full() {shape = [], value = 1.000000e+00, dtype = i1} : () -> tensor<i1>
    %10:2 = pd_op.if %9 : tensor<i1> -> tensor<2x2xi64>, tensor<4xi64> {
      %14 = pd_op.square(%6) : (tensor<4xi64>) -> tensor<4xi64>
      %15 = pd_op.shape64(%8) : (tensor<2x2xi64>) -> tensor<2xi64>
      %16 = pd_op.reshape(%14, %15) : (tensor<4xi64>, tensor<2xi64>) -> tensor<2x2xi64>
      pd_op.yield %16, %14 : tensor<2x2xi64>, tensor<4xi64>
    } else {
      %14 = pd_op.subtract(%8, %8) : (tensor<2x2xi64>, tensor<2x2xi64>) -> tensor<2x2xi64>
      %15 = pd_op.shape64(%6) : (tensor<4xi64>) -> tensor<1xi64>
      %16 = pd_op.reshape(%14, %15) : (tensor<2x2xi64>, tensor<1xi64>) -> tensor<4xi64>
      pd_op.yield %14, %16 : tensor<2x2xi64>, tensor<4xi64>
    }
    %11 = pd_op.full() {shape = [], value = 0.000000e+00, dtype = i64} : () -> tensor<i64>
    %12 = pd_op.full() {shape = [], value = 3.000000e+00, dtype = i64} : () -> tensor<i64>
    %13:3 = pd_op.while %9(%11, %10#1, %10#0) : (tensor<i1>, tensor<i64>, tensor<4xi64>, tensor<2x2xi64>) -> (tensor<i64>, tensor<4xi64>, tensor<2x2xi64>) {
    ^bb0(%arg0: tensor<i64>, %arg1: tensor<4xi64>, %arg2: tensor<2x2xi64>):
      %14 = pd_op.constant dense<1> : tensor<1xi64>
      %15 = pd_op.scale(%arg0, %14) {bias = 1.000000e+00} : (tensor<i64>, tensor<1xi64>) -> tensor<i64>
      %16 = pd_op.add(%arg2, %arg2) : (tensor<2x2xi64>, tensor<2x2xi64>) -> tensor<2x2xi64>
      %17 = pd_op.shape64(%arg1) : (tensor<4xi64>) -> tensor<1xi64>
      %18 = pd_op.reshape(%16, %17) : (tensor<2x2xi64>, tensor<1xi64>) -> tensor<4xi64>
      %19 = pd_op.less_than(%15, %12) : (tensor<i64>, tensor<i64>) -> tensor<i1>
      pd_op.yield %19, %15, %18, %16 : tensor<i1>, tensor<i64>, tensor<4xi64>, tensor<2x2xi64>
    }
    return %1, %8, %6, %10#0, %13#0, %13#1 : tensor<2x2xi64>, tensor<2x2xi64>, tensor<4xi64>, tensor<2x2xi64>, tensor<i64>, tensor<4xi64>
  }
}

