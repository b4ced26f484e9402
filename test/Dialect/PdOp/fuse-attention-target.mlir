// The pass asks the target's kernels, and knows none of their limits itself.
// RUN: pirc-opt %s --pd-fuse-attention="device=cuda precision=f16" | FileCheck %s --check-prefixes=CHECK,SHALLOW
// RUN: pirc-opt %s --pd-fuse-attention="device=cuda precision=f32" | FileCheck %s --implicit-check-not=fused_attention
// RUN: pirc-opt %s --pd-fuse-attention="device=cpu precision=f32" | FileCheck %s --check-prefixes=CHECK,SHALLOW,DEEP

!shallow = tensor<1x2x8x8xf32>
!deep = tensor<1x2x136x136xf32>

// CHECK-LABEL: @shallow
// SHALLOW: fused_attention
func.func @shallow(%x: !shallow) -> !shallow {
  %0 = pd_op.matmul(%x, %x) : (!shallow, !shallow) -> !shallow
  %1 = pd_op.softmax(%0) : (!shallow) -> !shallow
  %2 = pd_op.matmul(%1, %x) : (!shallow, !shallow) -> !shallow
  return %2 : !shallow
}

// CHECK-LABEL: @deep
// DEEP: fused_attention
// CHECK-NOT: fused_attention
func.func @deep(%x: !deep) -> !deep {
  %0 = pd_op.matmul(%x, %x) : (!deep, !deep) -> !deep
  %1 = pd_op.softmax(%0) : (!deep) -> !deep
  %2 = pd_op.matmul(%1, %x) : (!deep, !deep) -> !deep
  return %2 : !deep
}
