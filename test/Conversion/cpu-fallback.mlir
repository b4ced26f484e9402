// RUN: pirc-opt %s --pd-select-kernels="device=cuda skip=gpu,cub" --verify-diagnostics | pirc-opt | FileCheck %s
// RUN: not pirc-opt %s --pd-select-kernels="device=cuda skip=gpu,cub cpu-fallback=false" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REFUSED

!x = tensor<4x4xf32>

// Two ops on the host share one copy.
// CHECK: %[[Y:.*]] = phi_kernel.call matmul<cublas, any, f32>
// CHECK-NEXT: %[[HOST:.*]] = phi_kernel.copy %[[Y]] {{.*}} to tensor<4x4xf32, #cpu>
// CHECK-NEXT: %[[A:.*]] = phi_kernel.call exp<simd, any, f32>(%[[HOST]])
// CHECK-NEXT: %[[B:.*]] = phi_kernel.call add<simd, any, f32>(%[[HOST]], %[[A]])
// CHECK-NEXT: phi_kernel.copy %[[B]] {{.*}} to tensor<4x4xf32, #gpu>
// CHECK-NEXT: matmul<cublas, any, f32>
// REFUSED: error: no kernel for 'exp' in f32
func.func @main(%x: !x) -> !x {
  %0 = pd_op.matmul(%x, %x) : (!x, !x) -> !x
  // expected-remark @+1 {{'exp' falls back to simd in f32; no GPU kernel takes it in f32}}
  %1 = pd_op.exp(%0) : (!x) -> !x
  // expected-remark @+1 {{'add' falls back to simd in f32}}
  %2 = pd_op.add(%0, %1) : (!x, !x) -> !x
  %3 = pd_op.matmul(%2, %2) : (!x, !x) -> !x
  return %3 : !x
}
