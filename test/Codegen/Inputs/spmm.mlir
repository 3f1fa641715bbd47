!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
func.func @f(%a: !a, %x: tensor<?x16xf32>, %y: tensor<?x16xf32>) -> tensor<?x16xf32> {
  %r = sparseditto.spmm %a, %x, %y {config = #sparseditto.config<CONFIG>} : !a, tensor<?x16xf32>, tensor<?x16xf32>
  return %r : tensor<?x16xf32>
}
