// RUN: pirc-run %s --random-inputs --verify | FileCheck %s --check-prefix=AGREES
// RUN: pirc-run %s --random-inputs --verify --precision=bf16 | FileCheck %s --check-prefix=AGREES
// RUN: pirc-run %example --random-inputs --verify | FileCheck %s --check-prefix=AGREES
// RUN: not pirc-run %s --random-inputs --verify --precision=f16 --amp-white=scale 2>&1 | FileCheck %s
// AGREES: verified: {{[1-9][0-9]*}} values are within

!x = tensor<1x2x3x4xf32>
func.func @main(%x: !x, %w: tensor<2x2x1x1xf32>) -> !x {
  %large = pd_op.constant dense<1.0e7> : tensor<1xf32>
  %0 = pd_op.conv2d(%x, %w) : (!x, tensor<2x2x1x1xf32>) -> !x
  %1 = pd_op.sign(%0) : (!x) -> !x
  // CHECK: verify.mlir:[[@LINE+1]]:8: error: result 0 of 'pd_op.scale' departs from the f32 reference: {{.*}} which is {{-?}}inf for
  %2 = pd_op.scale(%1, %large) : (!x, tensor<1xf32>) -> !x
  %3 = pd_op.atan(%2) : (!x) -> !x
  return %3 : !x
}
