// Where --phi-inplace must not mark, and what it says of that.
// RUN: pirc-opt %s --pd-select-kernels=skip=simd --phi-inplace --pass-remarks-missed=inplace --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=inplace
// RUN: pirc-opt %s --phi-inplace 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: warning: --phi-inplace marks kernel calls, and this program is not lowered; run --pd-select-kernels first

!x = tensor<4xf64>
!m = tensor<2x4xf64>

// CHECK-LABEL: @main
func.func @main(%go: tensor<i1>, %input: !x, %matrix: !m) -> (!x, !x, !x, !m, !x) {
  %weight = pd_op.parameter "w" : !x
  // expected-remark @+1 {{inplace missed 'add': operand 0 is an input; operand 1 is a weight [phi-inplace]}}
  %0 = pd_op.add(%input, %weight) : (!x, !x) -> !x
  // expected-remark @+1 {{operand 0 is read later}}
  %1 = pd_op.sin(%0) : (!x) -> !x
  // expected-remark @+1 {{operand 0 is an output, or state}}
  %2 = pd_op.cos(%1) : (!x) -> !x
  %3 = pd_op.if %go : tensor<i1> -> !x {
    // expected-remark @+1 {{operand 0 comes from outside its region}}
    %inner = pd_op.sin(%0) : (!x) -> !x
    pd_op.yield %inner : !x
  } else {
    pd_op.yield %input : !x
  }
  // expected-remark @+1 {{operand 0 comes out of an if or a while}}
  %4 = pd_op.sin(%3) : (!x) -> !x
  // expected-remark @+1 {{operand 0 has another type than the result; operand 1 is an input}}
  %5 = pd_op.add(%4, %matrix) : (!x, !m) -> !m
  return %1, %2, %input, %5, %weight : !x, !x, !x, !m, !x
}
