// RUN: pirc-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<2x64xf32>, %y: tensor<32x3xf32>) {
  // expected-error @+1 {{'pd_op.matmul' op contracted sizes differ: 64 and 32}}
  %0 = pd_op.matmul(%x, %y) : (tensor<2x64xf32>, tensor<32x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<4xi32>, %least: tensor<1xi32>) {
  // expected-error @+1 {{gives ?xi64 as result 0, not ?xi32}}
  %0 = pd_op.bincount(%x, none, %least) : (tensor<4xi32>, tensor<1xi32>) -> tensor<?xi32>
  return
}

// -----

func.func @f(%x: tensor<4xi32>) {
  // expected-error @+1 {{does not take i32 as 'x', only f16, bf16, f32, f64}}
  %0 = pd_op.sigmoid(%x) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %y: tensor<4xf16>) {
  // expected-error @+1 {{needs one dtype, but 'y' is f16 and an earlier operand is f32}}
  %0 = pd_op.add(%x, %y) : (tensor<4xf32>, tensor<4xf16>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<?x4xf32>, %y: tensor<3xf32>) {
  // expected-error @+1 {{cannot broadcast the shapes [-1, 4] and [3]}}
  %0 = pd_op.add(%x, %y) : (tensor<?x4xf32>, tensor<3xf32>) -> tensor<?x4xf32>
  return
}

// -----

!x = tensor<1x1x1x1xf32>
func.func @f(%x: !x) {
  // expected-error @+1 {{does not support padding_algorithm "FULL", only "EXPLICIT", "SAME", "VALID"}}
  %0 = pd_op.conv2d(%x, %x) {padding_algorithm = "FULL"} : (!x, !x) -> !x
  return
}

// -----

!x = tensor<1x1x1x1xf32>
func.func @f(%x: !x) {
  // expected-error @+1 {{needs strides from 1 to 65536, not [0, 1]}}
  %0 = pd_op.conv2d(%x, %x) {strides = [0, 1]} : (!x, !x) -> !x
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @+1 {{has the unknown attribute 'slope'}}
  %0 = pd_op.relu(%x) {slope = 2} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x3xf32>) {
  %shape = pd_op.full_int_array() {value = [4, -1]} : () -> tensor<2xi64>
  // expected-error @+1 {{cannot give 2x3xf32 the shape [4, -1]}}
  %0 = pd_op.reshape(%x, %shape) : (tensor<2x3xf32>, tensor<2xi64>) -> tensor<4x?xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{has a negative size in the shape [-1, 3]}}
  %0 = pd_op.full() {shape = [-1, 3], value = 0} : () -> tensor<?x3xf32>
  return
}

// -----

func.func @f(%c: tensor<i1>, %x: tensor<2xf32>) {
  // expected-error @+1 {{yields bool for a result of 2xf32}}
  %0 = pd_op.if %c : tensor<i1> -> tensor<2xf32> {
    pd_op.yield %x : tensor<2xf32>
  } else {
    pd_op.yield %c : tensor<i1>
  }
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{lacks the 8 bytes of the resource '__elided__'}}
  %0 = pd_op.constant dense_resource<__elided__> : tensor<2xf32>
  return
}

// -----

!x = tensor<1xf32>
func.func @f(%x: !x) {
  // expected-error @+1 {{does not support is_test = false}}
  %0:4 = pd_op.fake_quantize_moving_average_abs_max(%x, %x, none, none) : (!x, !x) -> (!x, none, none, none)
  return
}

// -----

!x = tensor<1xf32>
func.func @f(%x: !x) {
  // expected-error @+1 {{does not support qmax = 448}}
  %0:4 = pd_op.quantize_linear(%x, %x, none, none, none) {qmax = 448} : (!x, !x) -> (!x, none, none, none)
  return
}

// -----

!x = tensor<1x1x1x1x1xf32>
func.func @f(%x: !x) {
  // expected-error @+1 {{needs strides for three axes}}
  %0 = pd_op.conv3d(%x, %x) {strides = [1, 1]} : (!x, !x) -> !x
  return
}
