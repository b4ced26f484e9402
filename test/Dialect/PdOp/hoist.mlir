// RUN: pirc-opt %s --loop-invariant-code-motion | FileCheck %s

// What could fail, or take memory, stays in the loop, which may run no turn.
// CHECK: pd_op.exp
// CHECK-NEXT: pd_op.shape64
// CHECK-NEXT: pd_op.flatten
// CHECK-NEXT: pd_op.while
// CHECK-NEXT: pd_op.tanh
// CHECK-NEXT: pd_op.floor_divide
// CHECK-NEXT: pd_op.add
// CHECK-NEXT: pd_op.gather
!small = tensor<4xf32>
!large = tensor<64x64xf32>
func.func @f(%c: tensor<i1>, %x: !small, %big: !large, %any: tensor<?xf32>, %n: tensor<1xi64>) {
  pd_op.while %c() : (tensor<i1>) -> () {
    %0 = pd_op.exp(%x) : (!small) -> !small
    %1 = pd_op.shape64(%any) : (tensor<?xf32>) -> tensor<1xi64>
    %2 = pd_op.flatten(%big) {start_axis = 0} : (!large) -> tensor<4096xf32>
    %3 = pd_op.tanh(%big) : (!large) -> !large
    %4 = pd_op.floor_divide(%n, %n) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
    %5 = pd_op.add(%x, %any) : (!small, tensor<?xf32>) -> !small
    %6 = pd_op.gather(%x, %n, %n) : (!small, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
    pd_op.yield %c : tensor<i1>
  }
  return
}
