// REQUIRES: onednn
// RUN: pirc-opt %s --pd-select-kernels | pirc-opt --mlir-print-op-generic | pirc-opt | FileCheck %s
// RUN: pirc-opt %s --pd-channels-last --pd-amp | FileCheck %s --check-prefix=AGAIN
// RUN: pirc-opt %s --pd-select-kernels | sed 's/<sigmoid 0>/<sigmoid 1>/' | not pirc-opt 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: is not valid, as a step reads a value that does not exist

!x = tensor<?x4xf32>
!image = tensor<1x4x?x?xf32>

// CHECK-LABEL: @chain
// CHECK-NEXT: fused_elementwise<simd, any, f32>([%arg0]) {dtype = f32} steps [<sigmoid 0>, <multiply 0 1>, <scale 2 [2.000000e+00, 5.000000e-01, 1.000000e+00]>] :
// CHECK-NEXT: return
func.func @chain(%x: !x) -> !x {
  %y = pd_op.fusion -> !x {
    %two = pd_op.constant dense<2.0> : tensor<1xf32>
    %0 = pd_op.sigmoid(%x) : (!x) -> !x
    %1 = pd_op.multiply(%x, %0) : (!x, !x) -> !x
    %2 = pd_op.scale(%1, %two) {bias = 0.5} : (!x, tensor<1xf32>) -> !x
    pd_op.yield %2 : !x
  }
  return %y : !x
}

// oneDNN takes such slopes only in NHWC, and the portable convolution would be far slower.
// CHECK-LABEL: @slower_kernel
// CHECK-NEXT: conv2d<onednn, NCHW, f32>(%arg0, %arg1) :
// CHECK-NEXT: elementwise_prelu<simd, any, f32>
// AGAIN-LABEL: @slower_kernel
func.func @slower_kernel(%x: !image, %w: tensor<4x4x1x1xf32>, %a: tensor<4x1x1xf32>) -> !image {
  %y = pd_op.fusion -> !image {
    %0 = pd_op.conv2d(%x, %w) : (!image, tensor<4x4x1x1xf32>) -> !image
    %1 = pd_op.elementwise_prelu(%0, %a) : (!image, tensor<4x1x1xf32>) -> !image
    pd_op.yield %1 : !image
  }
  return %y : !image
}

// CHECK-LABEL: @activation
// CHECK-NEXT: conv2d<onednn, NCHW, f32>(%arg0, %arg1) steps [<relu 0>] :
// AGAIN-LABEL: @activation
// AGAIN: pd_op.fusion -> tensor<1x?x?x4xf16>
// AGAIN-NEXT: pd_op.conv2d{{.*}}NHWC
// AGAIN-NEXT: pd_op.relu
// AGAIN-NEXT: pd_op.yield
func.func @activation(%x: !image, %w: tensor<4x4x1x1xf32>) -> !image {
  %y = pd_op.fusion -> !image {
    %0 = pd_op.conv2d(%x, %w) : (!image, tensor<4x4x1x1xf32>) -> !image
    %1 = pd_op.relu(%0) : (!image) -> !image
    pd_op.yield %1 : !image
  }
  return %y : !image
}

// CHECK-LABEL: @no_steps
// CHECK-NEXT: softmax<simd
// CHECK-NEXT: sin<simd
func.func @no_steps(%x: !x) -> !x {
  %y = pd_op.fusion -> !x {
    %0 = pd_op.softmax(%x) : (!x) -> !x
    %1 = pd_op.sin(%0) : (!x) -> !x
    pd_op.yield %1 : !x
  }
  return %y : !x
}
