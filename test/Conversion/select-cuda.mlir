// RUN: pirc-opt %s --pd-select-kernels=device=cuda --verify-diagnostics | pirc-opt | FileCheck %s

// CHECK-LABEL: @affine_grid
// CHECK: affine_grid<cudnn, any, f32>{{.*}} : (tensor<1x2x3xf32, #gpu>, tensor<4xi64, #cpu>)
// CHECK: affine_grid<gpu, any, f32>
// CHECK: affine_grid<gpu, any, f32>
// CHECK: affine_grid<gpu, any, f16>
func.func @affine_grid(%flat: tensor<1x2x3xf32>, %deep: tensor<1x3x4xf32>, %half: tensor<1x2x3xf16>,
                       %four: tensor<4xi64>, %five: tensor<5xi64>) {
  %0 = pd_op.affine_grid(%flat, %four) : (tensor<1x2x3xf32>, tensor<4xi64>) -> tensor<1x?x?x2xf32>
  // expected-remark @+1 {{falls back to gpu in f32; cudnn declines, as it always aligns corners}}
  %1 = pd_op.affine_grid(%flat, %four) {align_corners = false} : (tensor<1x2x3xf32>, tensor<4xi64>) -> tensor<1x?x?x2xf32>
  // expected-remark @+1 {{cudnn declines, as its grids are 2-D}}
  %2 = pd_op.affine_grid(%deep, %five) : (tensor<1x3x4xf32>, tensor<5xi64>) -> tensor<1x?x?x?x3xf32>
  %3 = pd_op.affine_grid(%half, %four) : (tensor<1x2x3xf16>, tensor<4xi64>) -> tensor<1x?x?x2xf16>
  return
}

!x = tensor<?x?xf32>

// The input is on the device, its shape is worked on by the host, and the view moves nothing.
// CHECK-LABEL: @placement(%arg0: tensor<?x?xf32, #gpu>)
// CHECK-NEXT: %[[Y:.*]] = phi_kernel.call matmul<cublas, any, f32>(%arg0, %arg0)
// CHECK-NEXT: shape64<cpu, any, i64>(%[[Y]])
// CHECK-NEXT: flip<cpu, any, i64>
// CHECK-NEXT: reshape<gpu, any, f32>(%[[Y]], %{{.*}}) : (tensor<?x?xf32, #gpu>, tensor<2xi64, #cpu>)
// CHECK-NEXT: full<cpu, any, f32>
// CHECK-NEXT: scale<gpu, any, f32>{{.*}} : (tensor<?x?xf32, #gpu>, tensor<1xf32, #cpu>)
// CHECK-NEXT: %[[Z:.*]] = phi_kernel.call add<gpu, any, f32>(%{{.*}}, %arg0)
// CHECK-NEXT: return %[[Z]], %[[Z]]
func.func @placement(%x: !x) -> (!x, !x) {
  %0 = pd_op.matmul(%x, %x) : (!x, !x) -> !x
  %shape = pd_op.shape64(%0) : (!x) -> tensor<2xi64>
  %flipped = pd_op.flip(%shape) {axis = [0]} : (tensor<2xi64>) -> tensor<2xi64>
  %1 = pd_op.reshape(%0, %flipped) : (!x, tensor<2xi64>) -> !x
  %two = pd_op.full() {shape = [1], value = 2} : () -> tensor<1xf32>
  %2 = pd_op.scale(%1, %two) : (!x, tensor<1xf32>) -> !x
  %3 = pd_op.add(%2, %x) : (!x, !x) -> !x
  return %3, %3 : !x, !x
}

// The counter stays on the host, and a weight is placed, not copied.
// CHECK-LABEL: @loop
// CHECK: pd_op.constant dense<2.000000e+00> : tensor<f32, #gpu>
// CHECK: ^bb0(%{{.*}}: tensor<i64, #cpu>, %{{.*}}: tensor<?x?xf32, #gpu>)
// CHECK-NEXT: add<cpu, any, i64>
// CHECK-NEXT: less_than<cpu, any, i64>
// CHECK-NEXT: multiply<gpu, any, f32>
// CHECK-NEXT: pd_op.yield
func.func @loop(%x: !x, %go: tensor<i1>) -> !x {
  %one = pd_op.constant dense<1> : tensor<i64>
  %two = pd_op.constant dense<2.0> : tensor<f32>
  %0:2 = pd_op.while %go(%one, %x) : (tensor<i1>, tensor<i64>, !x) -> (tensor<i64>, !x) {
  ^bb0(%i: tensor<i64>, %now: !x):
    %next = pd_op.add(%i, %one) : (tensor<i64>, tensor<i64>) -> tensor<i64>
    %more = pd_op.less_than(%next, %one) : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %twice = pd_op.multiply(%now, %two) : (!x, tensor<f32>) -> !x
    pd_op.yield %more, %next, %twice : tensor<i1>, tensor<i64>, !x
  }
  return %0#1 : !x
}
