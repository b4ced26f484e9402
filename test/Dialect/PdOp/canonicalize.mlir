// RUN: pirc-opt %s --canonicalize | FileCheck %s

!x = tensor<?x3xf32>
!t = tensor<3x?xf32>

// CHECK-LABEL: @idle
// CHECK-NEXT: return %arg0
func.func @idle(%x: !x) -> !x {
  %one = pd_op.constant dense<1.0> : tensor<1xf32>
  %shape = pd_op.constant dense<[-1, 3]> : tensor<2xi64>
  %0 = pd_op.cast(%x) {dtype = f32} : (!x) -> !x
  %1 = pd_op.transpose(%0) {perm = [1, 0]} : (!x) -> !t
  %2 = pd_op.transpose(%1) {perm = [1, 0]} : (!t) -> !x
  %3 = pd_op.scale(%2, %one) : (!x, tensor<1xf32>) -> !x
  %4 = pd_op.reshape(%3, %shape) : (!x, tensor<2xi64>) -> !x
  %5 = pd_op.fusion -> !x {
    %6 = pd_op.assign(%4) : (!x) -> !x
    pd_op.yield %6 : !x
  }
  return %5 : !x
}

// Two unknown sizes may trade places.
// CHECK-LABEL: @needed
// CHECK: pd_op.reshape
// CHECK: pd_op.scale
func.func @needed(%x: tensor<?x?xf32>, %shape: tensor<2xi64>) -> tensor<?x?xf32> {
  %one = pd_op.constant dense<1.0> : tensor<1xf32>
  %0 = pd_op.reshape(%x, %shape) : (tensor<?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  %1 = pd_op.scale(%0, %one) {bias = 1} : (tensor<?x?xf32>, tensor<1xf32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// The cast's declared type is wrong, and only looks idle.
// CHECK-LABEL: @declared
// CHECK-NEXT: pd_op.cast
func.func @declared(%x: !x) -> !x attributes {pd_op.declared_types} {
  %0 = pd_op.cast(%x) {dtype = i32} : (!x) -> !x
  return %0 : !x
}
