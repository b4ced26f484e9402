module {
  func.func @main(%arg0: tensor<?x3xf32>, %arg1: tensor<1xi64>, %arg2: tensor<i1>) -> (tensor<?x?xf32>, tensor<?xi32>, tensor<?x?xi64>, tensor<?x?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<?x?xi32>, tensor<?x?xf32>, tensor<?xi64>) {
    %0 = pd_op.constant dense<0> : tensor<1xi64>
    %1 = pd_op.constant dense<1> : tensor<1xi64>
    %2 = pd_op.constant dense<-1> : tensor<1xi64>
    %3 = pd_op.create_array() : () -> !pd_op.array<none>
    %4 = pd_op.array_write(%3, %arg0, %0) : (!pd_op.array<none>, tensor<?x3xf32>, tensor<1xi64>) -> !pd_op.array<tensor<?x3xf32>>
    %5 = pd_op.less_than(%0, %arg1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
    %6:3 = pd_op.while %5(%0, %4, %3) : (tensor<1xi1>, tensor<1xi64>, !pd_op.array<tensor<?x3xf32>>, !pd_op.array<none>) -> (tensor<1xi64>, !pd_op.array<tensor<?x3xf32>>, !pd_op.array<tensor<1xi64>>) {
    ^bb0(%arg3: tensor<1xi64>, %arg4: !pd_op.array<tensor<?x3xf32>>, %arg5: !pd_op.array<tensor<1xi64>>):
      %16 = pd_op.array_read(%arg4, %2) : (!pd_op.array<tensor<?x3xf32>>, tensor<1xi64>) -> tensor<?x?xf32>
      %17 = pd_op.add(%16, %arg0) : (tensor<?x?xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
      %18 = pd_op.add(%arg3, %1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
      %19 = pd_op.array_write(%arg4, %17, %18) : (!pd_op.array<tensor<?x3xf32>>, tensor<?x3xf32>, tensor<1xi64>) -> !pd_op.array<tensor<?x3xf32>>
      %20 = pd_op.assign_array(%arg5) : (!pd_op.array<tensor<1xi64>>) -> !pd_op.array<tensor<1xi64>>
      %21 = pd_op.array_write(%20, %18, %arg3) : (!pd_op.array<tensor<1xi64>>, tensor<1xi64>, tensor<1xi64>) -> !pd_op.array<tensor<1xi64>>
      %22 = pd_op.less_than(%18, %arg1) : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi1>
      pd_op.yield %22, %18, %19, %21 : tensor<1xi1>, tensor<1xi64>, !pd_op.array<tensor<?x3xf32>>, !pd_op.array<tensor<1xi64>>
    }
    %out, %out_index = pd_op.array_to_tensor(%6#1) : (!pd_op.array<tensor<?x3xf32>>) -> (tensor<?x?xf32>, tensor<?xi32>)
    %out_0, %out_index_1 = pd_op.array_to_tensor(%6#2) {use_stack = true} : (!pd_op.array<tensor<1xi64>>) -> (tensor<?x?xi64>, none)
    %array_out, %out_2 = pd_op.array_pop(%6#1) : (!pd_op.array<tensor<?x3xf32>>) -> (!pd_op.array<tensor<?x3xf32>>, tensor<?x?xf32>)
    %7 = pd_op.array_length(%array_out) : (!pd_op.array<tensor<?x3xf32>>) -> tensor<1xi64>
    %8 = pd_op.constant dense<> : tensor<0xui8>
    %9:2 = pd_op.if %arg2 : tensor<i1> -> !pd_op.array<tensor<?x3xf32>>, !pd_op.array<tensor<?x3xf32>> {
      pd_op.yield %array_out, %8 : !pd_op.array<tensor<?x3xf32>>, tensor<0xui8>
    } else {
      %16 = pd_op.create_array() : () -> !pd_op.array<none>
      pd_op.yield %16, %array_out : !pd_op.array<none>, !pd_op.array<tensor<?x3xf32>>
    }
    %10 = pd_op.array_length(%9#0) : (!pd_op.array<tensor<?x3xf32>>) -> tensor<1xi64>
    %11 = pd_op.array_read(%4, %0) : (!pd_op.array<tensor<?x3xf32>>, tensor<1xi64>) -> tensor<?x3xf32>
    %12 = pd_op.cast(%11) {dtype = i32} : (tensor<?x3xf32>) -> tensor<?x?xi32>
    %13 = pd_op.array_write(%4, %arg1, %1) : (!pd_op.array<tensor<?x3xf32>>, tensor<1xi64>, tensor<1xi64>) -> !pd_op.array<?>
    %14 = pd_op.array_read(%13, %0) : (!pd_op.array<?>, tensor<1xi64>) -> tensor<?x?xf32>
    %15 = pd_op.array_read(%13, %1) : (!pd_op.array<?>, tensor<1xi64>) -> tensor<?xi64>
    return %out, %out_index, %out_0, %out_2, %7, %10, %12, %14, %15 : tensor<?x?xf32>, tensor<?xi32>, tensor<?x?xi64>, tensor<?x?xf32>, tensor<1xi64>, tensor<1xi64>, tensor<?x?xi32>, tensor<?x?xf32>, tensor<?xi64>
  }
}

