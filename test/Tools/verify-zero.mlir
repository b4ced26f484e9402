// Values that are zero but for rounding have no digits to compare.
// RUN: pirc-run %s --random-inputs --verify | FileCheck %s
// RUN: pirc-run %s --random-inputs --verify --precision=bf16 | FileCheck %s
// CHECK: verified: {{[1-9][0-9]*}} values are within

!x = tensor<8x100xf32>
!rows = tensor<8xf32>
func.func @main(%x: !x, %w: tensor<100x100xf32>) -> (!rows, !rows) {
  %last = pd_op.constant dense<1> : tensor<1xi64>
  %one = pd_op.constant dense<1.0> : tensor<1xf32>
  %many = pd_op.constant dense<1000.0> : tensor<1xf32>
  %0 = pd_op.matmul(%x, %w) : (!x, tensor<100x100xf32>) -> !x
  %1:3 = pd_op.layer_norm(%0, none, none) : (!x) -> (!x, none, none)
  %2 = pd_op.mean(%1#0, %last) : (!x, tensor<1xi64>) -> !rows
  %3 = pd_op.softmax(%x) : (!x) -> !x
  %4 = pd_op.sum(%3, %last) : (!x, tensor<1xi64>) -> !rows
  %5 = pd_op.scale(%4, %one) {bias = -1} : (!rows, tensor<1xf32>) -> !rows
  %6 = pd_op.abs(%5) : (!rows) -> !rows
  %7 = pd_op.scale(%6, %many) : (!rows, tensor<1xf32>) -> !rows
  return %2, %7 : !rows, !rows
}
