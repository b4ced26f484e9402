// RUN: pirc-opt %s | pirc-opt | FileCheck %s
// RUN: pirc-opt %s --mlir-print-op-generic | pirc-opt | FileCheck %s
// RUN: pirc-opt %s --emit=bytecode | pirc-opt | FileCheck %s

!x = tensor<?x4xf32>

// CHECK-LABEL: @operands_and_attributes
func.func @operands_and_attributes(%x: !x, %bias: tensor<4xf32>) -> tensor<?x8xf32> {
  // CHECK: pd_op.layer_norm(%arg0, none, %arg1) {epsilon = 2.500000e-01} : {{.*}} -> (tensor<?x4xf32>, none, tensor<?xf32>)
  %y:3 = pd_op.layer_norm(%x, none, %bias) {epsilon = 0.25, begin_norm_axis = 1}
      : (!x, tensor<4xf32>) -> (!x, none, tensor<?xf32>)
  // CHECK: pd_op.full() {shape = [1], value = 1.000000e+00, dtype = i32}
  %axis = pd_op.full() {dtype = i32, value = 1, shape = [1]} : () -> tensor<1xi32>
  // CHECK: pd_op.assign_value() {shape = [2], dtype = f16, values = [0xFFF0000000000000, -2.123456789]}
  %v = pd_op.assign_value() {shape = [2], dtype = f16, values = [0xFFF0000000000000, -2.123456789]} : () -> tensor<2xf16>
  // CHECK: pd_op.concat([%arg0, %out], %{{.*}}) {user.note = 3 : i32}
  %z = pd_op.concat([%x, %y#0], %axis) {user.note = 3 : i32} : (!x, !x, tensor<1xi32>) -> tensor<?x8xf32>
  return %z : tensor<?x8xf32>
}

// CHECK-LABEL: @structure
func.func @structure(%go: tensor<i1>) {
  // CHECK: %[[W:.*]] = pd_op.parameter "a \22name\22" : tensor<?x4xf32>
  %w = pd_op.parameter "a \"name\"" : !x
  // CHECK: %[[LAST:.*]] = pd_op.while %arg0(%[[W]])
  %last = pd_op.while %go(%w) : (tensor<i1>, !x) -> !x {
  ^bb0(%now: !x):
    // CHECK: pd_op.if %arg0 : tensor<i1> -> tensor<?x4xf32> {
    %next = pd_op.if %go : tensor<i1> -> !x {
      pd_op.yield %now : !x
    } else {
      pd_op.yield %w : !x
    }
    pd_op.yield %go, %next : tensor<i1>, !x
  }
  // CHECK: pd_op.set_parameter "w", %[[LAST]]
  pd_op.set_parameter "w", %last : !x
  return
}
