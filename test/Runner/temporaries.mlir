// What a rearranged product makes for itself is freed exactly once, whatever passes follow.
// RUN: sd-opt %s --sparseditto-recognize -o %t.recognized 2>&1 | count 0
// RUN: sd-opt %t.recognized --canonicalize --cse --sparseditto-lower -o %t.lowered
// RUN: after() { mlir-opt %t.lowered $1 --sparsification-and-bufferization --sparse-storage-specifier-to-llvm $2 -o %t.mlir \
// RUN:   && env GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165 %run %t.mlir | FileCheck %s; }
// RUN: after '' ''
// RUN: after '--inline --canonicalize --cse --loop-invariant-code-motion --sccp' '--buffer-hoisting --buffer-loop-hoisting'
// RUN: FileCheck %s --check-prefix=LOWERED < %t.lowered

// CHECK: ( 6, 252 )
// CHECK-NEXT: ( 1, 43 )
// CHECK-NEXT: ( 2, 444 )

// The squares are in memory that is freed.
// LOWERED: bufferization.to_tensor %[[SQUARES:[a-z_0-9]*]] restrict writable
// LOWERED: memref.dealloc %[[SQUARES]] {bufferization.manual_deallocation}

!a = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>>
!rows = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!cube = tensor<2x1x2xf32, #sparse_tensor.encoding<{ map = (i, h, j) -> (i : dense, h : dense, j : compressed) }>>
!v = tensor<2xf32>
#entries = affine_map<(i, k) -> (i, k)>
#row = affine_map<(i, k) -> (i)>
#column = affine_map<(i, k) -> (k)>

func.func private @show(%y: !v) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %y[%c0], %padding : !v, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %x = arith.constant dense<[1.0, 10.0]> : !v
  %twos = arith.constant dense<[2.0, 2.0]> : !v
  %zeros = arith.constant dense<0.0> : !v
  %dense = arith.constant dense<[[1.0, 0.0], [2.0, 4.0]]> : tensor<2x2xf32>
  %a = sparse_tensor.convert %dense : tensor<2x2xf32> to !a
  %scaled = scf.for %n = %c0 to %c3 step %c1 iter_args(%y = %zeros) -> !v {
    %more = linalg.generic {indexing_maps = [#entries, #row, #column, #row], iterator_types = ["parallel", "reduction"]}
        ins(%a, %twos, %x : !a, !v, !v) outs(%y : !v) {
    ^bb0(%entry: f32, %scale: f32, %element: f32, %old: f32):
      %weight = arith.mulf %entry, %scale : f32
      %sum = math.fma %weight, %element, %old : f32
      linalg.yield %sum : f32
    } -> !v
    scf.yield %more : !v
  }
  call @show(%scaled) : (!v) -> ()

  // Merging these dimensions again must not give the program's own matrix.
  %flat = sparse_tensor.convert %dense : tensor<2x2xf32> to !rows
  %cube = tensor.expand_shape %flat [[0], [1, 2]] output_shape [2, 1, 2] : !rows into !cube
  %wide = arith.constant dense<[[1.0, 10.0]]> : tensor<1x2xf32>
  %init = arith.constant dense<[0.0, 1.0]> : !v
  %merged = linalg.contract indexing_maps = [affine_map<(i, h, k) -> (i, h, k)>, affine_map<(i, h, k) -> (h, k)>, affine_map<(i, h, k) -> (i)>]
      ins(%cube, %wide : !cube, tensor<1x2xf32>) outs(%init : !v) -> !v
  call @show(%merged) : (!v) -> ()
  %shifted = arith.constant dense<[1.0, 42.0]> : !v
  %squares = linalg.generic {indexing_maps = [#entries, #column, #row], iterator_types = ["parallel", "reduction"]}
      ins(%flat, %x : !rows, !v) outs(%shifted : !v) {
  ^bb0(%entry: f32, %element: f32, %old: f32):
    %square = arith.mulf %element, %element : f32
    %sum = math.fma %entry, %square, %old : f32
    linalg.yield %sum : f32
  } -> !v
  call @show(%squares) : (!v) -> ()
  return
}
