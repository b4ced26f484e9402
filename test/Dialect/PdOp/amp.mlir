// RUN: pirc-opt %s --pd-amp="dtype=f16 level=O1" | FileCheck %s --check-prefixes=CHECK,O1
// RUN: pirc-opt %s --pd-amp="dtype=f16 level=O2" | FileCheck %s --check-prefixes=CHECK,O2
// RUN: pirc-opt %s --pd-amp="dtype=bf16 white=softmax,elementwise_add black=matmul_v2" | FileCheck %s --check-prefix=LISTS
// RUN: not pirc-opt %s --pd-amp="white=matmull" 2>&1 | FileCheck %s --check-prefix=NAME
// RUN: not pirc-opt %s --pd-amp="dtype=f8" 2>&1 | FileCheck %s --check-prefix=DTYPE
// NAME: there is no op named 'matmull'
// DTYPE: dtype is f16 or bf16, not 'f8'

!x = tensor<4x4xf32>
!v = tensor<4xf32>

// CHECK-LABEL: @levels({{.*}}: tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK: pd_op.matmul{{.*}} -> tensor<4x4xf16>
// O1: pd_op.add{{.*}} -> tensor<4x4xf32>
// O1-NEXT: pd_op.softmax{{.*}} -> tensor<4x4xf32>
// O2: pd_op.add{{.*}} -> tensor<4x4xf16>
// O2-NEXT: pd_op.softmax{{.*}} -> tensor<4x4xf16>
// O2-NEXT: pd_op.cast{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: return
// LISTS-LABEL: @levels
// LISTS: pd_op.matmul{{.*}} -> tensor<4x4xf32>
// LISTS: pd_op.add{{.*}} -> tensor<4x4xbf16>
// LISTS-NEXT: pd_op.softmax{{.*}} -> tensor<4x4xbf16>
func.func @levels(%x: !x) -> !x {
  %bias = pd_op.parameter "bias" : !v
  %0 = pd_op.matmul(%x, %x) : (!x, !x) -> !x
  %1 = pd_op.add(%0, %bias) : (!x, !v) -> !x
  %2 = pd_op.softmax(%1) : (!x) -> !x
  return %2 : !x
}

// CHECK-LABEL: @norm
// O2: pd_op.layer_norm{{.*}} : (tensor<4x4xf16>, tensor<4xf32>, tensor<4xf32>) -> (tensor<4x4xf16>, tensor<4xf32>, tensor<4xf32>)
func.func @norm(%x: !x) -> (!x, !v) {
  %scale = pd_op.parameter "scale" : !v
  %0 = pd_op.matmul(%x, %x) : (!x, !x) -> !x
  %1:3 = pd_op.layer_norm(%0, %scale, %scale) : (!x, !v, !v) -> (!x, !v, !v)
  return %1#0, %1#2 : !x, !v
}

// A constant is cast now, and a parameter once, outside the loop.
// CHECK-LABEL: @regions
// CHECK: pd_op.constant dense<2.000000e+00> : tensor<4x4xf16>
// CHECK: %[[W:.*]] = pd_op.cast
// CHECK-NEXT: pd_op.while
// CHECK: pd_op.cast
// CHECK-NEXT: pd_op.matmul(%{{.*}}, %[[W]])
// CHECK-NEXT: pd_op.matmul(%{{.*}}, %[[W]])
// CHECK-NEXT: pd_op.matmul
// CHECK-NEXT: pd_op.cast{{.*}} -> tensor<4x4xf32>
// CHECK-NEXT: pd_op.yield
func.func @regions(%go: tensor<i1>, %x: !x) -> !x {
  %w = pd_op.parameter "w" : !x
  %two = pd_op.constant dense<2.0> : !x
  %0 = pd_op.while %go(%x) : (tensor<i1>, !x) -> !x {
  ^bb0(%now: !x):
    %1 = pd_op.matmul(%now, %w) : (!x, !x) -> !x
    %2 = pd_op.matmul(%1, %w) : (!x, !x) -> !x
    %3 = pd_op.matmul(%2, %two) : (!x, !x) -> !x
    pd_op.yield %go, %3 : tensor<i1>, !x
  }
  return %0 : !x
}

// CHECK-LABEL: @beyond_f16
// CHECK: pd_op.add{{.*}} -> tensor<4x4xf32>
func.func @beyond_f16(%x: !x) -> !x {
  %mask = pd_op.constant dense<[0.0, 0.0, 0.0, -1.0e9]> : !v
  %0 = pd_op.matmul(%x, %x) : (!x, !x) -> !x
  %1 = pd_op.add(%0, %mask) : (!x, !v) -> !x
  return %1 : !x
}

// The program's own casts are used, not undone or repeated.
// CHECK-LABEL: @own_casts
// CHECK-NEXT: %[[Y:.*]] = pd_op.matmul(%arg0, %arg0)
// CHECK-NEXT: return %[[Y]]
func.func @own_casts(%x: tensor<4x4xf16>) -> tensor<4x4xf16> {
  %0 = pd_op.cast(%x) {dtype = f32} : (tensor<4x4xf16>) -> !x
  %1 = pd_op.matmul(%0, %0) : (!x, !x) -> !x
  %2 = pd_op.cast(%1) {dtype = f16} : (!x) -> tensor<4x4xf16>
  return %2 : tensor<4x4xf16>
}

// CHECK-LABEL: @doubles
// CHECK-NOT: cast
func.func @doubles(%x: tensor<4x4xf64>) -> tensor<4x4xf64> {
  %0 = pd_op.matmul(%x, %x) : (tensor<4x4xf64>, tensor<4x4xf64>) -> tensor<4x4xf64>
  return %0 : tensor<4x4xf64>
}
