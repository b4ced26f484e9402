// Where --pd-restructure must not fire, and what it says of that.
// RUN: pirc-opt %s --pd-restructure --pass-remarks-missed --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=fused_conv2d_sum --implicit-check-not=fused_matmul \
// RUN:     --implicit-check-not=fused_add_layer_norm

!x = tensor<1x?x?x16xf32>
!wide = tensor<1x?x?x64xf32>
!filter = tensor<16x16x3x3xf32>

// CHECK-LABEL: @distribute
func.func @distribute(%x: !x, %y: !x) -> (!x, !x) {
  %w = pd_op.constant dense<0.5> : !filter
  %0 = pd_op.nearest_interp(%x, none, [], none) {scale = [2.5, 2.5], align_corners = false, data_format = "NHWC"} : (!x) -> !x
  // expected-remark @+1 {{distribute-conv missed 'conv2d': the resize does not just repeat each pixel}}
  %1 = pd_op.conv2d(%0, %w) {data_format = "NHWC"} : (!x, !filter) -> !x
  %2 = pd_op.add(%x, %y) : (!x, !x) -> !x
  // expected-remark @+1 {{convolving its input's parts would be no less work}}
  %3 = pd_op.conv2d(%2, %w) {data_format = "NHWC"} : (!x, !filter) -> !x
  return %1, %3 : !x, !x
}

// CHECK-LABEL: @compose
// CHECK-COUNT-4: pd_op.matmul(
func.func @compose(%x: tensor<?x64xf32>) -> (tensor<?x64xf32>, tensor<?x64xf32>, tensor<?x64xf32>) {
  %down = pd_op.constant dense<0.5> : tensor<64x4xf32>
  %square = pd_op.constant dense<0.5> : tensor<64x64xf32>
  %0 = pd_op.matmul(%x, %down) : (tensor<?x64xf32>, tensor<64x4xf32>) -> tensor<?x4xf32>
  // 64 * 64 multiply-adds against 4 * (64 + 64 + 16).
  // expected-remark @+1 {{compose-matmuls missed 'matmul': it would be about 611% more work}}
  %1 = pd_op.matmul(%0, %down) {transpose_y = true} : (tensor<?x4xf32>, tensor<64x4xf32>) -> tensor<?x64xf32>
  %2 = pd_op.matmul(%x, %square) : (tensor<?x64xf32>, tensor<64x64xf32>) -> tensor<?x64xf32>
  // expected-remark @+1 {{the other layer has other readers}}
  %3 = pd_op.matmul(%2, %square) : (tensor<?x64xf32>, tensor<64x64xf32>) -> tensor<?x64xf32>
  return %1, %2, %3 : tensor<?x64xf32>, tensor<?x64xf32>, tensor<?x64xf32>
}

// CHECK-LABEL: @branches
// CHECK: pd_op.conv2d(
// CHECK-NEXT: pd_op.fused_conv2d(
func.func @branches(%x: !x) -> !x {
  %tall = pd_op.constant dense<0.5> : tensor<16x16x3x1xf32>
  %flat = pd_op.constant dense<0.5> : tensor<16x16x1x3xf32>
  %0 = pd_op.conv2d(%x, %tall) {paddings = [1, 0], data_format = "NHWC"} : (!x, tensor<16x16x3x1xf32>) -> !x
  // expected-remark @+1 {{merge-branches missed 'fused_conv2d': neither window covers the other}}
  %1 = pd_op.fused_conv2d(%x, %flat, none, %0) {paddings = [0, 1], data_format = "NHWC"} : (!x, tensor<16x16x1x3xf32>, !x) -> !x
  return %1 : !x
}

// CHECK-LABEL: @narrowed
// CHECK: pd_op.conv2d(%arg0
func.func @narrowed(%x: !wide) -> tensor<1x1x1x16xf32> {
  %w = pd_op.constant dense<0.5> : tensor<16x64x1x1xf32>
  %axes = pd_op.constant dense<[1, 2]> : tensor<2xi64>
  %0 = pd_op.conv2d(%x, %w) {data_format = "NHWC"} : (!wide, tensor<16x64x1x1xf32>) -> !x
  // expected-remark @+1 {{average-first missed 'mean': it would be about}}
  %1 = pd_op.mean(%0, %axes) {keepdim = true} : (!x, tensor<2xi64>) -> tensor<1x1x1x16xf32>
  return %1 : tensor<1x1x1x16xf32>
}

// CHECK-LABEL: @overlapping
func.func @overlapping(%x: !x) -> !x {
  %w = pd_op.constant dense<0.5> : !filter
  %size = pd_op.constant dense<> : tensor<0xi64>
  // expected-remark @+1 {{transposed-conv-as-matmul missed 'conv2d_transpose': its windows do not tile its result}}
  %0 = pd_op.conv2d_transpose(%x, %w, %size) {strides = [2, 2], data_format = "NHWC"} : (!x, !filter, tensor<0xi64>) -> !x
  return %0 : !x
}

// CHECK-LABEL: @transformer
func.func @transformer(%x: !x, %y: !x) -> (!x, !x) {
  // expected-remark @+1 {{merge-projections missed 'fused_attention': its keys and values are not like projections}}
  %0 = pd_op.fused_attention(%x, %y, %y) {layout = "BSHD"} : (!x, !x, !x) -> !x
  %1 = pd_op.add(%x, %y) : (!x, !x) -> !x
  // expected-remark @+1 {{add-layer-norm missed 'layer_norm': it normalises several axes}}
  %2:3 = pd_op.layer_norm(%1, none, none) {begin_norm_axis = 2} : (!x) -> (!x, none, none)
  return %0, %2#0 : !x, !x
}
