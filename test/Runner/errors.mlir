// DEFINE: %{fails} = %refused %run %s --entry
// DEFINE: %{says} = FileCheck %s --check-prefix
// RUN: %{fails} badColumn 2>&1 | %{says}=COLUMN
// RUN: %{fails} badPositions 2>&1 | %{says}=POSITIONS
// RUN: %{fails} shortOperand 2>&1 | %{says}=SHAPE
// RUN: %{fails} fewValues 2>&1 | %{says}=VALUES
// RUN: %{fails} released 2>&1 | %{says}=RELEASED
// RUN: %{fails} overlapping 2>&1 | %{says}=OVERLAP
// RUN: %{fails} shortBias 2>&1 | %{says}=BIAS
// RUN: %{fails} denseShapes 2>&1 | %{says}=DENSE
// RUN: %{fails} three 2>&1 | %{says}=STATUS
// RUN: %{fails} pack 2>&1 | %{says}=SIGNATURE
// RUN: %{fails} absent 2>&1 | %{says}=ABSENT
// ABSENT: the program defines no function @absent

!a = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!p = !sparseditto.packed<2x2xf32>

// SIGNATURE: @pack must take no arguments, and return nothing or an i32
func.func @pack(%middle: index, %column: index) -> !p {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %positions = tensor.from_elements %c0, %middle, %c2 : tensor<3xindex>
  %columns = tensor.from_elements %c0, %column : tensor<2xindex>
  %values = arith.constant dense<1.0> : tensor<2xf32>
  %a = sparse_tensor.assemble (%positions, %columns), %values : (tensor<3xindex>, tensor<2xindex>), tensor<2xf32> to !a
  %p = sparseditto.pack %a : !a -> !p
  return %p : !p
}

func.func @identity() -> !p {
  %c1 = arith.constant 1 : index
  %p = call @pack(%c1, %c1) : (index, index) -> !p
  return %p : !p
}

// COLUMN: error: entry 1 of level 1 has column index 2, which is outside the 2 x 2 matrix
func.func @badColumn() {
  %c2 = arith.constant 2 : index
  %p = call @pack(%c2, %c2) : (index, index) -> !p
  return
}

// POSITIONS: error: level 1 needs 1000000 coordinates but has 2
func.func @badPositions() {
  %c1 = arith.constant 1 : index
  %many = arith.constant 1000000 : index
  %p = call @pack(%many, %c1) : (index, index) -> !p
  return
}

// SHAPE: error: shape mismatch: the matrix is 2 x 2, x is 1 x 1 and y is 2 x 1
func.func @shortOperand() {
  %c1 = arith.constant 1 : index
  %p = call @identity() : () -> !p
  %x = memref.alloc(%c1) : memref<?xf32>
  %y = memref.alloc() : memref<2xf32>
  sparseditto.spmv %p, %x, %y : !p, memref<?xf32>, memref<2xf32>
  return
}

// VALUES: error: the matrix stores 2 values, but 1 were given
func.func @fewValues() {
  %p = call @identity() : () -> !p
  %values = arith.constant dense<1.0> : tensor<1xf32>
  sparseditto.set_values %p, %values : !p, tensor<1xf32>
  return
}

// RELEASED: error: a packed matrix is used after its release
func.func @released() {
  %p = call @identity() : () -> !p
  sparseditto.release %p : !p
  sparseditto.release %p : !p
  return
}

// OVERLAP: error: x and y overlap on the device
func.func @overlapping() {
  %p = call @identity() : () -> !p
  %x = gpu.alloc() : memref<2xf32, 1>
  sparseditto.spmv %p, %x, %x : !p, memref<2xf32, 1>, memref<2xf32, 1>
  return
}

// BIAS: error: shape mismatch: the bias has 1 elements, but y has 2 rows
func.func @shortBias() {
  %c1 = arith.constant 1 : index
  %a = tensor.empty() : !a
  %x = memref.alloc() : memref<2xf32>
  %b = memref.alloc(%c1) : memref<?xf32>
  sparseditto.fused %a, %x, %x bias(%b : memref<?xf32>) {row_bias} : !a, memref<2xf32>, memref<2xf32>
  return
}

// DENSE: error: shape mismatch: a loop of linalg.copy has the length 1 in one operand and 2 in another
func.func @denseShapes() {
  %c1 = arith.constant 1 : index
  %x = gpu.alloc(%c1) : memref<?xf32, 1>
  %y = gpu.alloc() : memref<2xf32, 1>
  linalg.copy ins(%x : memref<?xf32, 1>) outs(%y : memref<2xf32, 1>)
  return
}

// STATUS: @three returned 3
func.func @three() -> i32 {
  %three = arith.constant 3 : i32
  return %three : i32
}
