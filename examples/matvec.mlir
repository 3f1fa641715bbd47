// y + A x for any CSR matrix. docs/how-it-works.md follows it down to PTX.
//
//   sd-opt --sparseditto-tune examples/matvec.mlir    from the repository's root

!csr = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>

func.func @step(%a: !csr {sparseditto.sample = "examples/torus.mtx"},
                %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.matvec ins(%a, %x : !csr, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
