// Names from a model stay text.
// RUN: rm -rf %t && pirc-run %s --input=a=b=2xbf16 --output-dir=%t --json | %python -m json.tool | FileCheck %s --check-prefix=JSON
// RUN: ls -A %t | FileCheck %s --check-prefix=FILE
// RUN: pirc-opt %s --emit=dot | FileCheck %s --check-prefix=DOT

// JSON: "name": "../\"up\"\n&%\\"
// FILE: ..%2F%22up%22%0A&%25%5C.npy
// DOT: n1 [label="a=b", shape=ellipse];
// DOT: n1 -> n2 [label="2xbf16"];
// DOT: n3 [label="../\"up\"\n&amp;%\\", shape=ellipse];
func.func @main(%x: tensor<2xbf16> {pd_op.name = "a=b"}) -> (tensor<2xbf16> {pd_op.name = "../\"up\"\n&%\\"}) {
  %0 = pd_op.relu(%x) : (tensor<2xbf16>) -> tensor<2xbf16>
  return %0 : tensor<2xbf16>
}
