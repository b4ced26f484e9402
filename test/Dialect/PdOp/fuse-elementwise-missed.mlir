// Where --pd-fuse-elementwise must not fire, and what it says of that.
// RUN: pirc-opt %s --pd-fuse-elementwise=device=cpu --pass-remarks-missed --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=pd_op.fusion

!x = tensor<?x8xf32>
!row = tensor<8xf32>
!half = tensor<?x8xbf16>
!double = tensor<8xf64>

// CHECK-LABEL: @seams
func.func @seams(%x: !x, %bias: !row) -> (!x, !x) {
  // expected-remark @+1 {{fuse-elementwise missed 'exp': its result is broadcast}}
  %0 = pd_op.exp(%bias) : (!row) -> !row
  // expected-remark @+1 {{its result has other readers}}
  %1 = pd_op.add(%x, %0) : (!x, !row) -> !x
  %2 = pd_op.relu(%1) : (!x) -> !x
  // expected-remark @+1 {{no step of a chain computes it}}
  %3 = pd_op.round(%2) {decimals = 1} : (!x) -> !x
  return %1, %3 : !x, !x
}

// CHECK-LABEL: @rounding
func.func @rounding(%x: !x) -> !half {
  // expected-remark @+1 {{a cast to 16 bits has to round}}
  %0 = pd_op.cast(%x) {dtype = bf16} : (!x) -> !half
  %1 = pd_op.tanh(%0) : (!half) -> !half
  return %1 : !half
}

// CHECK-LABEL: @doubles
func.func @doubles(%x: !double) -> !double {
  %0 = pd_op.exp(%x) : (!double) -> !double
  // expected-remark @+1 {{the target has no fast kernel for the chain}}
  %1 = pd_op.tanh(%0) : (!double) -> !double
  return %1 : !double
}
