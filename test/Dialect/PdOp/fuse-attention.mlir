// RUN: pirc-opt %s --pd-fuse-attention | FileCheck %s

!x = tensor<1x2x?x8xf32>
!scores = tensor<1x2x?x?xf32>

// CHECK-LABEL: @scaled
// CHECK: pd_op.fused_attention(%arg0, %arg1, %arg2, none) {scale = {{0.25|2.5.*}}}
// CHECK-NEXT: return
func.func @scaled(%q: !x, %k: !x, %v: !x) -> !x {
  %quarter = pd_op.constant dense<0.25> : tensor<1xf32>
  %0 = pd_op.scale(%q, %quarter) : (!x, tensor<1xf32>) -> !x
  %1 = pd_op.matmul(%0, %k) {transpose_y = true} : (!x, !x) -> !scores
  %2 = pd_op.softmax(%1) : (!scores) -> !scores
  %3 = pd_op.matmul(%2, %v) : (!scores, !x) -> !x
  return %3 : !x
}

// CHECK-LABEL: @weights_are_read
// CHECK-NOT: fused_attention
func.func @weights_are_read(%q: !x, %k: !x, %v: !x) -> (!x, !scores) {
  %0 = pd_op.matmul(%q, %k) {transpose_y = true} : (!x, !x) -> !scores
  %1 = pd_op.softmax(%0) : (!scores) -> !scores
  %2 = pd_op.matmul(%1, %v) : (!scores, !x) -> !x
  return %2, %1 : !x, !scores
}

// CHECK-LABEL: @other_axis
// CHECK-NOT: fused_attention
func.func @other_axis(%q: !x, %k: !x, %v: !x) -> !x {
  %0 = pd_op.matmul(%q, %k) {transpose_y = true} : (!x, !x) -> !scores
  %1 = pd_op.softmax(%0) {axis = 2} : (!scores) -> !scores
  %2 = pd_op.matmul(%1, %v) : (!scores, !x) -> !x
  return %2 : !x
}
