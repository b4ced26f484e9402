// RUN: pirc-opt %s --pd-restructure --verify-diagnostics --split-input-file \
// RUN:   --mlir-elide-elementsattrs-if-larger=4 | FileCheck %s

!small = tensor<1x?x?x32xf32>
!filter = tensor<16x32x3x3xf32>
!out = tensor<1x?x?x16xf32>

// CHECK-LABEL: @upsample
// CHECK-NOT: nearest_interp
// CHECK: fused_conv2d_sum([%arg0], [%{{.*}}], none, none) {scales = [4, 4], paddings = [1, 1]}
func.func @upsample(%x: !small) -> !out {
  %w = pd_op.constant dense<0.5> : !filter
  %0 = pd_op.nearest_interp(%x, none, [], none) {scale = [4.0, 4.0], align_corners = false, data_format = "NHWC"} : (!small) -> !small
  // expected-remark @+1 {{convolves before upsampling, for about}}
  %1 = pd_op.conv2d(%0, %w) {paddings = [1, 1], data_format = "NHWC"} : (!small, !filter) -> !out
  return %1 : !out
}

// These do not just repeat pixels.
// CHECK-LABEL: @other_resizes
// CHECK-NOT: fused_conv2d_sum
func.func @other_resizes(%x: !small) -> (!out, !out, !out) {
  %w = pd_op.constant dense<0.5> : !filter
  %0 = pd_op.nearest_interp(%x, none, [], none) {scale = [4.0, 4.0], align_corners = true, data_format = "NHWC"} : (!small) -> !small
  %1 = pd_op.nearest_interp(%x, none, [], none) {scale = [2.5, 2.5], align_corners = false, data_format = "NHWC"} : (!small) -> !small
  %2 = pd_op.nearest_interp(%x, none, [], none) {out_h = 8198, out_w = 8198, align_corners = false, data_format = "NHWC"} : (!small) -> !small
  %3 = pd_op.conv2d(%0, %w) {data_format = "NHWC"} : (!small, !filter) -> !out
  %4 = pd_op.conv2d(%1, %w) {data_format = "NHWC"} : (!small, !filter) -> !out
  %5 = pd_op.conv2d(%2, %w) {data_format = "NHWC"} : (!small, !filter) -> !out
  return %3, %4, %5 : !out, !out, !out
}

// CHECK-LABEL: @concat
// CHECK-NOT: pd_op.concat
// CHECK: fused_conv2d_sum([%arg0, %arg1], {{.*}}) {scales = [1, 1, 1, 1]}
func.func @concat(%a: !out, %b: !out) -> !out {
  %w = pd_op.constant dense<0.5> : tensor<16x32x1x1xf32>
  %axis = pd_op.constant dense<3> : tensor<1xi64>
  %0 = pd_op.concat([%a, %b], %axis) : (!out, !out, tensor<1xi64>) -> !small
  // expected-remark @+1 {{reads a concat's parts in place}}
  %1 = pd_op.conv2d(%0, %w) {data_format = "NHWC"} : (!small, tensor<16x32x1x1xf32>) -> !out
  return %1 : !out
}

// The concat has to be stored anyway, and a sum's terms are as large as it is.
// CHECK-LABEL: @no_gain
// CHECK-NOT: fused_conv2d_sum
func.func @no_gain(%a: !out, %b: !out, %c: !small, %d: !small) -> (!out, !small, !out) {
  %w = pd_op.constant dense<0.5> : !filter
  %axis = pd_op.constant dense<3> : tensor<1xi64>
  %0 = pd_op.concat([%a, %b], %axis) : (!out, !out, tensor<1xi64>) -> !small
  %1 = pd_op.conv2d(%0, %w) {data_format = "NHWC"} : (!small, !filter) -> !out
  %2 = pd_op.add(%c, %d) : (!small, !small) -> !small
  %3 = pd_op.conv2d(%2, %w) {data_format = "NHWC"} : (!small, !filter) -> !out
  return %1, %0, %3 : !out, !small, !out
}

// -----

!narrow = tensor<?x?x?x4xf32>
!wide = tensor<?x?x?x64xf32>
!gate = tensor<?x1x1x64xf32>
!out = tensor<?x?x?x16xf32>

// The wide image is never made.
// CHECK-LABEL: @gated
// CHECK: %[[MEAN:.*]] = pd_op.mean(%arg0,
// CHECK: pd_op.fused_conv2d(%[[MEAN]],
// CHECK-NOT: pd_op.conv2d
// CHECK: %[[FILTER:.*]] = pd_op.matmul({{.*}} -> tensor<?x3x3x16x4xf32>
// CHECK: fused_conv2d_sum([%arg0], [%[[FILTER]]]
func.func @gated(%x: !narrow) -> !out {
  %widen = pd_op.constant dense<0.5> : tensor<64x4x1x1xf32>
  %w = pd_op.constant dense<0.5> : tensor<16x64x3x3xf32>
  %axes = pd_op.constant dense<[1, 2]> : tensor<2xi64>
  %0 = pd_op.conv2d(%x, %widen) {data_format = "NHWC"} : (!narrow, tensor<64x4x1x1xf32>) -> !wide
  // expected-remark @+1 {{averages an image before widening it}}
  %1 = pd_op.mean(%0, %axes) {keepdim = true} : (!wide, tensor<2xi64>) -> !gate
  %2 = pd_op.sigmoid(%1) : (!gate) -> !gate
  %3 = pd_op.multiply(%0, %2) : (!wide, !gate) -> !wide
  // expected-remark @+1 {{composes two linear layers, moves a gate into the filter}}
  %4 = pd_op.conv2d(%3, %w) {paddings = [1, 1], data_format = "NHWC"} : (!wide, tensor<16x64x3x3xf32>) -> !out
  return %4 : !out
}

// The bias would not reach the padding.
// CHECK-LABEL: @bias_before_padding
// CHECK-NOT: fused_conv2d_sum
func.func @bias_before_padding(%x: !narrow) -> !out {
  %widen = pd_op.constant dense<0.5> : tensor<64x4x1x1xf32>
  %bias = pd_op.constant dense<1.0> : tensor<64xf32>
  %w = pd_op.constant dense<0.5> : tensor<16x64x3x3xf32>
  %0 = pd_op.fused_conv2d(%x, %widen, %bias, none) {data_format = "NHWC"} : (!narrow, tensor<64x4x1x1xf32>, tensor<64xf32>) -> !wide
  %1 = pd_op.conv2d(%0, %w) {paddings = [1, 1], data_format = "NHWC"} : (!wide, tensor<16x64x3x3xf32>) -> !out
  return %1 : !out
}

// CHECK-LABEL: @branches
// CHECK: pd_op.fused_conv2d(%arg0, {{.*}} {paddings = [1, 1]
// CHECK-NEXT: return
func.func @branches(%x: !narrow) -> !out {
  %large = pd_op.constant dense<0.5> : tensor<16x4x3x3xf32>
  %small = pd_op.constant dense<0.5> : tensor<16x4x1x3xf32>
  %0 = pd_op.conv2d(%x, %large) {paddings = [1, 1], data_format = "NHWC"} : (!narrow, tensor<16x4x3x3xf32>) -> !out
  // expected-remark @+1 {{merges two parallel convolutions}}
  %1 = pd_op.fused_conv2d(%x, %small, none, %0) {paddings = [0, 1], data_format = "NHWC"} : (!narrow, tensor<16x4x1x3xf32>, !out) -> !out
  return %1 : !out
}

// CHECK-LABEL: @transposed
// CHECK: pd_op.fused_matmul({{.*}} -> tensor<?x?x2x?x32xf32>
// CHECK-NOT: pd_op.transpose
// CHECK: pd_op.conv2d_transpose({{.*}} {data_format = "NHWC"}
func.func @transposed(%x: !narrow) -> (!out, !out) {
  %w = pd_op.constant dense<0.5> : tensor<4x16x2x2xf32>
  %size = pd_op.constant dense<> : tensor<0xi64>
  // expected-remark @+1 {{computes a transposed convolution as a matmul}}
  %0 = pd_op.conv2d_transpose(%x, %w, %size) {strides = [2, 2], data_format = "NHWC"} : (!narrow, tensor<4x16x2x2xf32>, tensor<0xi64>) -> !out
  // Its windows overlap.
  %1 = pd_op.conv2d_transpose(%x, %w, %size) {data_format = "NHWC"} : (!narrow, tensor<4x16x2x2xf32>, tensor<0xi64>) -> !out
  return %0, %1 : !out, !out
}

// -----

// CHECK-LABEL: @matmuls
// CHECK: pd_op.fused_matmul(%arg0, {{.*}}tensor<8x8xf32>)
// CHECK-NEXT: return
func.func @matmuls(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %up = pd_op.constant dense<0.5> : tensor<8x32xf32>
  %0 = pd_op.matmul(%x, %up) : (tensor<?x8xf32>, tensor<8x32xf32>) -> tensor<?x32xf32>
  // expected-remark @+1 {{composes two linear layers, for about 94% less work}}
  %1 = pd_op.matmul(%0, %up) {transpose_y = true} : (tensor<?x32xf32>, tensor<8x32xf32>) -> tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// CHECK-LABEL: @low_rank
// CHECK-COUNT-2: pd_op.matmul(
func.func @low_rank(%x: tensor<?x64xf32>) -> tensor<?x64xf32> {
  %down = pd_op.constant dense<0.5> : tensor<64x4xf32>
  %0 = pd_op.matmul(%x, %down) : (tensor<?x64xf32>, tensor<64x4xf32>) -> tensor<?x4xf32>
  %1 = pd_op.matmul(%0, %down) {transpose_y = true} : (tensor<?x4xf32>, tensor<64x4xf32>) -> tensor<?x64xf32>
  return %1 : tensor<?x64xf32>
}

// -----

!x = tensor<?x?x32xf32>
!w = tensor<32x32xf32>
!heads = tensor<?x?x4x8xf32>

// CHECK-LABEL: @projections
// CHECK: pd_op.fused_matmul({{.*}} -> tensor<?x?x96xf32>
// CHECK-NEXT: %[[ALL:.*]] = pd_op.reshape({{.*}} -> tensor<?x?x12x8xf32>
// CHECK-NEXT: fused_attention(%[[ALL]], %[[ALL]], %[[ALL]], none) {{.*}}heads = 4, first_heads = [0, 4, 8]}
func.func @projections(%x: !x) -> !heads {
  %wq = pd_op.constant dense<1.0> : !w
  %wk = pd_op.constant dense<2.0> : !w
  %wv = pd_op.constant dense<3.0> : !w
  %shape = pd_op.constant dense<[0, 0, 4, 8]> : tensor<4xi64>
  %0 = pd_op.matmul(%x, %wq) : (!x, !w) -> !x
  %1 = pd_op.matmul(%x, %wk) : (!x, !w) -> !x
  %2 = pd_op.matmul(%x, %wv) : (!x, !w) -> !x
  %q = pd_op.reshape(%0, %shape) : (!x, tensor<4xi64>) -> !heads
  %k = pd_op.reshape(%1, %shape) : (!x, tensor<4xi64>) -> !heads
  %v = pd_op.reshape(%2, %shape) : (!x, tensor<4xi64>) -> !heads
  // expected-remark @+1 {{merges 3 projections}}
  %3 = pd_op.fused_attention(%q, %k, %v) {layout = "BSHD"} : (!heads, !heads, !heads) -> !heads
  return %3 : !heads
}

// CHECK-LABEL: @residual
// CHECK-NEXT: %[[OUT:.*]], %[[SUM:.*]] = pd_op.fused_add_layer_norm(%arg0, %arg1, none, none)
// CHECK-NEXT: return %[[OUT]], %[[SUM]]
func.func @residual(%x: !x, %y: !x) -> (!x, !x) {
  %0 = pd_op.add(%x, %y) : (!x, !x) -> !x
  // expected-remark @+1 {{adds a residual inside its layer norm}}
  %1, %2, %3 = pd_op.layer_norm(%0, none, none) {begin_norm_axis = 2} : (!x) -> (!x, none, none)
  return %1, %0 : !x, !x
}
