module {
  func.func @main(%arg0: tensor<?x1x?x?xf32> {pd_op.name = "image"}) -> (tensor<?x4xf32> {pd_op.name = "fetch_name_0"}) attributes {pd_op.declared_types} {
    %0 = pd_op.parameter "linear_0.b_0" : tensor<4xf32>
    %1 = pd_op.parameter "linear_0.w_0" : tensor<24x4xf32>
    %2 = pd_op.parameter "batch_norm2d_3.w_2" : tensor<24xf32>
    %3 = pd_op.parameter "batch_norm2d_3.w_1" : tensor<24xf32>
    %4 = pd_op.parameter "batch_norm2d_3.b_0" : tensor<24xf32>
    %5 = pd_op.parameter "batch_norm2d_3.w_0" : tensor<24xf32>
    %6 = pd_op.parameter "conv2d_3.w_0" : tensor<24x16x1x1xf32>
    %7 = pd_op.parameter "batch_norm2d_2.w_2" : tensor<16xf32>
    %8 = pd_op.parameter "batch_norm2d_2.w_1" : tensor<16xf32>
    %9 = pd_op.parameter "batch_norm2d_2.b_0" : tensor<16xf32>
    %10 = pd_op.parameter "batch_norm2d_2.w_0" : tensor<16xf32>
    %11 = pd_op.parameter "conv2d_2.w_0" : tensor<16x1x5x5xf32>
    %12 = pd_op.parameter "batch_norm2d_1.w_2" : tensor<16xf32>
    %13 = pd_op.parameter "batch_norm2d_1.w_1" : tensor<16xf32>
    %14 = pd_op.parameter "batch_norm2d_1.b_0" : tensor<16xf32>
    %15 = pd_op.parameter "batch_norm2d_1.w_0" : tensor<16xf32>
    %16 = pd_op.parameter "conv2d_1.w_0" : tensor<16x8x3x3xf32>
    %17 = pd_op.parameter "batch_norm2d_0.w_2" : tensor<8xf32>
    %18 = pd_op.parameter "batch_norm2d_0.w_1" : tensor<8xf32>
    %19 = pd_op.parameter "batch_norm2d_0.b_0" : tensor<8xf32>
    %20 = pd_op.parameter "batch_norm2d_0.w_0" : tensor<8xf32>
    %21 = pd_op.parameter "conv2d_0.w_0" : tensor<8x1x3x3xf32>
    %22 = pd_op.conv2d(%arg0, %21) {strides = [2, 2], paddings = [1, 1]} : (tensor<?x1x?x?xf32>, tensor<8x1x3x3xf32>) -> tensor<?x8x?x?xf32>
    %out, %mean_out, %variance_out, %saved_mean, %saved_variance, %reserve_space = pd_op.batch_norm(%22, %18, %17, %20, %19) {momentum = 0.89999997615814208, epsilon = 9.9999997473787516E-6, use_global_stats = true} : (tensor<?x8x?x?xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<?x8x?x?xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<?xui8>)
    %23 = pd_op.hardswish(%out) : (tensor<?x8x?x?xf32>) -> tensor<?x8x?x?xf32>
    %24 = pd_op.conv2d(%23, %16) {strides = [2, 2], paddings = [1, 1]} : (tensor<?x8x?x?xf32>, tensor<16x8x3x3xf32>) -> tensor<?x16x?x?xf32>
    %out_0, %mean_out_1, %variance_out_2, %saved_mean_3, %saved_variance_4, %reserve_space_5 = pd_op.batch_norm(%24, %13, %12, %15, %14) {momentum = 0.89999997615814208, epsilon = 9.9999997473787516E-6, use_global_stats = true} : (tensor<?x16x?x?xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>) -> (tensor<?x16x?x?xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<?xui8>)
    %25 = pd_op.hardswish(%out_0) : (tensor<?x16x?x?xf32>) -> tensor<?x16x?x?xf32>
    %26 = pd_op.depthwise_conv2d(%25, %11) {paddings = [2, 2], groups = 16} : (tensor<?x16x?x?xf32>, tensor<16x1x5x5xf32>) -> tensor<?x16x?x?xf32>
    %out_6, %mean_out_7, %variance_out_8, %saved_mean_9, %saved_variance_10, %reserve_space_11 = pd_op.batch_norm(%26, %8, %7, %10, %9) {momentum = 0.89999997615814208, epsilon = 9.9999997473787516E-6, use_global_stats = true} : (tensor<?x16x?x?xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>) -> (tensor<?x16x?x?xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<16xf32>, tensor<?xui8>)
    %27 = pd_op.hardswish(%out_6) : (tensor<?x16x?x?xf32>) -> tensor<?x16x?x?xf32>
    %28 = pd_op.conv2d(%27, %6) : (tensor<?x16x?x?xf32>, tensor<24x16x1x1xf32>) -> tensor<?x24x?x?xf32>
    %out_12, %mean_out_13, %variance_out_14, %saved_mean_15, %saved_variance_16, %reserve_space_17 = pd_op.batch_norm(%28, %3, %2, %5, %4) {momentum = 0.89999997615814208, epsilon = 9.9999997473787516E-6, use_global_stats = true} : (tensor<?x24x?x?xf32>, tensor<24xf32>, tensor<24xf32>, tensor<24xf32>, tensor<24xf32>) -> (tensor<?x24x?x?xf32>, tensor<24xf32>, tensor<24xf32>, tensor<24xf32>, tensor<24xf32>, tensor<?xui8>)
    %29 = pd_op.hardswish(%out_12) : (tensor<?x24x?x?xf32>) -> tensor<?x24x?x?xf32>
    %30 = pd_op.full_int_array() {value = [1, 1]} : () -> tensor<2xi64>
    %31 = pd_op.pool2d(%29, %30) {pooling_type = "avg", adaptive = true} : (tensor<?x24x?x?xf32>, tensor<2xi64>) -> tensor<?x24x1x1xf32>
    %32 = pd_op.flatten(%31) {stop_axis = 3} : (tensor<?x24x1x1xf32>) -> tensor<?x24xf32>
    %33 = pd_op.matmul(%32, %1) : (tensor<?x24xf32>, tensor<24x4xf32>) -> tensor<?x4xf32>
    %34 = pd_op.add(%33, %0) : (tensor<?x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
    %35 = pd_op.softmax(%34) : (tensor<?x4xf32>) -> tensor<?x4xf32>
    return %35 : tensor<?x4xf32>
  }
}

