// RUN: pirc-opt %s --split-input-file --verify-diagnostics --pd-infer-types | FileCheck %s

// A loop widens an array's type to cover all that is written to it.
// CHECK-LABEL: @loop
// CHECK: pd_op.create_array() : () -> !pd_op.array<none>
// CHECK: pd_op.array_write{{.*}} -> !pd_op.array<tensor<2x3xf32>>
// CHECK: pd_op.while{{.*}} -> !pd_op.array<tensor<?x3xf32>>
// CHECK: pd_op.array_read{{.*}} -> tensor<?x3xf32>
// CHECK: pd_op.array_to_tensor{{.*}} -> (tensor<?x?x3xf32>, none)
!any = !pd_op.array<?>
func.func @loop(%c: tensor<i1>, %x: tensor<2x3xf32>, %y: tensor<4x3xf32>, %i: tensor<i64>) {
  %0 = pd_op.create_array() : () -> !any
  %1 = pd_op.array_write(%0, %x, %i) : (!any, tensor<2x3xf32>, tensor<i64>) -> !any
  %2 = pd_op.while %c(%1) : (tensor<i1>, !any) -> !any {
  ^bb0(%a: !any):
    %3 = pd_op.array_read(%a, %i) : (!any, tensor<i64>) -> tensor<?x?xf32>
    %4 = pd_op.array_write(%a, %y, %i) : (!any, tensor<4x3xf32>, tensor<i64>) -> !any
    pd_op.yield %c, %4 : tensor<i1>, !any
  }
  %5:2 = pd_op.array_to_tensor(%2) {use_stack = true} : (!any) -> (tensor<?x?x?xf32>, none)
  return
}

// -----

// An empty array takes the other branch's type. Mixed elements are read as stated.
// CHECK-LABEL: @branches
// CHECK: pd_op.if{{.*}} -> !pd_op.array<tensor<2xi64>>, !pd_op.array<?> {
// CHECK: pd_op.array_read{{.*}} -> tensor<?xf32>
!ints = !pd_op.array<tensor<2xi64>>
!floats = !pd_op.array<tensor<2xf32>>
func.func @branches(%c: tensor<i1>, %a: !ints, %b: !floats, %i: tensor<i64>) {
  %0:2 = pd_op.if %c : tensor<i1> -> !ints, !pd_op.array<?> {
    %1 = pd_op.create_array() {dtype = f64} : () -> !pd_op.array<none>
    pd_op.yield %1, %b : !pd_op.array<none>, !floats
  } else {
    pd_op.yield %a, %a : !ints, !ints
  }
  %2 = pd_op.array_read(%0#1, %i) : (!pd_op.array<?>, tensor<i64>) -> tensor<2xf32>
  return
}

// -----

// Format version 1 could return an array's bytes.
// CHECK-LABEL: @bytes() -> (tensor<1xi64> {pd_op.name = "fetch_name_1"})
func.func @bytes() -> (tensor<?xui8>, tensor<1xi64>) {
  // expected-warning @+1 {{the output 'fetch_name_0' is left out, as it is a tensor array}}
  %0 = pd_op.create_array() : () -> tensor<?xui8>
  %1 = pd_op.array_length(%0) : (tensor<?xui8>) -> tensor<1xi64>
  return %0, %1 : tensor<?xui8>, tensor<1xi64>
}

// -----

func.func @f(%bytes: tensor<?xui8>) {
  // expected-error @+1 {{takes an array, not ?xu8}}
  %0 = pd_op.array_length(%bytes) : (tensor<?xui8>) -> tensor<1xi64>
  return
}

// -----

func.func @f(%a: !pd_op.array<tensor<2xf32>>, %i: tensor<i64>) {
  // expected-error @+1 {{gives 2xf32 as result 0, not 2xi64}}
  %0 = pd_op.array_read(%a, %i) : (!pd_op.array<tensor<2xf32>>, tensor<i64>) -> tensor<2xi64>
  return
}

// -----

!ints = !pd_op.array<tensor<2xi64>>
func.func @f(%c: tensor<i1>, %a: !ints) {
  // expected-error @+1 {{yields an array of 2xi64 for a result of an array of 2xf32}}
  %0 = pd_op.if %c : tensor<i1> -> !pd_op.array<tensor<2xf32>> {
    pd_op.yield %a : !ints
  } else {
    pd_op.yield %a : !ints
  }
  return
}

// -----

func.func @f(%a: !pd_op.array<none>) {
  // expected-error @+1 {{operand #0 must be ranked tensor or none}}
  %0 = pd_op.abs(%a) : (!pd_op.array<none>) -> tensor<?xui8>
  return
}

// -----

// expected-error @+1 {{an array holds ranked tensors, not 'f32'}}
func.func private @f(!pd_op.array<f32>)
