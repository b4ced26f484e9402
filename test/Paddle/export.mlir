// RUN: pirc-opt %s --split-input-file --verify-diagnostics --emit=paddle-text | FileCheck %s
// RUN: pirc-opt %s --split-input-file --verify-diagnostics --emit=paddle-json \
// RUN:   | FileCheck %s --check-prefix=V4
// RUN: pirc-opt %s --split-input-file --verify-diagnostics --emit=paddle-json --paddle-format=3 \
// RUN:   | FileCheck %s --check-prefix=V3

// V4: "version":4{{.*}}"1.linear_v2"{{.*}}"0.a_f64","D":0.25},"N":"negative_slope"
// V3: "version":3{{.*}}"1.matmul"{{.*}}"1.add"{{.*}}"0.a_f32","D":0.25},"N":"negative_slope"
!m = tensor<2x2xf32>
func.func @formats(%x: !m, %b: tensor<2xf32>) -> !m {
  %0 = pd_op.linear_v2(%x, %x, %b) : (!m, !m, tensor<2xf32>) -> !m
  %1 = pd_op.leaky_relu(%0) {negative_slope = 0.25} : (!m) -> !m
  return %1 : !m
}

// -----

// Paddle writes in place, so a condition or an array that is read later is copied.
// CHECK: "pd_op.create_array" () {dtype:int64} : () -> pd_op.tensor_array<i64>
// CHECK-NEXT: "pd_op.array_write_"
// CHECK-NEXT: "pd_op.assign"
// CHECK-NEXT: "pd_op.assign_array"
// CHECK-NEXT: "pd_op.while"
// CHECK-NOT: assign_array
// CHECK: "pd_op.slice_array_dense"
// CHECK-NEXT: "pd_op.array_to_tensor" ({{.*}}) {axis:1,use_stack:true}
!i = tensor<1xi64>
!a = !pd_op.array<!i>
func.func @arrays(%c: tensor<i1>, %i: !i) -> (!i, tensor<1x?xi64>) {
  %0 = pd_op.create_array() : () -> !a
  %1 = pd_op.array_write(%0, %i, %i) : (!a, !i, !i) -> !a
  %2 = pd_op.while %c(%1) : (tensor<i1>, !a) -> !a {
  ^bb0(%a: !a):
    %3 = pd_op.if %c : tensor<i1> -> !a {
      %4 = pd_op.array_write(%a, %i, %i) : (!a, !i, !i) -> !a
      pd_op.yield %4 : !a
    } else {
      pd_op.yield %a : !a
    }
    pd_op.yield %c, %3 : tensor<i1>, !a
  }
  %5 = pd_op.array_read(%1, %i) : (!a, !i) -> !i
  %6:2 = pd_op.array_to_tensor(%2) {axis = -1, use_stack = true} : (!a) -> (tensor<1x?xi64>, none)
  return %5, %6#0 : !i, tensor<1x?xi64>
}

// -----

!a = !pd_op.array<?>
func.func @mixed(%x: tensor<f32>, %i: tensor<i64>) {
  %0 = pd_op.create_array() : () -> !a
  %1 = pd_op.array_write(%0, %x, %i) : (!a, tensor<f32>, tensor<i64>) -> !a
  // expected-error @+1 {{has an array of several dtypes or ranks}}
  %2 = pd_op.array_write(%1, %i, %i) : (!a, tensor<i64>, tensor<i64>) -> !a
  return
}
