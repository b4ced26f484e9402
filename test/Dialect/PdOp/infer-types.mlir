// RUN: pirc-opt %s --pd-infer-types --split-input-file --verify-diagnostics | FileCheck %s

// A wrong dtype is corrected, along with all that follows from it.
// CHECK-LABEL: @wrong_dtype({{.*}}) -> tensor<?xi64> {
func.func @wrong_dtype(%x: tensor<4xi32>, %least: tensor<1xi32>) -> tensor<?xi32>
    attributes {pd_op.declared_types} {
  // expected-remark @+1 {{corrected result 0 of 'pd_op.bincount' from 'tensor<?xi32>' to 'tensor<?xi64>'}}
  %0 = pd_op.bincount(%x, none, %least) : (tensor<4xi32>, tensor<1xi32>) -> tensor<?xi32>
  // expected-remark @+1 {{corrected result 0 of 'pd_op.abs'}}
  %1 = pd_op.abs(%0) : (tensor<?xi32>) -> tensor<?xi32>
  return %1 : tensor<?xi32>
}

// -----

// Sizes are followed through a shape that is known only in part.
// CHECK-LABEL: @partial_shape({{.*}}) -> tensor<3x?xf32>
func.func @partial_shape(%x: tensor<?x3xf32>) -> tensor<?x?xf32> {
  %shape = pd_op.shape64(%x) : (tensor<?x3xf32>) -> tensor<2xi64>
  %flipped = pd_op.flip(%shape) {axis = [0]} : (tensor<2xi64>) -> tensor<2xi64>
  %0 = pd_op.reshape(%x, %flipped) : (tensor<?x3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

// A size that grows in a loop is unknown, whatever was declared.
// CHECK-LABEL: @growing({{.*}}) -> tensor<?x2xf32>
// CHECK: ^bb0(%{{.*}}: tensor<?x2xf32>)
!x = tensor<1x2xf32>
func.func @growing(%go: tensor<i1>, %x: !x) -> !x attributes {pd_op.declared_types} {
  %axis = pd_op.constant dense<0> : tensor<1xi64>
  %0 = pd_op.while %go(%x) : (tensor<i1>, !x) -> !x {
  ^bb0(%rows: !x):
    %more = pd_op.concat([%rows, %x], %axis) : (!x, !x, tensor<1xi64>) -> !x
    pd_op.yield %go, %more : tensor<i1>, !x
  }
  return %0 : !x
}

// -----

// CHECK-LABEL: @unproduced({{.*}}) -> tensor<?xf32> {
!x = tensor<?xf32>
func.func @unproduced(%x: !x) -> (!x, !x) attributes {pd_op.declared_types} {
  // expected-warning @+1 {{the output 'fetch_name_1' is left out, as the program does not produce it}}
  %0:4 = pd_op.unique(%x) : (!x) -> (!x, none, !x, none)
  return %0#0, %0#2 : !x, !x
}

// -----

func.func @mixed(%c: tensor<i1>, %x: tensor<2xf32>) -> tensor<2xf32> attributes {pd_op.declared_types} {
  // expected-error @+1 {{has a result that is 2xf32 on one path and bool on another}}
  %0 = pd_op.if %c : tensor<i1> -> tensor<2xf32> {
    pd_op.yield %x : tensor<2xf32>
  } else {
    pd_op.yield %c : tensor<i1>
  }
  return %0 : tensor<2xf32>
}

// -----

// A branch that its own condition rules out need not be valid.
// CHECK-LABEL: @ruled_out({{.*}}) -> tensor<4xf32> {
// CHECK-NOT: pd_op.if
// CHECK-NOT: pd_op.topk
// CHECK: pd_op.relu
!i = tensor<1xi64>
func.func @ruled_out(%x: tensor<4xf32>) -> tensor<?xf32> attributes {pd_op.declared_types} {
  %k = pd_op.constant dense<10> : !i
  %n = pd_op.shape64(%x) : (tensor<4xf32>) -> !i
  %many = pd_op.greater_than(%n, %k) : (!i, !i) -> tensor<1xi1>
  %0 = pd_op.if %many : tensor<1xi1> -> tensor<?xf32> {
    %top:2 = pd_op.topk(%x, %k) : (tensor<4xf32>, !i) -> (tensor<10xf32>, tensor<10xi64>)
    pd_op.yield %top#0 : tensor<10xf32>
  } else {
    %all = pd_op.relu(%x) : (tensor<4xf32>) -> tensor<4xf32>
    pd_op.yield %all : tensor<4xf32>
  }
  return %0 : tensor<?xf32>
}

// -----

!i = tensor<1xi64>
func.func @taken(%x: tensor<4xf32>) -> tensor<?xf32> attributes {pd_op.declared_types} {
  %k = pd_op.constant dense<10> : !i
  %n = pd_op.shape64(%x) : (tensor<4xf32>) -> !i
  %few = pd_op.less_than(%n, %k) : (!i, !i) -> tensor<1xi1>
  %0 = pd_op.if %few : tensor<1xi1> -> tensor<?xf32> {
    // expected-error @+1 {{cannot take k = 10 of 4 elements}}
    %top:2 = pd_op.topk(%x, %k) : (tensor<4xf32>, !i) -> (tensor<10xf32>, tensor<10xi64>)
    pd_op.yield %top#0 : tensor<10xf32>
  } else {
    pd_op.yield %x : tensor<4xf32>
  }
  return %0 : tensor<?xf32>
}
