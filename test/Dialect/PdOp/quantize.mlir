// RUN: pirc-opt %s --pd-quantize --pass-remarks-missed --verify-diagnostics | FileCheck %s

!x = tensor<1x?x?x2xf32>
!rows = tensor<?x2xf32>
!w = tensor<2x2x1x1xf32>
!m = tensor<2x2xf32>
!s = tensor<1xf32>
!c = tensor<2xf32>

// The input's step is 2, and the filters' are 1 and 0.5.
// CHECK-LABEL: @conv
// CHECK-DAG: %[[W:.*]] = pd_op.constant {{.*}} : tensor<2x2x1x1xi8>
// CHECK-DAG: %[[SCALE:.*]] = pd_op.constant dense<[2.000000e+00, 1.000000e+00]>
// CHECK-DAG: %[[ZERO:.*]] = pd_op.constant dense<128> : tensor<2xui8>
// CHECK: %[[X:.*]] = pd_op.round_to_u8
// CHECK-NEXT: pd_op.quantized_conv2d(%[[X]], %[[W]], %[[SCALE]], %[[ZERO]], none, none, none)
// CHECK-NEXT: return
func.func @conv(%x: !x) -> !x {
  %levels = pd_op.constant dense<[[[[1]], [[-3]]], [[[7]], [[127]]]]> : tensor<2x2x1x1xi8>
  %scales = pd_op.constant dense<[127.0, 63.5]> : !c
  %w:4 = pd_op.dequantize_linear(%levels, %scales, none, none, none) {quant_axis = 0} : (tensor<2x2x1x1xi8>, !c) -> (!w, none, none, none)
  %s = pd_op.constant dense<254.0> : !s
  %0:4 = pd_op.quantize_linear(%x, %s, none, none, none) {quant_axis = -1} : (!x, !s) -> (!x, none, none, none)
  %1:4 = pd_op.dequantize_linear(%0#0, %s, none, none, none) {quant_axis = -1} : (!x, !s) -> (!x, none, none, none)
  %2 = pd_op.conv2d(%1#0, %w#0) {data_format = "NHWC"} : (!x, !w) -> !x
  return %2 : !x
}

// PaddleSlim's ops, on weights that are still floats. Both layers read the same levels.
// CHECK-LABEL: @fake
// CHECK: %[[X:.*]] = pd_op.round_to_u8({{.*}}) {min = -8, max = 7}
// CHECK-COUNT-2: pd_op.quantized_matmul(%[[X]],
func.func @fake(%x: !rows) -> (!rows, !rows) {
  %floats = pd_op.constant dense<[[1.0, 0.3], [-0.7, 2.0]]> : !m
  %w:2 = pd_op.fake_quantize_dequantize_abs_max(%floats) : (!m) -> (!m, none)
  %s = pd_op.constant dense<3.0> : !s
  %0:4 = pd_op.fake_quantize_dequantize_moving_average_abs_max(%x, %s, none, none) {is_test = true, bit_length = 4, round_type = 0} : (!rows, !s) -> (!rows, none, none, none)
  %1 = pd_op.matmul(%0#0, %w#0) : (!rows, !m) -> !rows
  %2 = pd_op.matmul(%0#0, %w#0) {transpose_y = true} : (!rows, !m) -> !rows
  return %1, %2 : !rows, !rows
}

// CHECK-LABEL: @weights_only
// CHECK: pd_op.quantized_matmul(%arg0, {{.*}} : (tensor<?x2xf32>, tensor<2x2xi8>,
// CHECK: pd_op.conv2d
func.func @weights_only(%x: !rows, %image: !x) -> (!rows, !x) {
  %s = pd_op.constant dense<3.0> : !s
  %a = pd_op.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %m:4 = pd_op.dequantize_linear(%a, %s, none, none, none) {quant_axis = -1} : (tensor<2x2xi8>, !s) -> (!m, none, none, none)
  %0 = pd_op.matmul(%x, %m#0) : (!rows, !m) -> !rows
  %b = pd_op.constant dense<5> : tensor<2x2x1x1xi8>
  %w:4 = pd_op.dequantize_linear(%b, %s, none, none, none) {quant_axis = -1} : (tensor<2x2x1x1xi8>, !s) -> (!w, none, none, none)
  // expected-remark @+1 {{quantize-layer missed 'conv2d': its input is not quantised to 8 bits}}
  %1 = pd_op.conv2d(%image, %w#0) {data_format = "NHWC"} : (!x, !w) -> !x
  return %0, %1 : !rows, !x
}

// CHECK-LABEL: @declined
// CHECK-NOT: quantized_
func.func @declined(%x: !rows) -> (!rows, !rows, !rows) {
  %whole = pd_op.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !m
  %broken = pd_op.constant dense<[[1.5, 2.0], [3.0, 4.0]]> : !m
  %s = pd_op.constant dense<127.0> : !s
  %0:4 = pd_op.quantize_linear(%x, %s, none, none, none) {quant_axis = -1} : (!rows, !s) -> (!rows, none, none, none)
  // expected-remark @+1 {{its weights are not 8-bit levels}}
  %1 = pd_op.matmul(%0#0, %broken) : (!rows, !m) -> !rows
  %steps = pd_op.constant dense<[1.0, 2.0]> : !c
  %2 = pd_op.multiply(%0#0, %steps) : (!rows, !c) -> !rows
  // expected-remark @+1 {{the terms of a sum have different scales}}
  %3 = pd_op.matmul(%2, %whole) : (!rows, !m) -> !rows
  %half = pd_op.constant dense<0.5> : !s
  %4 = pd_op.add(%0#0, %half) : (!rows, !s) -> !rows
  // expected-remark @+1 {{zero is not one of its input's levels}}
  %5 = pd_op.matmul(%4, %whole) : (!rows, !m) -> !rows
  return %1, %3, %5 : !rows, !rows, !rows
}

// CHECK-LABEL: @grouped
// CHECK-NOT: pd_op.quantized_conv2d
func.func @grouped(%x: tensor<1x?x?x4xf32>) -> !x {
  %w = pd_op.constant dense<1.0> : !w
  %s = pd_op.constant dense<127.0> : !s
  %0:4 = pd_op.quantize_linear(%x, %s, none, none, none) {quant_axis = -1} : (tensor<1x?x?x4xf32>, !s) -> (tensor<1x?x?x4xf32>, none, none, none)
  // expected-remark @+1 {{there is no fast integer kernel for it}}
  %1 = pd_op.conv2d(%0#0, %w) {data_format = "NHWC", groups = 2} : (tensor<1x?x?x4xf32>, !w) -> !x
  return %1 : !x
}
