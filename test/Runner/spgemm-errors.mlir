// RUN: sd-opt %s --sparseditto-lower -o %t.mlir
// DEFINE: %{fails} = %refused %run %t.mlir --entry
// DEFINE: %{says} = FileCheck %s --check-prefix
// RUN: %run %t.mlir --entry fullRange | %{says}=FULL
// RUN: %{fails} manyEntries 2>&1 | %{says}=POSITIONS
// RUN: %{fails} farColumn 2>&1 | %{says}=COORDINATES
// RUN: %{fails} innerMismatch 2>&1 | %{says}=INNER
// RUN: %{fails} smallResult 2>&1 | %{says}=RESULT
// RUN: %{fails} partialBlocks 2>&1 | %{says}=BLOCKS
// RUN: %{fails} smallWorkspace 2>&1 | %{says}=WORKSPACE

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!narrow = tensor<?x?xf32, #sparse_tensor.encoding<{
  map = (i, j) -> (i : compressed, j : compressed), posWidth = 8, crdWidth = 8 }>>
!blocks = tensor<?x?xf32, #sparse_tensor.encoding<{
  map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense) }>>

// A row of `count` ones after `gap` zeros.
func.func private @row(%gap: index, %count: index) -> !a {
  %cols = arith.addi %gap, %count : index
  %dense = tensor.generate %cols {
  ^bb0(%i: index, %j: index):
    %isOne = arith.cmpi uge, %j, %gap : index
    %value = arith.uitofp %isOne : i1 to f32
    tensor.yield %value : f32
  } : tensor<1x?xf32>
  %a = sparse_tensor.convert %dense : tensor<1x?xf32> to !a
  return %a : !a
}

func.func private @outerProduct(%gap: index, %count: index) {
  %a = call @row(%gap, %count) : (index, index) -> !a
  %c = sparseditto.spgemm transposed %a, %a : !a, !a -> !narrow
  sparse_tensor.foreach in %c : !narrow do {
  ^bb0(%i: index, %j: index, %value: f32):
    %place = vector.from_elements %i, %j : vector<2xindex>
    vector.print %place : vector<2xindex>
  }
  return
}

// FULL: ( 241, 241 )
// FULL-COUNT-223: ( 2{{[45][0-9]}}, 2{{[45][0-9]}} )
// FULL-NEXT: ( 255, 255 )
func.func @fullRange() {
  %gap = arith.constant 241 : index
  %count = arith.constant 15 : index
  call @outerProduct(%gap, %count) : (index, index) -> ()
  return
}

// POSITIONS: error: level 1 has 256 entries, but its posWidth allows only 255
func.func @manyEntries() {
  %count = arith.constant 16 : index
  call @outerProduct(%count, %count) : (index, index) -> ()
  return
}

// COORDINATES: error: level 0 has the size 257, but its crdWidth allows only 256
func.func @farColumn() {
  %gap = arith.constant 256 : index
  %count = arith.constant 1 : index
  call @outerProduct(%gap, %count) : (index, index) -> ()
  return
}

func.func private @three() -> !a {
  %gap = arith.constant 0 : index
  %count = arith.constant 3 : index
  %a = call @row(%gap, %count) : (index, index) -> !a
  return %a : !a
}

// INNER: error: shape mismatch: the left matrix has 3 columns, and the right one has 1 rows
func.func @innerMismatch() {
  %a = call @three() : () -> !a
  %c = sparseditto.spgemm %a, %a : !a, !a -> !a
  sparse_tensor.print %c : !a
  return
}

// RESULT: error: shape mismatch: the product is 3 x 3, but the result is 2 x 3
func.func @smallResult() {
  %a = call @three() : () -> !a
  %c2 = arith.constant 2 : index
  %init = tensor.empty(%c2) : tensor<?x3xf32>
  %c = sparseditto.spgemm transposed %a, %a into %init : !a, !a -> tensor<?x3xf32>
  %element = tensor.extract %c[%c2, %c2] : tensor<?x3xf32>
  vector.print %element : f32
  return
}

// BLOCKS: error: dimension 0 has the size 3, which is no multiple of its blocks of 2
func.func @partialBlocks() {
  %a = call @three() : () -> !a
  %c = sparseditto.spgemm transposed %a, %a : !a, !a -> !blocks
  sparse_tensor.print %c : !blocks
  return
}

// WORKSPACE: error: a workspace of 8 bytes is too small
func.func @smallWorkspace() {
  %a = call @three() : () -> !a
  %c = sparseditto.spgemm transposed %a, %a {max_workspace = 8} : !a, !a -> !a
  sparse_tensor.print %c : !a
  return
}
