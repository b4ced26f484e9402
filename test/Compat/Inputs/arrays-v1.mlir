module {
  func.func @main(%arg0: tensor<?x3xf32>, %arg1: tensor<1xi64>, %arg2: tensor<i1>) -> (tensor<?x?xf32>, tensor<?xi32>, tensor<?x?xi64>, tensor<?x?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<?x?xi32>, tensor<?x?xf32>, tensor<?xi64>) {
    %0 = pd_op.constant dense<0> : tensor<1xi64>
    %1 = pd_op.constant dense<1> : tensor<1xi64>
    %2 = pd_op.constant dense<-1> : tensor<1xi64>
    %3 = pd_op.create_array() : () -> tensor<?xui8>
    %4 = pd_op.array_write(%3, %arg0, %0) : (tensor<?xui8>, tensor<?x3xf32>, tensor<1xi64>) -> tensor<?xui8>
    %5 = pd_op.less_than(%0, %arg1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
    %6:3 = pd_op.while %5(%0, %4, %3) : (tensor<1xi1>, tensor<1xi64>, tensor<?xui8>, tensor<?xui8>) -> (tensor<1xi64>, tensor<?xui8>, tensor<?xui8>) {
    ^bb0(%arg3: tensor<1xi64>, %arg4: tensor<?xui8>, %arg5: tensor<?xui8>):
      %15 = pd_op.array_read(%arg4, %2) {dtype = f32, rank = 2} : (tensor<?xui8>, tensor<1xi64>) -> tensor<?x?xf32>
      %16 = pd_op.add(%15, %arg0) : (tensor<?x?xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
      %17 = pd_op.add(%arg3, %1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
      %18 = pd_op.array_write(%arg4, %16, %17) : (tensor<?xui8>, tensor<?x3xf32>, tensor<1xi64>) -> tensor<?xui8>
      %19 = pd_op.assign(%arg5) : (tensor<?xui8>) -> tensor<?xui8>
      %20 = pd_op.array_write(%19, %17, %arg3) : (tensor<?xui8>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xui8>
      %21 = pd_op.less_than(%17, %arg1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
      pd_op.yield %21, %17, %18, %20 : tensor<1xi1>, tensor<1xi64>, tensor<?xui8>, tensor<?xui8>
    }
    %out, %out_index = pd_op.array_to_tensor(%6#1) {dtype = f32, rank = 2} : (tensor<?xui8>) -> (tensor<?x?xf32>, tensor<?xi32>)
    %out_0, %out_index_1 = pd_op.array_to_tensor(%6#2) {use_stack = true, dtype = i64, rank = 2} : (tensor<?xui8>) -> (tensor<?x?xi64>, none)
    %array_out, %out_2 = pd_op.array_pop(%6#1) {dtype = f32, rank = 2} : (tensor<?xui8>) -> (tensor<?xui8>, tensor<?x?xf32>)
    %7 = pd_op.array_length(%array_out) : (tensor<?xui8>) -> tensor<1xi64>
    %8 = pd_op.constant dense<> : tensor<0xui8>
    %9:2 = pd_op.if %arg2 : tensor<i1> -> tensor<?xui8>, tensor<?xui8> {
      pd_op.yield %array_out, %8 : tensor<?xui8>, tensor<0xui8>
    } else {
      %15 = pd_op.create_array() : () -> tensor<?xui8>
      pd_op.yield %15, %array_out : tensor<?xui8>, tensor<?xui8>
    }
    %10 = pd_op.array_length(%9#0) : (tensor<?xui8>) -> tensor<1xi64>
    %11 = pd_op.array_read(%4, %0) {dtype = i32, rank = 2} : (tensor<?xui8>, tensor<1xi64>) -> tensor<?x?xi32>
    %12 = pd_op.array_write(%4, %arg1, %1) : (tensor<?xui8>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xui8>
    %13 = pd_op.array_read(%12, %0) {dtype = f32, rank = 2} : (tensor<?xui8>, tensor<1xi64>) -> tensor<?x?xf32>
    %14 = pd_op.array_read(%12, %1) {dtype = i64, rank = 1} : (tensor<?xui8>, tensor<1xi64>) -> tensor<?xi64>
    return %out, %out_index, %out_0, %out_2, %7, %10, %11, %13, %14 : tensor<?x?xf32>, tensor<?xi32>, tensor<?x?xi64>, tensor<?x?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<?x?xi32>, tensor<?x?xf32>, tensor<?xi64>
  }
}

