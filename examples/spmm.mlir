// A sparse matrix times a dense one, in upstream's dialects alone.
//
//   sd-opt --sparseditto-tune examples/spmm.mlir    prints the tuned op
//   sd-run examples/spmm.mlir                       tunes and runs it

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

// The kernel is tuned on the sample, and is right for any matrix of this shape.
func.func @multiply(%a: tensor<256x256xf32, #CSR> {sparseditto.sample = "torus.mtx"},
                    %b: tensor<256x8xf32>) -> tensor<256x8xf32> {
  %zero = arith.constant dense<0.0> : tensor<256x8xf32>
  %c = linalg.matmul ins(%a, %b : tensor<256x256xf32, #CSR>, tensor<256x8xf32>)
                     outs(%zero : tensor<256x8xf32>) -> tensor<256x8xf32>
  return %c : tensor<256x8xf32>
}

// The matrix of torus.mtx: 4 on the diagonal, and -1 at a distance of 1 or 16.
func.func private @laplacian() -> tensor<256x256xf32, #CSR> {
  %c255 = arith.constant 255 : index
  %dense = tensor.generate {
  ^bb0(%i: index, %j: index):
    %difference = arith.subi %i, %j : index
    %distance = arith.andi %difference, %c255 : index
    %distances = arith.constant dense<[0, 1, 16, 240, 255]> : vector<5xindex>
    %weights = arith.constant dense<[4.0, -1.0, -1.0, -1.0, -1.0]> : vector<5xf32>
    %zeros = arith.constant dense<0.0> : vector<5xf32>
    %all = vector.broadcast %distance : index to vector<5xindex>
    %matches = arith.cmpi eq, %all, %distances : vector<5xindex>
    %terms = arith.select %matches, %weights, %zeros : vector<5xi1>, vector<5xf32>
    %value = vector.reduction <add>, %terms : vector<5xf32> into f32
    tensor.yield %value : f32
  } : tensor<256x256xf32>
  %a = sparse_tensor.convert %dense : tensor<256x256xf32> to tensor<256x256xf32, #CSR>
  return %a : tensor<256x256xf32, #CSR>
}

func.func @main() {
  %a = call @laplacian() : () -> tensor<256x256xf32, #CSR>
  %b = tensor.generate {
  ^bb0(%i: index, %j: index):
    %square = arith.muli %i, %i : index
    %product = arith.muli %square, %j : index
    %integer = arith.index_cast %product : index to i32
    %value = arith.sitofp %integer : i32 to f32
    tensor.yield %value : f32
  } : tensor<256x8xf32>
  %c = call @multiply(%a, %b) : (tensor<256x256xf32, #CSR>, tensor<256x8xf32>) -> tensor<256x8xf32>

  // With b(i, j) = i * i * j, an inner row is -2 * (1 + 16 * 16) * j = -514 * j.
  %c0 = arith.constant 0 : index
  %c100 = arith.constant 100 : index
  %padding = arith.constant 0.0 : f32
  %row = vector.transfer_read %c[%c100, %c0], %padding : tensor<256x8xf32>, vector<8xf32>
  vector.print %row : vector<8xf32>
  return
}
