// RUN: pirc-opt %s --pd-amp="dtype=bf16 level=O1" | FileCheck %s
// RUN: pirc-opt %s --pd-amp="dtype=bf16 level=O2" | FileCheck %s
// RUN: pirc-opt %s --pd-amp="dtype=f16 level=O2" | FileCheck %s --check-prefix=F16

// The gate is computed in f32, and rounded once. The image stays low.
// CHECK: pd_op.conv2d{{.*}} -> tensor<?x4x8x8xbf16>
// CHECK: pd_op.conv2d{{.*}} -> tensor<?x4x1x1xf32>
// CHECK-NEXT: pd_op.sigmoid{{.*}} -> tensor<?x4x1x1xf32>
// CHECK-NEXT: pd_op.cast{{.*}} -> tensor<?x4x1x1xbf16>
// CHECK-NEXT: pd_op.multiply{{.*}} -> tensor<?x4x8x8xbf16>
// F16: pd_op.conv2d{{.*}} -> tensor<?x4x1x1xf16>
!image = tensor<?x4x8x8xf32>
!pixel = tensor<?x4x1x1xf32>
!filter = tensor<4x4x1x1xf32>
func.func @main(%x: !image, %pooled: !pixel) -> !image {
  %w = pd_op.parameter "w" : !filter
  %0 = pd_op.conv2d(%x, %w) : (!image, !filter) -> !image
  %1 = pd_op.conv2d(%pooled, %w) : (!pixel, !filter) -> !pixel
  %2 = pd_op.sigmoid(%1) : (!pixel) -> !pixel
  %3 = pd_op.multiply(%0, %2) : (!image, !pixel) -> !image
  return %3 : !image
}
