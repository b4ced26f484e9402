// A list may name a layer, or one op by its value.
// RUN: pirc-opt %s --pd-amp="black=/Net/Head" | FileCheck %s -DA=f16 -DB=f32 -DC=f32 -DD=f16
// RUN: pirc-opt %s --pd-amp="black=/Net/Head/Linear_1/" | FileCheck %s -DA=f16 -DB=f16 -DC=f32 -DD=f16
// RUN: pirc-opt %s --pd-amp="black=%%7" | FileCheck %s -DA=f32 -DB=f16 -DC=f16 -DD=f16

// The closest entry decides.
// RUN: pirc-opt %s --pd-amp="black=matmul white=/Net/Head" | FileCheck %s -DA=f32 -DB=f16 -DC=f16 -DD=f32
// RUN: pirc-opt %s --pd-amp="black=/Net white=/Net/Head/Linear" | FileCheck %s -DA=f32 -DB=f16 -DC=f32 -DD=f32

// RUN: not pirc-opt %s --pd-amp="black=/Net/He" 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: there is no op named '/Net/He', and no such layer in the program

// RUN: pirc-opt %s --pd-amp="black=/Net/Head/Linear" --pass-remarks-missed 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=WHY --implicit-check-not=remark
// WHY: %8 in /Net/Head/Linear/: remark: low-precision missed 'matmul': it is on the black list [pd-amp]
// WHY: remark: low-precision missed 'softmax'

// The pipeline has the same options.
// RUN: pirc-opt %s --pirc-pipeline="precision=bf16 amp-black=/Net/Head" \
// RUN:   | FileCheck %s -DA=bf16 -DB=f32 -DC=f32 -DD=bf16 --check-prefixes=CHECK,O2
// RUN: pirc-opt %s --pirc-pipeline="precision=bf16 amp-level=O1" | FileCheck %s --check-prefix=O1
// RUN: pirc-opt %s --pirc-pipeline="precision=bf16 amp-level=O1 amp-white=softmax" | FileCheck %s --check-prefix=O2
// RUN: not pirc-opt %s --pirc-pipeline="amp-black=matmul" 2>&1 | FileCheck %s --check-prefix=F32
// F32: AMP's level and lists need the precision bf16 or f16

!x = tensor<4x4xf32>

// CHECK: matmul{{.*}} -> tensor<4x4x[[A]]
// CHECK: matmul{{.*}} -> tensor<4x4x[[B]]
// CHECK: matmul{{.*}} -> tensor<4x4x[[C]]
// CHECK: matmul{{.*}} -> tensor<4x4x[[D]]
// O1: softmax{{.*}} -> tensor<4x4xf32
// O2: softmax{{.*}} -> tensor<4x4xbf16
func.func @main(%x: !x) -> !x {
  %0 = pd_op.matmul(%x, %x) : (!x, !x) -> !x loc("%7 in /Net/Linear/")
  %1 = pd_op.matmul(%0, %x) : (!x, !x) -> !x loc("%8 in /Net/Head/Linear/")
  %2 = pd_op.matmul(%1, %x) : (!x, !x) -> !x loc("%9 in /Net/Head/Linear_1/")
  %3 = pd_op.matmul(%2, %x) : (!x, !x) -> !x loc("%10 in /Net/Head_1/")
  %4 = pd_op.softmax(%3) : (!x) -> !x
  return %4 : !x
}
