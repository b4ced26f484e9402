// RUN: pirc-opt %s --emit=dot | FileCheck %s --implicit-check-not=label=\"constant
// RUN: pirc-opt %s --pd-select-kernels --phi-inplace --emit=dot | FileCheck %s --check-prefix=LOWERED

// A layer of one op has no frame, and an op of no layer joins its operand's.
// CHECK: subgraph cluster_
// CHECK-NEXT: label="Net"
// CHECK-NEXT: subgraph cluster_
// CHECK-NEXT: label="Stem"
// CHECK-NEXT: n2 [label="conv2d NHWC\nfilter: 4x2x3x3xf32\nstrides = [2, 2]"
// CHECK-NEXT: n3 [label="relu"
// CHECK-NEXT: }
// CHECK-NEXT: n4 [label="add\ny: bias 4xf32"
// CHECK-NEXT: subgraph cluster_
// CHECK-NEXT: label="Pool"
// CHECK-NEXT: n5 [label="mean\naxis: [1, 2]"
// CHECK: n2 -> n3 [label="1x?x?x4xf32"];

// LOWERED: n2 [label="conv2d <simd, f32> NHWC\n
// LOWERED: n2 -> n3 [label="1x?x?x4xf32\ninplace", color=red3

!x = tensor<1x?x?x2xf32>
!y = tensor<1x?x?x4xf32>
func.func @main(%x: !x) -> (tensor<1x4xf32>, tensor<2xi64>) {
  %w = pd_op.constant dense<0.5> : tensor<4x2x3x3xf32>
  %bias = pd_op.parameter "bias" : tensor<4xf32>
  %axes = pd_op.full_int_array() {value = [1, 2]} : () -> tensor<2xi64>
  %0 = pd_op.conv2d(%x, %w) {strides = [2, 2], data_format = "NHWC"} : (!x, tensor<4x2x3x3xf32>) -> !y loc("%1 in /Net/Stem/Conv2D/")
  %1 = pd_op.relu(%0) : (!y) -> !y loc("%2 in /Net/Stem/ReLU/")
  %2 = pd_op.add(%1, %bias) : (!y, tensor<4xf32>) -> !y loc("%3 in /Net/Bias/")
  %3 = pd_op.mean(%2, %axes) : (!y, tensor<2xi64>) -> tensor<1x4xf32> loc("%4 in /Net/Pool/")
  %4 = pd_op.exp(%3) : (tensor<1x4xf32>) -> tensor<1x4xf32>
  // A constant that is an output has a node after all.
  // CHECK: [label="[1, 2]", shape=plain];
  return %4, %axes : tensor<1x4xf32>, tensor<2xi64>
}
