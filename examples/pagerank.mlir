// PageRank on a graph that stores no weights. Every vertex must have an edge out of it.
//
//   sd-run examples/pagerank.mlir

#Pattern = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed),
                                     explicitVal = 1.0 : f32, implicitVal = 0.0 : f32 }>
!graph = tensor<4x4xf32, #Pattern>
!vector = tensor<4xf32>
#edge = affine_map<(from, to) -> (from, to)>
#from = affine_map<(from, to) -> (from)>
#to = affine_map<(from, to) -> (to)>

// Row i has the edges out of i.
func.func @ranks(%links: !graph) -> !vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %steps = arith.constant 40 : index
  %damping = arith.constant 0.85 : f32
  %zeros = arith.constant dense<0.0> : !vector
  %even = arith.constant dense<0.25> : !vector
  %jumps = arith.constant dense<0.0375> : !vector
  %degrees = linalg.reduce { arith.addf } ins(%links : !graph) outs(%zeros : !vector)
      dimensions = [1]
  %end = scf.for %step = %c0 to %steps step %c1 iter_args(%ranks = %even) -> !vector {
    %next = linalg.generic {indexing_maps = [#edge, #from, #from, #to],
                            iterator_types = ["reduction", "parallel"]}
        ins(%links, %ranks, %degrees : !graph, !vector, !vector) outs(%jumps : !vector) {
    ^bb0(%link: f32, %rank: f32, %degree: f32, %sum: f32):
      %share = arith.divf %rank, %degree : f32
      %damped = arith.mulf %damping, %share : f32
      %term = arith.mulf %link, %damped : f32
      %more = arith.addf %sum, %term : f32
      linalg.yield %more : f32
    } -> !vector
    %kept = bufferization.materialize_in_destination %next in %ranks : (!vector, !vector) -> !vector
    scf.yield %kept : !vector
  }
  return %end : !vector
}

func.func @main() {
  %listed = arith.constant sparse<[[0, 1], [0, 2], [1, 2], [2, 0], [3, 2]], 1.0> : tensor<4x4xf32>
  %links = sparse_tensor.convert %listed : tensor<4x4xf32> to !graph
  %ranks = call @ranks(%links) : (!graph) -> !vector
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %ranks[%c0], %padding : !vector, vector<4xf32>
  vector.print %all : vector<4xf32>
  bufferization.dealloc_tensor %links : !graph
  return
}
