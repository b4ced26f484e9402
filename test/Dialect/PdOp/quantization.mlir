// RUN: pirc-opt %s --pd-decompose --pd-simplify --pd-fuse --emit=bytecode -o %t
// RUN: pirc-opt %t | FileCheck %s --check-prefix=KEPT
// RUN: pirc-opt %t --pd-simulate-quantization --pirc-pipeline | FileCheck %s --implicit-check-not=phi_kernel.call
// RUN: pirc-opt %t --pirc-pipeline | FileCheck %s --check-prefix=INTEGERS

!x = tensor<?x2x4x4xf32>
!w = tensor<2x2x1x1xf32>
!s = tensor<1xf32>

// KEPT: %[[W:.*]] = pd_op.constant {{.*}} : tensor<2x2x1x1xf32>
// KEPT: %[[Q:[^,]*]], {{.*}} = pd_op.quantize_linear(%[[W]],
// KEPT: pd_op.dequantize_linear(%[[Q]],
// KEPT: pd_op.quantize_linear
// KEPT: pd_op.dequantize_linear

// INTEGERS: phi_kernel.call fused_conv2d{{.*}} steps [<round_to_u8 0
// INTEGERS-NEXT: phi_kernel.call quantized_conv2d

// The filters are constants, and the layout lasts from one layer to the next.
// CHECK: phi_kernel.call {{.*}}transpose
// CHECK: phi_kernel.call {{.*}}conv2d{{.*}} steps [<round_away 0>, <clip 1
// CHECK: phi_kernel.call {{.*}}conv2d
// CHECK: phi_kernel.call {{.*}}transpose
func.func @main(%x: !x) -> !x {
  %w = pd_op.constant dense<[[[[1.0]], [[0.3]]], [[[-0.7]], [[2.0]]]]> : !w
  %scale = pd_op.constant dense<3.0> : !s
  %filter:2 = pd_op.fake_channel_wise_quantize_dequantize_abs_max(%w) : (!w) -> (!w, none)
  %0 = pd_op.conv2d(%x, %filter#0) : (!x, !w) -> !x
  %1:4 = pd_op.fake_quantize_dequantize_moving_average_abs_max(%0, %scale, none, none) {is_test = true} : (!x, !s) -> (!x, none, none, none)
  %2 = pd_op.conv2d(%1#0, %filter#0) : (!x, !w) -> !x
  return %2 : !x
}
