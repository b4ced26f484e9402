// RUN: pirc-opt %s --pd-select-kernels --phi-inplace | pirc-opt | FileCheck %s

!x = tensor<?xf32>

// CHECK-LABEL: @temporaries_only
// CHECK: add<{{.*}}) :
// CHECK: multiply<{{.*}}) inplace [0, 1] :
// CHECK: exp<{{.*}}) :
// CHECK: sin<{{.*}}) :
func.func @temporaries_only(%input: !x) -> (!x, !x) {
  %weight = pd_op.parameter "w" : !x
  %0 = pd_op.add(%input, %weight) : (!x, !x) -> !x
  %result = pd_op.multiply(%input, %0) : (!x, !x) -> !x
  %state = pd_op.exp(%result) : (!x) -> !x
  pd_op.set_parameter "w", %state : !x
  %1 = pd_op.sin(%state) : (!x) -> !x
  return %result, %1 : !x, !x
}

// CHECK-LABEL: @views
// CHECK: exp<{{.*}}) :
// CHECK: sin<{{.*}}) :
// CHECK: cos<{{.*}}) inplace [0, 0] :
func.func @views(%input: !x) -> (!x, !x, tensor<1xi64>) {
  %alias = pd_op.share_data(%input) : (!x) -> !x
  %0 = pd_op.exp(%alias) : (!x) -> !x
  %view = pd_op.assign(%0) : (!x) -> !x
  %1 = pd_op.sin(%0) : (!x) -> !x
  %2 = pd_op.cos(%view) : (!x) -> !x
  // Reading a shape is not reading the memory.
  %shape = pd_op.shape64(%0) : (!x) -> tensor<1xi64>
  return %1, %2, %shape : !x, !x, tensor<1xi64>
}

// What an if gives may be a weight, or a temporary that it keeps alive.
// CHECK-LABEL: @through_an_if
// CHECK-NOT: inplace
func.func @through_an_if(%c: tensor<i1>, %input: !x) -> (!x, !x) {
  %weight = pd_op.parameter "w" : !x
  %0 = pd_op.exp(%input) : (!x) -> !x
  %either = pd_op.if %c : tensor<i1> -> !x {
    pd_op.yield %0 : !x
  } else {
    pd_op.yield %weight : !x
  }
  %1 = pd_op.sin(%0) : (!x) -> !x
  %2 = pd_op.cos(%either) : (!x) -> !x
  return %1, %2 : !x, !x
}

// The next iteration reads %outer again, but not what is carried.
// CHECK-LABEL: @loop
// CHECK: add<{{.*}}) inplace [0, 1] :
func.func @loop(%go: tensor<i1>, %input: !x) -> !x {
  %outer = pd_op.exp(%input) : (!x) -> !x
  %0 = pd_op.while %go(%input) : (tensor<i1>, !x) -> !x {
  ^bb0(%carried: !x):
    %1 = pd_op.add(%outer, %carried) : (!x, !x) -> !x
    pd_op.yield %go, %1 : tensor<i1>, !x
  }
  return %0 : !x
}

// x[::-1] = x reads elements that it has already written.
// CHECK-LABEL: @own_operand
// CHECK-NOT: inplace
func.func @own_operand(%input: !x, %i: tensor<1xi64>) -> !x {
  %0 = pd_op.exp(%input) : (!x) -> !x
  %1 = pd_op.set_value_with_tensor(%0, %0, %i, %i, %i) {axes = [0]}
      : (!x, !x, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> !x
  return %1 : !x
}
