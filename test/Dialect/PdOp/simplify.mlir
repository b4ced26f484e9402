// RUN: pirc-opt %s --pd-simplify | FileCheck %s

// CHECK-LABEL: @constants
// CHECK-NEXT: pd_op.constant dense<[true, false]>
// CHECK-NEXT: return
func.func @constants() -> tensor<2xi1> {
  %0 = pd_op.full_int_array() {value = [1, 5]} : () -> tensor<2xi64>
  %1 = pd_op.full() {shape = [], value = 3, dtype = i64} : () -> tensor<i64>
  %2 = pd_op.less_than(%0, %1) : (tensor<2xi64>, tensor<i64>) -> tensor<2xi1>
  return %2 : tensor<2xi1>
}

// CHECK-LABEL: @not_folded
// CHECK: pd_op.parameter "unused"
// CHECK: pd_op.full() {shape = [4096, 4096]
// CHECK: pd_op.floor_divide
func.func @not_folded() -> (tensor<4096x4096xf32>, tensor<i64>) {
  %w = pd_op.parameter "unused" : tensor<2xf32>
  %large = pd_op.full() {shape = [4096, 4096], value = 1} : () -> tensor<4096x4096xf32>
  %zero = pd_op.constant dense<0> : tensor<i64>
  %fault = pd_op.floor_divide(%zero, %zero) : (tensor<i64>, tensor<i64>) -> tensor<i64>
  return %large, %fault : tensor<4096x4096xf32>, tensor<i64>
}

!m = tensor<?x?xf32>

// CHECK-LABEL: @idle
// CHECK-NEXT: pd_op.matmul(%arg0, %arg0) {transpose_y = true}
// CHECK-NEXT: return
func.func @idle(%x: !m) -> !m {
  %p = pd_op.constant dense<0.5> : tensor<1xf32>
  %0:2 = pd_op.dropout(%x, none, %p) {is_test = true, mode = "upscale_in_train"} : (!m, tensor<1xf32>) -> (!m, none)
  %1 = pd_op.assign(%0#0) : (!m) -> !m
  %2 = pd_op.transpose(%1) {perm = [1, 0]} : (!m) -> !m
  %3 = pd_op.transpose(%2) {perm = [-1, 0]} : (!m) -> !m
  %4 = pd_op.matmul(%3, %2) : (!m, !m) -> !m
  return %4 : !m
}

// Two unknown sizes can change although the type does not.
// CHECK-LABEL: @reshape_stays
// CHECK: pd_op.reshape
func.func @reshape_stays(%x: !m, %shape: tensor<2xi64>) -> !m {
  %0 = pd_op.reshape(%x, %shape) : (!m, tensor<2xi64>) -> !m
  return %0 : !m
}

// RUN: pirc-opt %s --pd-simplify --pass-remarks-missed 2>&1 | FileCheck %s --check-prefix=WHY
// WHY: remark: fold-constants missed 'full': its results are too large, or too much work
