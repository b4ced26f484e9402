// RUN: pirc-run %s --random-inputs --verify | FileCheck %s --check-prefix=AGREES
// RUN: not pirc-run %s --random-inputs --verify --precision=bf16 --tolerance=1e-5 2>&1 | FileCheck %s
// AGREES: verified:

// The matmul has no counterpart in the reference, so only the complex values can show its error.
// CHECK: error: {{.*}} departs from the f32 reference
!x = tensor<8x8xf32>
!z = tensor<8x8xcomplex<f32>>
func.func @main(%x: !x, %y: !x) -> !z {
  %0 = pd_op.complex(%x, %y) : (!x, !x) -> !z
  %1 = pd_op.matmul(%0, %0) : (!z, !z) -> !z
  return %1 : !z
}
