// Shortest paths by Bellman and Ford: each step is a product in the min-plus semiring.
// The distances stay on the device between the steps.
//
//   sd-run examples/shortest-paths.mlir

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!graph = tensor<6x6xf32, #CSR>
!vector = tensor<6xf32>

// Row i has the lengths of the edges out of i.
func.func @distances(%lengths: !graph, %source: index) -> !vector {
  %c1 = arith.constant 1 : index
  %vertices = arith.constant 6 : index
  %zero = arith.constant 0.0 : f32
  %far = arith.constant dense<0x7F800000> : !vector
  %start = tensor.insert %zero into %far[%source] : !vector
  %end = scf.for %step = %c1 to %vertices step %c1 iter_args(%known = %start) -> !vector {
    %next = linalg.generic {
        indexing_maps = [affine_map<(from, to) -> (from, to)>, affine_map<(from, to) -> (from)>,
                         affine_map<(from, to) -> (to)>],
        iterator_types = ["reduction", "parallel"]}
        ins(%lengths, %known : !graph, !vector) outs(%known : !vector) {
    ^bb0(%length: f32, %before: f32, %best: f32):
      // Only stored entries are edges.
      %path = sparse_tensor.unary %length : f32 to f32
        present = {
        ^bb0(%stored: f32):
          %sum = arith.addf %before, %stored : f32
          sparse_tensor.yield %sum : f32
        } absent = {}
      %least = arith.minimumf %best, %path : f32
      linalg.yield %least : f32
    } -> !vector
    scf.yield %next : !vector
  }
  return %end : !vector
}

func.func @main() {
  %listed = arith.constant sparse<[[0, 1], [0, 2], [1, 3], [2, 1], [2, 3], [3, 4], [5, 4]],
                                  [4.0, 1.0, 1.0, 2.0, 5.0, 3.0, 1.0]> : tensor<6x6xf32>
  %lengths = sparse_tensor.convert %listed : tensor<6x6xf32> to !graph
  %c0 = arith.constant 0 : index
  %distances = call @distances(%lengths, %c0) : (!graph, index) -> !vector
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %distances[%c0], %padding : !vector, vector<6xf32>
  vector.print %all : vector<6xf32>
  bufferization.dealloc_tensor %lengths : !graph
  return
}
