// The choice follows `isa`, and not the machine that runs the test. Any machine verifies the result.
// RUN: pirc-opt %s --pd-select-kernels=isa=avx2 | pirc-opt | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: pirc-opt %s --pd-select-kernels=isa=avx512_bf16 | pirc-opt | FileCheck %s --check-prefixes=CHECK,BF16
// RUN: %if onednn %{ pirc-opt %s --pd-select-kernels=isa=amx | pirc-opt | FileCheck %s --check-prefixes=CHECK,AMX %}
// RUN: not pirc-opt %s --pd-select-kernels=isa=mmx 2>&1 | FileCheck %s --check-prefix=ISA
// ISA: the instruction set is host, baseline, avx2, avx2_vnni, avx512, avx512_vnni, avx512_bf16, amx, neon_dot, neon_i8mm or neon_bf16, not 'mmx'

// RUN: pirc-opt %s --pd-select-kernels | sed 's/f32>(/f32, winograd>(/' | not pirc-opt 2>&1 | FileCheck %s --check-prefix=FORCED
// FORCED: cannot use this kernel: Winograd's method needs one group, and a dense window

!x = tensor<1x?x?x16xf32>
!w = tensor<16x16x3x3xf32>

// CHECK-LABEL: @floats
// CHECK: conv2d<simd, NHWC, f32, winograd>
// CHECK: conv2d<simd, NHWC, f32>{{.*}}strides
// CHECK: conv2d<simd, NHWC, f32>(%{{.*}}, %arg1)
func.func @floats(%x: !x, %given: !w) -> !x {
  %w = pd_op.constant dense<0.5> : !w
  %0 = pd_op.conv2d(%x, %w) {data_format = "NHWC"} : (!x, !w) -> !x
  %1 = pd_op.conv2d(%0, %w) {data_format = "NHWC", strides = [2, 2]} : (!x, !w) -> !x
  %2 = pd_op.conv2d(%1, %given) {data_format = "NHWC"} : (!x, !w) -> !x
  return %2 : !x
}

!h = tensor<1x?x?x16xbf16>

// CHECK-LABEL: @halves
// AVX2: conv2d<simd, NHWC, bf16, winograd>
// BF16: conv2d<simd, NHWC, bf16>
// AMX: conv2d<onednn, NHWC, bf16>
func.func @halves(%x: !h) -> !h {
  %w = pd_op.constant dense<0.5> : tensor<16x16x3x3xbf16>
  %0 = pd_op.conv2d(%x, %w) {data_format = "NHWC"} : (!h, tensor<16x16x3x3xbf16>) -> !h
  return %0 : !h
}
