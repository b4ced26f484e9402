// RUN: pirc-run %s -O0 | FileCheck %s
// RUN: pirc-run %s | FileCheck %s
// RUN: pirc-opt %s --emit=paddle-text | pirc-run - | FileCheck %s
// RUN: pirc-opt %s --emit=paddle-json | pirc-run - | FileCheck %s
//
// An in-place op writes its operand's variable, and whatever shares its memory.
// CHECK:      before: 2x2xi64 [1, 2, 3, 4]
// CHECK-NEXT: original: 2x2xi64 [2, 4, 6, 8]
// CHECK-NEXT: alias: 4xi64 [2, 4, 6, 8]
// A write in a region reaches outside, on the path that is taken.
// CHECK-NEXT: branched: 2x2xi64 [4, 16, 36, 64]
// CHECK-NEXT: counter: i64 [3]
// CHECK-NEXT: looped: 4xi64 [32, 128, 288, 512]
{
    (%0) = "pd_op.assign_value" () {dtype:int64,shape:[2,2],values:[1,2,3,4]} : () -> tensor<2x2xi64>
    (%1) = "pd_op.assign" (%0) {} : (tensor<2x2xi64>) -> tensor<2x2xi64>
    (%2) = "pd_op.share_data" (%0) {} : (tensor<2x2xi64>) -> tensor<2x2xi64>
    (%3) = "pd_op.flatten_" (%2) {start_axis:0,stop_axis:1} : (tensor<2x2xi64>) -> tensor<4xi64>
    (%4) = "pd_op.add_" (%3, %3) {} : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi64>
    () = "builtin.shadow_output" (%1) {output_name:"before"} : (tensor<2x2xi64>) ->
    () = "builtin.shadow_output" (%0) {output_name:"original"} : (tensor<2x2xi64>) ->
    () = "builtin.shadow_output" (%2) {output_name:"alias"} : (tensor<2x2xi64>) ->
    (%5) = "pd_op.full" () {dtype:bool,shape:[],value:1} : () -> tensor<b>
    () = "pd_op.if" (%5) {} -> {
        (%6) = "pd_op.square_" (%4) {} : (tensor<4xi64>) -> tensor<4xi64>
        () = "cf.yield" () {} : () ->
    } else {
        (%7) = "pd_op.subtract_" (%0, %0) {} : (tensor<2x2xi64>, tensor<2x2xi64>) -> tensor<2x2xi64>
        () = "cf.yield" () {} : () ->
    }
    () = "builtin.shadow_output" (%0) {output_name:"branched"} : (tensor<2x2xi64>) ->
    (%8) = "pd_op.full" () {dtype:int64,shape:[],value:0} : () -> tensor<i64>
    (%9) = "pd_op.full" () {dtype:int64,shape:[],value:3} : () -> tensor<i64>
    (%10) = "pd_op.while" (cond=%5, inputs=%8) {
    ^%arg_0
        (%11) = "pd_op.scale" (%arg_0) {bias:1,scale:1} : (tensor<i64>) -> tensor<i64>
        (%12) = "pd_op.add_" (%0, %0) {} : (tensor<2x2xi64>, tensor<2x2xi64>) -> tensor<2x2xi64>
        (%13) = "pd_op.less_than" (%11, %9) {} : (tensor<i64>, tensor<i64>) -> tensor<b>
        () = "cf.yield" (%13, %11) {} : (tensor<b>, tensor<i64>) ->
    }
    () = "builtin.shadow_output" (%10) {output_name:"counter"} : (tensor<i64>) ->
    () = "builtin.shadow_output" (%2) {output_name:"looped"} : (tensor<2x2xi64>) ->
}
