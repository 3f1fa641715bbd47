// A hundred steps of a Markov chain, with the vectors on the device. The matrix
// is packed once, and nothing is copied between the products.
//
//   sd-run examples/markov.mlir

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!matrix = tensor<4x4xf64, #CSR>
!packed = !sparseditto.packed<4x4xf64>
!vector = memref<4xf64, #gpu.address_space<global>>

memref.global "private" @distribution : memref<4xf64> = dense<[1.0, 0.0, 0.0, 0.0]>

func.func private @twoSteps(%chain: !packed, %p: !vector, %scratch: !vector) {
  sparseditto.spmv %chain, %p, %scratch : !packed, !vector, !vector
  sparseditto.spmv %chain, %scratch, %p : !packed, !vector, !vector
  return
}

func.func @main() {
  // Row i holds the probabilities of the moves out of state i.
  %dense = arith.constant dense<[[0.5,  0.5, 0.0,  0.0],
                                 [0.25, 0.5, 0.25, 0.0],
                                 [0.0,  0.5, 0.25, 0.25],
                                 [0.0,  0.0, 0.25, 0.75]]> : tensor<4x4xf64>
  %moves = sparse_tensor.convert %dense : tensor<4x4xf64> to !matrix
  %chain = sparseditto.pack transposed %moves : !matrix -> !packed

  %host = memref.get_global @distribution : memref<4xf64>
  %p = gpu.alloc() : !vector
  %scratch = gpu.alloc() : !vector
  gpu.memcpy %p, %host : !vector, memref<4xf64>
  affine.for %step = 0 to 100 step 2 {
    func.call @twoSteps(%chain, %p, %scratch) : (!packed, !vector, !vector) -> ()
  }
  gpu.memcpy %host, %p : memref<4xf64>, !vector

  // The stationary distribution is (0.2, 0.4, 0.2, 0.2).
  %c0 = arith.constant 0 : index
  %result = vector.load %host[%c0] : memref<4xf64>, vector<4xf64>
  vector.print %result : vector<4xf64>

  gpu.dealloc %p : !vector
  gpu.dealloc %scratch : !vector
  sparseditto.release %chain : !packed
  bufferization.dealloc_tensor %moves : !matrix
  return
}
