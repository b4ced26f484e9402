// REQUIRES: onednn
// RUN: pirc-opt %s --pd-select-kernels --verify-diagnostics | pirc-opt | FileCheck %s
// RUN: pirc-opt %s --pd-select-kernels=skip=simd,onednn | FileCheck %s --check-prefix=PORTABLE
// RUN: not pirc-opt %s --pd-select-kernels=device=tpu 2>&1 | FileCheck %s --check-prefix=DEVICE
// PORTABLE-NOT: {{simd|onednn}}
// DEVICE: the device is cpu or cuda, not 'tpu'

!x = tensor<1x4x4x4xf32>

// CHECK-LABEL: @backends
// CHECK: conv2d<simd, NHWC, f32>
// CHECK: conv2d<onednn, NCHW, f32>
// CHECK: conv2d<cpu, NCHW, f64>
func.func @backends(%x: !x, %w: tensor<4x4x1x1xf32>, %d: tensor<1x1x1x1xf64>) {
  %0 = pd_op.conv2d(%x, %w) {data_format = "NHWC"} : (!x, tensor<4x4x1x1xf32>) -> !x
  // expected-remark @+1 {{'conv2d' falls back to onednn in f32; simd declines, as it needs another layout}}
  %1 = pd_op.conv2d(%x, %w) : (!x, tensor<4x4x1x1xf32>) -> !x
  %2 = pd_op.conv2d(%d, %d) : (tensor<1x1x1x1xf64>, tensor<1x1x1x1xf64>) -> tensor<1x1x1x1xf64>
  return
}

!h = tensor<8xf16>

// CHECK-LABEL: @cast_once
// CHECK-NEXT: %[[WIDE:.*]] = phi_kernel.call cast<simd, any, f32>(%arg0)
// CHECK-NEXT: exp<simd, any, f32>(%[[WIDE]])
// CHECK-NEXT: cast<cpu, any, f16>
// CHECK-NEXT: sin<simd, any, f32>(%[[WIDE]])
// CHECK-NEXT: cast<cpu, any, f16>
// CHECK-NEXT: flip<cpu, any, f16>(%arg0)
func.func @cast_once(%x: !h) -> (!h, !h, !h) {
  // expected-remark @+1 {{'exp' falls back to simd in f32; no kernel takes it in f16}}
  %0 = pd_op.exp(%x) : (!h) -> !h
  // expected-remark @+1 {{'sin' falls back}}
  %1 = pd_op.sin(%x) : (!h) -> !h
  %2 = pd_op.flip(%x) {axis = [0]} : (!h) -> !h
  return %0, %1, %2 : !h, !h, !h
}
