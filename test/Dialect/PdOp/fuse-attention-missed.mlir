// Where --pd-fuse-attention must not fire, and what it says of that.
// RUN: pirc-opt %s --pd-fuse-attention="device=cuda precision=f32" --pass-remarks-missed \
// RUN:   --verify-diagnostics | FileCheck %s --implicit-check-not=fused_attention

!x = tensor<1x2x8x8xf32>

// CHECK-LABEL: @main
func.func @main(%q: !x, %k: !x, %v: !x, %mask: !x) -> (!x, !x, !x, !x, !x, !x) {
  %0 = pd_op.matmul(%q, %k) : (!x, !x) -> !x
  %1 = pd_op.softmax(%0) : (!x) -> !x
  // expected-remark @+1 {{fuse-attention missed 'matmul': the softmax has other readers}}
  %2 = pd_op.matmul(%1, %v) : (!x, !x) -> !x

  %3 = pd_op.matmul(%q, %k) : (!x, !x) -> !x
  %4 = pd_op.softmax(%3) {axis = 2} : (!x) -> !x
  // expected-remark @+1 {{the softmax is not along the keys}}
  %5 = pd_op.matmul(%4, %v) : (!x, !x) -> !x

  %6 = pd_op.matmul(%q, %k) : (!x, !x) -> !x
  %7 = pd_op.add(%6, %mask) : (!x, !x) -> !x
  %8 = pd_op.softmax(%7) : (!x) -> !x
  // expected-remark @+1 {{the target has no fast kernel for its dtype, depth or mask}}
  %9 = pd_op.matmul(%8, %v) : (!x, !x) -> !x

  %10 = pd_op.matmul(%q, %k) : (!x, !x) -> !x
  %11 = pd_op.softmax(%10) : (!x) -> !x
  // expected-remark @+1 {{it transposes an operand}}
  %12 = pd_op.matmul(%11, %v) {transpose_y = true} : (!x, !x) -> !x

  %13 = pd_op.softmax(%q) : (!x) -> !x
  // expected-remark @+1 {{the scores are not scale * q k^T + mask}}
  %14 = pd_op.matmul(%13, %v) : (!x, !x) -> !x
  return %1, %2, %5, %9, %12, %14 : !x, !x, !x, !x, !x, !x
}
