// RUN: pirc-opt %s --pd-fuse-elementwise | FileCheck %s

!x = tensor<?x8xf32>
!row = tensor<8xf32>

// CHECK-LABEL: @tree
// CHECK-NEXT: %[[Y:.*]] = pd_op.fusion
// CHECK-NEXT: pd_op.add
// CHECK-NEXT: pd_op.sigmoid
// CHECK-NEXT: pd_op.multiply
// CHECK-NEXT: pd_op.yield
// CHECK: return %[[Y]]
func.func @tree(%x: !x, %bias: !row) -> !x {
  %0 = pd_op.add(%x, %bias) : (!x, !row) -> !x
  %1 = pd_op.sigmoid(%0) : (!x) -> !x
  %2 = pd_op.multiply(%0, %1) : (!x, !x) -> !x
  return %2 : !x
}

// A value that is stored anyway is not computed twice, and a small one not once per row.
// CHECK-LABEL: @kept_apart
// CHECK-NOT: pd_op.fusion
func.func @kept_apart(%x: !x, %bias: !row) -> (!x, !x) {
  %0 = pd_op.exp(%bias) : (!row) -> !row
  %1 = pd_op.add(%x, %0) : (!x, !row) -> !x
  %2 = pd_op.relu(%1) : (!x) -> !x
  return %1, %2 : !x, !x
}

// CHECK-LABEL: @rounding
// CHECK-NEXT: pd_op.fusion -> tensor<?x8xf16>
// CHECK-NEXT: pd_op.exp
// CHECK-NEXT: pd_op.cast
// CHECK-NEXT: pd_op.yield
// CHECK-NEXT: }
// CHECK-NEXT: pd_op.tanh
func.func @rounding(%x: !x) -> tensor<?x8xf16> {
  %0 = pd_op.exp(%x) : (!x) -> !x
  %1 = pd_op.cast(%0) {dtype = f16} : (!x) -> tensor<?x8xf16>
  %2 = pd_op.tanh(%1) : (tensor<?x8xf16>) -> tensor<?x8xf16>
  return %2 : tensor<?x8xf16>
}

// CHECK-LABEL: @integers
// CHECK-NOT: pd_op.fusion
func.func @integers(%x: tensor<4xi64>) -> tensor<4xi64> {
  %0 = pd_op.add(%x, %x) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
  %1 = pd_op.abs(%0) : (tensor<4xi64>) -> tensor<4xi64>
  return %1 : tensor<4xi64>
}
