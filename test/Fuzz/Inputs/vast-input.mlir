// refused: 'func.func' op the shape [3, 4611686018427387904] has too many elements
func.func @main(%x: tensor<3x4611686018427387904xi8>) -> tensor<3x4611686018427387904xi8> {
  return %x : tensor<3x4611686018427387904xi8>
}
