// Breadth-first search: each step is a product in the or-and semiring.
//
//   sd-run examples/bfs.mlir

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!graph = tensor<6x6xi1, #CSR>
!set = tensor<6xi1>
!levels = tensor<6xi32>
#each = affine_map<(i) -> (i)>

// How many edges lead from `source` to each vertex, or -1. Row i has the edges out of i.
func.func @levels(%edges: !graph, %source: index) -> !levels {
  %true = arith.constant true
  %none = arith.constant dense<false> : !set
  %unreached = arith.constant dense<-1> : !levels
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %first = tensor.insert %true into %none[%source] : !set
  %end:3 = scf.while (%frontier = %first, %known = %unreached, %level = %zero)
      : (!set, !levels, i32) -> (!set, !levels, i32) {
    %nothingNew = arith.constant dense<false> : tensor<i1>
    %next, %isNew = linalg.generic {indexing_maps = [#each, #each, affine_map<(i) -> ()>],
                                    iterator_types = ["reduction"]}
        ins(%frontier : !set) outs(%known, %nothingNew : !levels, tensor<i1>) {
    ^bb0(%reached: i1, %old: i32, %any: i1):
      %open = arith.cmpi slt, %old, %zero : i32
      %new = arith.andi %reached, %open : i1
      %own = arith.select %new, %level, %old : i32
      %some = arith.ori %any, %new : i1
      linalg.yield %own, %some : i32, i1
    } -> (!levels, tensor<i1>)
    %goesOn = tensor.extract %isNew[] : tensor<i1>
    scf.condition(%goesOn) %frontier, %next, %level : !set, !levels, i32
  } do {
  ^bb0(%frontier: !set, %known: !levels, %level: i32):
    %wider = linalg.vecmat ins(%frontier, %edges : !set, !graph) outs(%frontier : !set) -> !set
    %later = arith.addi %level, %one : i32
    scf.yield %wider, %known, %later : !set, !levels, i32
  }
  return %end#1 : !levels
}

func.func @main() {
  %listed = arith.constant sparse<[[0, 1], [0, 2], [1, 3], [2, 3], [3, 4], [4, 0], [5, 4]],
                                  true> : tensor<6x6xi1>
  %edges = sparse_tensor.convert %listed : tensor<6x6xi1> to !graph
  %c0 = arith.constant 0 : index
  %levels = call @levels(%edges, %c0) : (!graph, index) -> !levels
  %padding = arith.constant 0 : i32
  %all = vector.transfer_read %levels[%c0], %padding : !levels, vector<6xi32>
  vector.print %all : vector<6xi32>
  bufferization.dealloc_tensor %edges : !graph
  return
}
