module {
  func.func @main(%arg0: tensor<?x4xf32> {pd_op.name = "x0"}) -> (tensor<?x4xf32> {pd_op.name = "fetch_name_0"}, tensor<f32> {pd_op.name = "fetch_name_1"}) attributes {pd_op.declared_types} {
    %0 = pd_op.full_int_array() {value = [0]} : () -> tensor<1xi64>
    %1 = pd_op.full_int_array() {value = [1]} : () -> tensor<1xi64>
    %2 = pd_op.slice(%arg0, %0, %1) {axes = [0], infer_flags = [1], decrease_axis = [0]} : (tensor<?x4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<4xf32>
    %3 = pd_op.shape64(%arg0) : (tensor<?x4xf32>) -> tensor<2xi64>
    %4 = pd_op.full_int_array() {value = [0]} : () -> tensor<1xi64>
    %5 = pd_op.full_int_array() {value = [1]} : () -> tensor<1xi64>
    %6 = pd_op.slice(%3, %4, %5) {axes = [0], infer_flags = [1], decrease_axis = [0]} : (tensor<2xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<i64>
    %7 = pd_op.full() {shape = [1], value = 0.000000e+00, dtype = i64} : () -> tensor<1xi64>
    %8 = pd_op.full() {shape = [1], value = 1.000000e+00, dtype = i64} : () -> tensor<1xi64>
    %9 = pd_op.arange(%7, %6, %8) {dtype = i64} : (tensor<1xi64>, tensor<i64>, tensor<1xi64>) -> tensor<?xi64>
    %10 = pd_op.shape64(%9) : (tensor<?xi64>) -> tensor<1xi64>
    %11 = pd_op.full_int_array() {value = [0]} : () -> tensor<1xi64>
    %12 = pd_op.full_int_array() {value = [1]} : () -> tensor<1xi64>
    %13 = pd_op.slice(%10, %11, %12) {axes = [0], infer_flags = [1], decrease_axis = [0]} : (tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<i64>
    %14 = pd_op.create_array() {dtype = none} : () -> tensor<?xui8>
    %15 = pd_op.array_length(%14) : (tensor<?xui8>) -> tensor<1xi64>
    %16 = pd_op.array_write(%14, %2, %15) : (tensor<?xui8>, tensor<4xf32>, tensor<1xi64>) -> tensor<?xui8>
    %17 = pd_op.full() {shape = [], value = 0.000000e+00, dtype = i64} : () -> tensor<i64>
    %18 = pd_op.less_than(%17, %13) : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %19 = pd_op.full() {shape = [], value = 0.000000e+00, dtype = i64} : () -> tensor<i64>
    %20:3 = pd_op.while %18(%17, %16, %19) : (tensor<i1>, tensor<i64>, tensor<?xui8>, tensor<i64>) -> (tensor<i64>, tensor<?xui8>, tensor<i64>) {
    ^bb0(%arg1: tensor<i64>, %arg2: tensor<?xui8>, %arg3: tensor<i64>):
      %21 = pd_op.full() {shape = [1], value = 1.000000e+00} : () -> tensor<1xf32>
      %22 = pd_op.scale(%arg1, %21) {bias = 1.000000e+00} : (tensor<i64>, tensor<1xf32>) -> tensor<i64>
      %23 = pd_op.stack([%arg1]) : (tensor<i64>) -> tensor<1xi64>
      %24 = pd_op.stack([%22]) : (tensor<i64>) -> tensor<1xi64>
      %25 = pd_op.slice(%9, %23, %24) {axes = [0], infer_flags = [-1], decrease_axis = [0]} : (tensor<?xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<i64>
      %26 = pd_op.full() {shape = [1], value = 1.000000e+00} : () -> tensor<1xf32>
      %27 = pd_op.scale(%25, %26) {bias = 1.000000e+00} : (tensor<i64>, tensor<1xf32>) -> tensor<i64>
      %28 = pd_op.stack([%25]) : (tensor<i64>) -> tensor<1xi64>
      %29 = pd_op.array_read(%arg2, %28) {dtype = f32, rank = 1} : (tensor<?xui8>, tensor<1xi64>) -> tensor<4xf32>
      %30 = pd_op.full() {shape = [1], value = 5.000000e-01} : () -> tensor<1xf32>
      %31 = pd_op.scale(%29, %30) : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
      %32 = pd_op.full() {shape = [1], value = 1.000000e+00} : () -> tensor<1xf32>
      %33 = pd_op.scale(%25, %32) {bias = 1.000000e+00} : (tensor<i64>, tensor<1xf32>) -> tensor<i64>
      %34 = pd_op.stack([%25]) : (tensor<i64>) -> tensor<1xi64>
      %35 = pd_op.stack([%33]) : (tensor<i64>) -> tensor<1xi64>
      %36 = pd_op.slice(%arg0, %34, %35) {axes = [0], infer_flags = [-1], decrease_axis = [0]} : (tensor<?x4xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<4xf32>
      %37 = pd_op.add(%31, %36) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
      %38 = pd_op.array_length(%arg2) : (tensor<?xui8>) -> tensor<1xi64>
      %39 = pd_op.cast(%37) {dtype = f32} : (tensor<4xf32>) -> tensor<4xf32>
      %40 = pd_op.array_write(%arg2, %39, %38) : (tensor<?xui8>, tensor<4xf32>, tensor<1xi64>) -> tensor<?xui8>
      %41 = pd_op.full() {shape = [1], value = 1.000000e+00} : () -> tensor<1xf32>
      %42 = pd_op.scale(%25, %41) {bias = 1.000000e+00} : (tensor<i64>, tensor<1xf32>) -> tensor<i64>
      %43 = pd_op.full() {shape = [1], value = 0.000000e+00, dtype = i64} : () -> tensor<1xi64>
      %44 = pd_op.full() {shape = [1], value = 1.000000e+00, dtype = i64} : () -> tensor<1xi64>
      %45 = pd_op.full_int_array() {value = []} : () -> tensor<0xi64>
      %46 = pd_op.reshape(%43, %45) : (tensor<1xi64>, tensor<0xi64>) -> tensor<i64>
      %47 = pd_op.full_int_array() {value = []} : () -> tensor<0xi64>
      %48 = pd_op.reshape(%44, %47) : (tensor<1xi64>, tensor<0xi64>) -> tensor<i64>
      %49 = pd_op.stack([%25, %46]) : (tensor<i64>, tensor<i64>) -> tensor<2xi64>
      %50 = pd_op.stack([%42, %48]) : (tensor<i64>, tensor<i64>) -> tensor<2xi64>
      %51 = pd_op.slice(%arg0, %49, %50) {axes = [0, 1], infer_flags = [-1, 1], decrease_axis = [0, 1]} : (tensor<?x4xf32>, tensor<2xi64>, tensor<2xi64>) -> tensor<f32>
      %52 = pd_op.full() {shape = [], value = 0.000000e+00} : () -> tensor<f32>
      %53 = pd_op.greater_than(%51, %52) : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %54:2 = pd_op.if %53 : tensor<i1> -> tensor<?xui8>, tensor<?xui8> {
        %58 = pd_op.full_int_array() {value = [0]} : () -> tensor<1xi64>
        %59 = pd_op.array_read(%40, %58) {dtype = f32, rank = 1} : (tensor<?xui8>, tensor<1xi64>) -> tensor<4xf32>
        %60 = pd_op.full() {shape = [1], value = 1.000000e+00} : () -> tensor<1xf32>
        %61 = pd_op.scale(%59, %60) {bias = 1.000000e+00} : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
        %62 = pd_op.full() {shape = [], value = 0.000000e+00, dtype = i64} : () -> tensor<i64>
        %63 = pd_op.cast(%62) {dtype = i64} : (tensor<i64>) -> tensor<i64>
        %64 = pd_op.cast(%61) {dtype = f32} : (tensor<4xf32>) -> tensor<4xf32>
        %65 = pd_op.array_write(%40, %64, %63) : (tensor<?xui8>, tensor<4xf32>, tensor<i64>) -> tensor<?xui8>
        pd_op.yield %65, %65 : tensor<?xui8>, tensor<?xui8>
      } else {
        pd_op.yield %40, %40 : tensor<?xui8>, tensor<?xui8>
      }
      %55 = pd_op.full() {shape = [1], value = 1.000000e+00} : () -> tensor<1xf32>
      %56 = pd_op.scale(%arg1, %55) {bias = 1.000000e+00} : (tensor<i64>, tensor<1xf32>) -> tensor<i64>
      %57 = pd_op.less_than(%56, %13) : (tensor<i64>, tensor<i64>) -> tensor<i1>
      pd_op.yield %57, %56, %54#0, %25 : tensor<i1>, tensor<i64>, tensor<?xui8>, tensor<i64>
    }
    %array_out, %out = pd_op.array_pop(%20#1) {dtype = f32, rank = 1} : (tensor<?xui8>) -> (tensor<?xui8>, tensor<f32>)
    %out_0, %out_index = pd_op.array_to_tensor(%array_out) {use_stack = true, dtype = f32, rank = 2} : (tensor<?xui8>) -> (tensor<?x4xf32>, tensor<?xi32>)
    return %out_0, %out : tensor<?x4xf32>, tensor<f32>
  }
}

