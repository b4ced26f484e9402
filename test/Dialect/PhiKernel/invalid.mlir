// RUN: pirc-opt %s --phi-verify-inplace --split-input-file --verify-diagnostics

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%x: !x) {
  %0 = phi_kernel.call assign<cpu, any, f32>(%x) : (!x) -> !x
  // expected-error @+1 {{overwrites an input}}
  %1 = phi_kernel.call exp<cpu, any, f32>(%0) inplace [0, 0] : (!x) -> !x
  return
}

// -----

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%c: tensor<i1>, %x: !x) {
  %w = pd_op.parameter "w" : !x
  %0 = pd_op.if %c : tensor<i1> -> !x {
    pd_op.yield %w : !x
  } else {
    pd_op.yield %w : !x
  }
  // expected-error @+1 {{overwrites a weight}}
  %1 = phi_kernel.call exp<cpu, any, f32>(%0) inplace [0, 0] : (!x) -> !x
  return
}

// -----

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%x: !x) -> !x {
  %0 = phi_kernel.call exp<cpu, any, f32>(%x) : (!x) -> !x
  %view = phi_kernel.call assign<cpu, any, f32>(%0) : (!x) -> !x
  // expected-error @+1 {{overwrites a value that is read later}}
  %1 = phi_kernel.call exp<cpu, any, f32>(%0) inplace [0, 0] : (!x) -> !x
  // expected-note @+1 {{it is read here}}
  return %view : !x
}

// -----

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%go: tensor<i1>, %x: !x) {
  %0 = phi_kernel.call exp<cpu, any, f32>(%x) : (!x) -> !x
  pd_op.while %go() : (tensor<i1>) -> () {
    // expected-error @+1 {{overwrites a value from outside its region}}
    %1 = phi_kernel.call exp<cpu, any, f32>(%0) inplace [0, 0] : (!x) -> !x
    pd_op.yield %go : tensor<i1>
  }
  return
}

// -----

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%x: !x) {
  // expected-error @+1 {{cannot write result 0 over operand 0}}
  %0 = phi_kernel.call flip<cpu, any, f32>(%x) {axis = [0]} inplace [0, 0] : (!x) -> !x
  return
}

// -----

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%x: !x) {
  // expected-error @+1 {{is keyed by f64, but computes in f32}}
  %0 = phi_kernel.call exp<cpu, any, f64>(%x) : (!x) -> !x
  return
}

// -----

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%x: !x) {
  // expected-error @+1 {{needs 'x' in another place}}
  %0 = phi_kernel.call exp<gpu, any, f32>(%x) : (!x) -> !x
  return
}

// -----

!x = tensor<4xf32, #phi_kernel.place<cpu>>
func.func @f(%x: !x) {
  // expected-error @+1 {{names a kernel that does not exist}}
  %0 = phi_kernel.call exp<cudnn, any, f32>(%x) : (!x) -> !x
  return
}
