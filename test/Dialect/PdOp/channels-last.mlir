// RUN: pirc-opt %s --pd-channels-last | FileCheck %s

!x = tensor<?x3x?x?xf32>
!w = tensor<3x3x1x1xf32>

// One transpose goes in, and none comes out: the mean leaves [N, C] either way.
// CHECK-LABEL: @through_the_network
// CHECK-DAG: %[[LAST:.*]] = pd_op.constant dense<3> : tensor<1xi64>
// CHECK-DAG: %[[PIXELS:.*]] = pd_op.constant dense<[1, 2]>
// CHECK: %[[X:.*]] = pd_op.transpose(%arg0) {perm = [0, 2, 3, 1]}
// CHECK-NEXT: %[[Y:.*]] = pd_op.conv2d(%[[X]], %arg1) {data_format = "NHWC"}
// CHECK-NEXT: %[[SUM:.*]] = pd_op.add(%[[Y]], %[[X]])
// CHECK-NEXT: %[[BOTH:.*]] = pd_op.concat([%[[SUM]], %[[X]]], %[[LAST]])
// CHECK-NEXT: %[[MEAN:.*]] = pd_op.mean(%[[BOTH]], %[[PIXELS]])
// CHECK-NEXT: return %[[MEAN]]
func.func @through_the_network(%x: !x, %w: !w) -> tensor<?x6xf32> {
  %one = pd_op.constant dense<1> : tensor<1xi64>
  %pixels = pd_op.constant dense<[2, -1]> : tensor<2xi64>
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  %1 = pd_op.add(%0, %x) : (!x, !x) -> !x
  %2 = pd_op.concat([%1, %x], %one) : (!x, !x, tensor<1xi64>) -> tensor<?x6x?x?xf32>
  %3 = pd_op.mean(%2, %pixels) : (tensor<?x6x?x?xf32>, tensor<2xi64>) -> tensor<?x6xf32>
  return %3 : tensor<?x6xf32>
}

// In NHWC, this sum would leave [N, W, C].
// CHECK-LABEL: @order_matters
// CHECK: %[[BACK:.*]] = pd_op.transpose(%{{.*}}) {perm = [0, 3, 1, 2]}
// CHECK-NEXT: pd_op.sum(%[[BACK]]
func.func @order_matters(%x: !x, %w: !w) -> tensor<?x3x?xf32> {
  %rows = pd_op.constant dense<2> : tensor<1xi64>
  %0 = pd_op.conv2d(%x, %w) : (!x, !w) -> !x
  %1 = pd_op.sum(%0, %rows) : (!x, tensor<1xi64>) -> tensor<?x3x?xf32>
  return %1 : tensor<?x3x?xf32>
}
