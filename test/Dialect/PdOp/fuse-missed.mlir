// Where --pd-fuse must not fire, and what it says of that.
// RUN: pirc-opt %s --pd-fuse --pass-remarks-missed --verify-diagnostics | FileCheck %s

!x = tensor<?x2x?x2xf32>
!w = tensor<2x2x1x1xf32>
!c = tensor<2xf32>
!channels = tensor<2x1x1xf32>

// CHECK-LABEL: @activations
// CHECK-NOT: {{fused|fusion}}
func.func @activations(%x: !x, %w: !w, %go: tensor<i1>) -> (!x, !x, !x, !x) {
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  // expected-remark @+1 {{fuse-epilogue missed 'relu': the layer's result has other readers [pd-fuse]}}
  %1 = pd_op.relu(%0) : (!x) -> !x
  %2 = pd_op.conv2d(%1, %w) : (!x, !w) -> !x
  // expected-remark @+1 {{no step computes it}}
  %3 = pd_op.round(%2) {decimals = 1} : (!x) -> !x
  %4 = pd_op.conv2d(%3, %w) : (!x, !w) -> !x
  %5 = pd_op.if %go : tensor<i1> -> !x {
    // expected-remark @+1 {{the layer is outside its region}}
    %6 = pd_op.relu(%4) : (!x) -> !x
    pd_op.yield %6 : !x
  } else {
    pd_op.yield %x : !x
  }
  return %0, %1, %3, %5 : !x, !x, !x, !x
}

// CHECK-LABEL: @batch_norms
// CHECK-NOT: fused
func.func @batch_norms(%x: !x, %given: !w, %unknown: !c) -> (!x, !x) {
  %w = pd_op.constant dense<3.0> : !w
  %four = pd_op.constant dense<4.0> : !c
  %0 = pd_op.conv2d(%x, %given) : (!x, !w) -> !x
  // expected-remark @+1 {{fold-affine missed 'batch_norm': the layer's weights are not a constant}}
  %1:6 = pd_op.batch_norm(%0, %four, %four, none, none) : (!x, !c, !c) -> (!x, none, none, none, none, none)
  %2 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  // expected-remark @+1 {{its parameters are not constants}}
  %3:6 = pd_op.batch_norm(%2, %unknown, %four, none, none) : (!x, !c, !c) -> (!x, none, none, none, none, none)
  return %1#0, %3#0 : !x, !x
}

// CHECK-LABEL: @arithmetic
// CHECK-NOT: fused
func.func @arithmetic(%x: !x, %v: !c) -> (!x, !x, !x, !x) {
  %w = pd_op.constant dense<3.0> : !w
  %columns = pd_op.constant dense<[1.0, 2.0]> : !c
  %zero = pd_op.constant dense<0.0> : !channels
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  // expected-remark @+2 {{the constant varies along another axis than the channels}}
  // expected-remark @+1 {{an operand of the epilogue is not one number for each channel}}
  %1 = pd_op.multiply(%0, %columns) : (!x, !c) -> !x
  %2 = pd_op.conv2d(%1, %w) : (!x, !w) -> !x
  // expected-remark @+1 {{a constant is not finite}}
  %3 = pd_op.divide(%2, %zero) : (!x, !channels) -> !x
  %4 = pd_op.conv2d(%3, %w) : (!x, !w) -> !x
  // expected-remark @+1 {{the constant is the dividend}}
  %5 = pd_op.divide(%zero, %4) : (!channels, !x) -> !x
  %6 = pd_op.conv2d(%5, %w) : (!x, !w) -> !x
  // expected-remark @+2 {{fuse-addend missed 'add': the addend is neither a first bias, nor of the result's shape}}
  // expected-remark @+1 {{an operand of the epilogue is not one number for each channel}}
  %7 = pd_op.add(%6, %v) : (!x, !c) -> !x
  return %1, %3, %5, %7 : !x, !x, !x, !x
}

// CHECK-LABEL: @halves
// CHECK-NOT: fused
func.func @halves(%x: tensor<?x2xf16>) -> tensor<?x2xf16> {
  %w = pd_op.constant dense<3.0> : tensor<2x2xf16>
  %factors = pd_op.constant dense<[0.1, 0.3]> : tensor<2xf16>
  %0 = pd_op.matmul(%x, %w) : (tensor<?x2xf16>, tensor<2x2xf16>) -> tensor<?x2xf16>
  // expected-remark @+1 {{16-bit weights would be rounded a second time}}
  %1 = pd_op.multiply(%0, %factors) : (tensor<?x2xf16>, tensor<2xf16>) -> tensor<?x2xf16>
  return %1 : tensor<?x2xf16>
}

// An epilogue ends before an operand that is a whole image.
// CHECK-LABEL: @after_the_activation
// CHECK: pd_op.relu
// CHECK-NEXT: pd_op.yield
// CHECK-NEXT: }
// CHECK-NEXT: pd_op.add
func.func @after_the_activation(%x: !x, %w: !w) -> !x {
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  %1 = pd_op.relu(%0) : (!x) -> !x
  %2 = pd_op.add(%1, %x) : (!x, !x) -> !x
  return %2 : !x
}
