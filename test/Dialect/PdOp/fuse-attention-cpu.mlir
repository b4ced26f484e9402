// RUN: pirc-opt %s --pd-fuse-attention=device=cpu --pd-simplify --verify-diagnostics | FileCheck %s
// RUN: pirc-opt %s --pd-fuse-attention=device=cuda --pd-simplify | FileCheck %s --check-prefix=CUDA
// RUN: not pirc-opt %s --pd-fuse-attention=device=tpu 2>&1 | FileCheck %s --check-prefix=DEVICE
// CUDA: pd_op.fused_attention(%arg0, %arg1, %arg2, %arg3) {layout = "BSHD"}
// DEVICE: the device is cpu or cuda, not 'tpu'

!tokens = tensor<1x?x2x8xf32>
!heads = tensor<1x2x?x8xf32>
!scores = tensor<1x2x?x?xf32>
!mask = tensor<1x1x1x?xf32>

// CHECK-LABEL: @masked
// CHECK-NEXT: pd_op.fused_attention(%arg0, %arg1, %arg2, %arg3) {layout = "BSHD"}
// CHECK-NEXT: return
func.func @masked(%a: !tokens, %b: !tokens, %c: !tokens, %mask: !mask) -> !tokens {
  %q = pd_op.transpose(%a) {perm = [0, 2, 1, 3]} : (!tokens) -> !heads
  %k = pd_op.transpose(%b) {perm = [0, 2, 3, 1]} : (!tokens) -> tensor<1x2x8x?xf32>
  %v = pd_op.transpose(%c) {perm = [0, 2, 1, 3]} : (!tokens) -> !heads
  %0 = pd_op.matmul(%q, %k) : (!heads, tensor<1x2x8x?xf32>) -> !scores
  %1 = pd_op.add(%mask, %0) : (!mask, !scores) -> !scores
  %2 = pd_op.softmax(%1) : (!scores) -> !scores
  // expected-remark @+1 {{fuses attention}}
  %3 = pd_op.matmul(%2, %v) : (!scores, !heads) -> !heads
  %4 = pd_op.transpose(%3) {perm = [0, 2, 1, 3]} : (!heads) -> !tokens
  return %4 : !tokens
}
