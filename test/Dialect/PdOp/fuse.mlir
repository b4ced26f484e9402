// RUN: pirc-opt %s --pd-fuse | FileCheck %s

!x = tensor<?x2x?x2xf32>
!w = tensor<2x2x1x1xf32>
!c = tensor<2xf32>

// CHECK-LABEL: @whole_layer
// CHECK-DAG: %[[W:.*]] = pd_op.constant dense<1.500000e+00> : tensor<2x2x1x1xf32>
// CHECK-DAG: %[[B:.*]] = pd_op.constant dense<-2.000000e+00> : tensor<2xf32>
// CHECK-DAG: %[[FOUR:.*]] = pd_op.constant dense<4.000000e+00> : tensor<1xf64>
// CHECK: %[[Y:.*]] = pd_op.fusion
// CHECK-NEXT: pd_op.fused_conv2d(%arg0, %[[W]], %[[B]], %arg0) :
// CHECK-NEXT: pd_op.hardswish
// CHECK-NEXT: pd_op.scale(%{{.*}}, %[[FOUR]]) :
// CHECK: return %[[Y]]
func.func @whole_layer(%x: !x) -> !x {
  %w = pd_op.constant dense<3.0> : !w
  %four = pd_op.constant dense<4.0> : !c
  %factor = pd_op.constant dense<4.0> : tensor<1xf32>
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  %1:6 = pd_op.batch_norm(%0, %four, %four, none, none) {epsilon = 0} : (!x, !c, !c) -> (!x, none, none, none, none, none)
  %2 = pd_op.add(%x, %1#0) : (!x, !x) -> !x
  %3 = pd_op.hardswish(%2) : (!x) -> !x
  %4 = pd_op.multiply(%factor, %3) : (tensor<1xf32>, !x) -> !x
  return %4 : !x
}

// The vector runs along the width, although it has one element per channel.
// CHECK-LABEL: @not_a_bias
// CHECK-NOT: {{fused|fusion}}
func.func @not_a_bias(%x: !x, %w: !w, %v: !c) -> !x {
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  %1 = pd_op.add(%0, %v) : (!x, !c) -> !x
  return %1 : !x
}

// CHECK-LABEL: @read_twice
// CHECK-NOT: {{fused|fusion}}
func.func @read_twice(%x: !x, %w: !w) -> (!x, !x) {
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  %1 = pd_op.relu(%0) : (!x) -> !x
  return %0, %1 : !x, !x
}

// CHECK-LABEL: @weights_absent
// CHECK: pd_op.conv2d
// CHECK: pd_op.batch_norm
func.func @weights_absent(%x: !x) -> !x {
  %w = pd_op.parameter "w" : !w
  %four = pd_op.constant dense<4.0> : !c
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  %1:6 = pd_op.batch_norm(%0, %four, %four, none, none) : (!x, !c, !c) -> (!x, none, none, none, none, none)
  return %1#0 : !x
}

// CHECK-LABEL: @linear
// CHECK-NEXT: pd_op.fusion
// CHECK-NEXT: pd_op.fused_matmul(%arg0, %arg1, %arg2, none) :
// CHECK-NEXT: pd_op.gelu(%{{.*}}) {approximate = true}
// CHECK-NEXT: pd_op.yield
func.func @linear(%x: !x, %w: tensor<2x2xf32>, %bias: !c) -> !x {
  %0 = pd_op.matmul(%x, %w) : (!x, tensor<2x2xf32>) -> !x
  %1 = pd_op.add(%0, %bias) : (!x, !c) -> !x
  %2 = pd_op.gelu(%1) {approximate = true} : (!x) -> !x
  return %2 : !x
}
