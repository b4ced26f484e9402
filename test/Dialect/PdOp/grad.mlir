// RUN: pirc-opt %s --split-input-file --pd-grad=wrt=arg0 --verify-diagnostics | FileCheck %s

!x = tensor<?xf32>
// CHECK-LABEL: @used_twice
// CHECK-SAME: pd_op.name = "arg0@GRAD"
// CHECK-DAG: pd_op.cos(%arg0)
// CHECK: %[[SUM:.*]] = pd_op.add
// CHECK: return %{{.*}}, %[[SUM]]
func.func @used_twice(%x: !x) -> !x {
  %0 = pd_op.sin(%x) : (!x) -> !x
  %1 = pd_op.multiply(%0, %x) : (!x, !x) -> !x
  return %1 : !x
}

// -----

!m = tensor<2x3xf32>
// CHECK-LABEL: @broadcast
// CHECK: pd_op.sum{{.*}} -> tensor<1x3xf32>
func.func @broadcast(%x: tensor<1x3xf32>, %y: !m) -> !m {
  %0 = pd_op.multiply(%x, %y) : (tensor<1x3xf32>, !m) -> !m
  return %0 : !m
}

// -----

!x = tensor<?xf32>
// CHECK-LABEL: @stopped
// CHECK-NOT: pd_op.cos
// CHECK: return
func.func @stopped(%x: !x) -> !x {
  %0 = pd_op.sin(%x) {pd_op.stop_gradient} : (!x) -> !x
  %1 = pd_op.multiply(%0, %x) : (!x, !x) -> !x
  return %1 : !x
}

// -----

!x = tensor<2xf32>
// CHECK-LABEL: @branches
// CHECK: pd_op.if %arg1
// CHECK: pd_op.if %arg1
// CHECK: pd_op.cos(%arg0)
// CHECK: else
// CHECK: pd_op.cosh(%arg0)
func.func @branches(%x: !x, %c: tensor<i1>) -> !x {
  %0 = pd_op.if %c : tensor<i1> -> !x {
    %1 = pd_op.sin(%x) : (!x) -> !x
    pd_op.yield %1 : !x
  } else {
    %1 = pd_op.sinh(%x) : (!x) -> !x
    pd_op.yield %1 : !x
  }
  return %0 : !x
}

// -----

!m = tensor<2x2xf32>
// expected-error @below {{cannot differentiate these ops: pd_op.cholesky, pd_op.while}}
func.func @without_rules(%x: !m, %c: tensor<i1>) -> !m {
  // expected-note @below {{'pd_op.cholesky' has no gradient rule}}
  %0 = pd_op.cholesky(%x) : (!m) -> !m
  // expected-note @below {{'pd_op.while' has no gradient rule}}
  %1 = "pd_op.while"(%c, %0) ({
  ^bb0(%y: !m):
    %2 = pd_op.sin(%y) : (!m) -> !m
    pd_op.yield %c, %2 : tensor<i1>, !m
  }) : (tensor<i1>, !m) -> !m
  return %1 : !m
}

// -----

!x = tensor<2xf32>
// expected-error @below {{name the output to differentiate}}
func.func @two_outputs(%x: !x) -> (!x, !x) {
  return %x, %x : !x, !x
}

// -----

// expected-error @below {{'arg0' is not a tensor of floats}}
func.func @integers(%x: tensor<2xi64>, %y: tensor<2xf32>) -> tensor<2xf32> {
  return %y : tensor<2xf32>
}
