// RUN: sd-opt %s --sparseditto-recognize --verify-diagnostics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<8x6xf32, #CSR>

// CHECK-LABEL: @nonzero_init
// CHECK: %[[ONE:.*]] = arith.constant 1.0
// CHECK: sparseditto.spmv %arg0, %arg1, %arg2 beta %[[ONE]] {sample = "a.mtx"} :
func.func @nonzero_init(%a: !a, %x: tensor<6xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %r = linalg.matvec {sparseditto.sample = "a.mtx"} ins(%a, %x : !a, tensor<6xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

// CHECK-LABEL: @zero_fill
// CHECK: sparseditto.spmv transposed %arg0, %arg1, %{{[^ ]*}} :
func.func @zero_fill(%a: !a, %x: tensor<8xf32>, %y: tensor<6xf32>) -> tensor<6xf32> {
  %zero = arith.constant 0.0 : f32
  %init = linalg.fill ins(%zero : f32) outs(%y : tensor<6xf32>) -> tensor<6xf32>
  %r = linalg.vecmat ins(%x, %a : tensor<8xf32>, !a) outs(%init : tensor<6xf32>) -> tensor<6xf32>
  return %r : tensor<6xf32>
}

// CHECK-LABEL: @generic_in_another_order
// CHECK: sparseditto.spmm %arg0, transposed %arg1, %cst :
func.func @generic_in_another_order(%a: !a, %x: tensor<5x6xf32>) -> tensor<8x5xf32> {
  %zero = arith.constant dense<0.0> : tensor<8x5xf32>
  %r = linalg.generic {
    indexing_maps = [affine_map<(k, j, i) -> (j, k)>, affine_map<(k, j, i) -> (i, k)>, affine_map<(k, j, i) -> (i, j)>],
    iterator_types = ["reduction", "parallel", "parallel"]
  } ins(%x, %a : tensor<5x6xf32>, !a) outs(%zero : tensor<8x5xf32>) {
  ^bb0(%p: f32, %q: f32, %s: f32):
    %m = arith.mulf %q, %p : f32
    %t = arith.addf %m, %s : f32
    linalg.yield %t : f32
  } -> tensor<8x5xf32>
  return %r : tensor<8x5xf32>
}

// CHECK-LABEL: @dense
// CHECK-NOT: sparseditto
func.func @dense(%a: tensor<8x6xf32>, %x: tensor<6xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %r = linalg.matvec ins(%a, %x : tensor<8x6xf32>, tensor<6xf32>) outs(%y : tensor<8xf32>) -> tensor<8xf32>
  return %r : tensor<8xf32>
}

func.func @wide_integers(%a: tensor<8x6xi64, #CSR>, %x: tensor<6xi64>, %y: tensor<8xi64>) {
  // expected-remark @below {{linalg.matvec is left to the sparsifier: its body does not reduce numbers of f32, f64, i32 or i1}}
  %r = linalg.matvec ins(%a, %x : tensor<8x6xi64, #CSR>, tensor<6xi64>) outs(%y : tensor<8xi64>) -> tensor<8xi64>
  return
}

// CHECK-LABEL: @narrow_sums
func.func @narrow_sums(%a: tensor<8x6xf16, #CSR>, %x: tensor<6xf16>, %y: tensor<8xf16>) {
  // expected-remark @below {{it sums in 16 bits, and the kernels sum in f32}}
  %r = linalg.matvec ins(%a, %x : tensor<8x6xf16, #CSR>, tensor<6xf16>) outs(%y : tensor<8xf16>) -> tensor<8xf16>
  return
}

!square = tensor<6x6xf32, #CSR>
func.func @more_that_is_sparse(%a: !square, %d: tensor<6x6xf32>) {
  // expected-remark @below {{it adds to a sparse tensor that may have entries}}
  %r = linalg.matmul ins(%a, %a : !square, !square) outs(%a : !square) -> !square
  // expected-remark @below {{the result is sparse}}
  %s = linalg.matmul ins(%a, %d : !square, tensor<6x6xf32>) outs(%a : !square) -> !square
  return
}

!slice = tensor<4x6xf32, #sparse_tensor.encoding<{
  map = (i : #sparse_tensor<slice(0, 4, 2)>, j : #sparse_tensor<slice(0, 6, 1)>) -> (i : dense, j : compressed) }>>
!loose = tensor<4x6xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : loose_compressed) }>>
func.func @other_storage(%slice: !slice, %loose: !loose, %x: tensor<6xf32>, %y: tensor<4xf32>) {
  // expected-remark @below {{the matrix is a slice}}
  %r = linalg.matvec ins(%slice, %x : !slice, tensor<6xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  // expected-remark @below {{the matrix has a loose_compressed level}}
  %s = linalg.matvec ins(%loose, %x : !loose, tensor<6xf32>) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return
}

#matvec = {
  indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
  iterator_types = ["parallel", "reduction"]
}
!v = tensor<6xf32>
// CHECK-LABEL: @near_misses
// CHECK-NOT: sparseditto
func.func @near_misses(%a: !square, %x: !v) {
  // expected-remark @below {{its terms are not the same at all places without an entry}}
  %r = linalg.generic #matvec ins(%a, %x : !square, !v) outs(%x : !v) {
  ^bb0(%p: f32, %q: f32, %s: f32):
    %m = arith.addf %p, %q : f32
    %t = arith.maximumf %s, %m : f32
    linalg.yield %t : f32
  } -> !v
  %zeros = arith.constant dense<0.0> : !v
  %far = arith.constant 0x7F800000 : f32
  // expected-remark @below {{its init is not the identity of its sparse_tensor.reduce}}
  %contested = linalg.generic #matvec ins(%a, %x : !square, !v) outs(%zeros : !v) {
  ^bb0(%p: f32, %q: f32, %s: f32):
    %t = sparse_tensor.reduce %s, %p, %far : f32 {
    ^bb0(%left: f32, %right: f32):
      %least = arith.minimumf %left, %right : f32
      sparse_tensor.yield %least : f32
    }
    linalg.yield %t : f32
  } -> !v
  // expected-remark @below {{its body applies math.exp to the sparse tensor's entries}}
  %u = linalg.generic #matvec ins(%a, %x : !square, !v) outs(%x : !v) {
  ^bb0(%p: f32, %q: f32, %s: f32):
    %m = math.exp %p : f32
    %t = arith.addf %s, %m : f32
    linalg.yield %t : f32
  } -> !v
  %empty = tensor.empty() : tensor<6x6xf32>
  // expected-remark @below {{linalg.transpose is left to the sparsifier: it sums over no loop}}
  %w = linalg.transpose ins(%a : !square) outs(%empty : tensor<6x6xf32>) permutation = [1, 0]
  // The matrix is gone by the time of the product.
  bufferization.dealloc_tensor %a : !square
  %late = linalg.matvec ins(%w, %x : tensor<6x6xf32>, !v) outs(%x : !v) -> !v
  return
}

// CHECK-LABEL: @two_sparse
// CHECK-NOT: alloc_tensor
// CHECK: %[[C:.*]] = sparseditto.spgemm %arg0, %arg0 : {{.*}} -> tensor<6x6xf32, #sparse>
// CHECK: sparseditto.spgemm %[[C]], %arg0 into %arg1 :
func.func @two_sparse(%a: !square, %d: tensor<6x6xf32>) -> tensor<6x6xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = bufferization.alloc_tensor() : !square
  %init = linalg.fill ins(%zero : f32) outs(%empty : !square) -> !square
  %c = linalg.matmul ins(%a, %a : !square, !square) outs(%init : !square) -> !square
  %r = linalg.matmul ins(%c, %a : !square, !square) outs(%d : tensor<6x6xf32>) -> tensor<6x6xf32>
  return %r : tensor<6x6xf32>
}

// CHECK-LABEL: @two_sparse_in_reverse
// CHECK: sparseditto.spgemm transposed %arg1, %arg0 {rhs_sample = "first.mtx", sample = "second.mtx"}
func.func @two_sparse_in_reverse(%a: !a, %b: tensor<8x5xf32, #CSR>) -> tensor<5x6xf32, #CSR> {
  %empty = tensor.empty() : tensor<5x6xf32, #CSR>
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, k, j) -> (k, j)>, affine_map<(i, k, j) -> (k, i)>, affine_map<(i, k, j) -> (i, j)>],
    iterator_types = ["parallel", "reduction", "parallel"]
  } ins(%a, %b : !a, tensor<8x5xf32, #CSR>) outs(%empty : tensor<5x6xf32, #CSR>)
    attrs = {sparseditto.sample = "first.mtx", sparseditto.rhs_sample = "second.mtx"} {
  ^bb0(%p: f32, %q: f32, %s: f32):
    %m = arith.mulf %p, %q : f32
    %t = arith.addf %s, %m : f32
    linalg.yield %t : f32
  } -> tensor<5x6xf32, #CSR>
  return %r : tensor<5x6xf32, #CSR>
}

!vector = tensor<6xf32, #sparse_tensor.encoding<{ map = (i) -> (i : compressed) }>>
!batch = tensor<2x6x6xf32, #sparse_tensor.encoding<{ map = (b, i, j) -> (b : dense, i : dense, j : compressed) }>>
func.func @two_sparse_of_other_kinds(%a: !square, %x: !vector, %y: !v, %batch: !batch, %d: tensor<2x6x6xf32>,
                                     %narrow: tensor<4x6xf32, #CSR>) {
  // expected-remark @below {{the sparse tensor has rank 1}}
  %r = linalg.matvec ins(%a, %x : !square, !vector) outs(%y : !v) -> !v
  // expected-remark @below {{it is a batch of products of two sparse factors}}
  %s = linalg.batch_matmul ins(%batch, %batch : !batch, !batch) outs(%d : tensor<2x6x6xf32>) -> tensor<2x6x6xf32>
  %empty = tensor.empty() : !loose
  // expected-remark @below {{for its result, the matrix has a loose_compressed level}}
  %t = linalg.matmul ins(%narrow, %a : tensor<4x6xf32, #CSR>, !square) outs(%empty : !loose) -> !loose
  return
}

// A linear layer, as torch-mlir writes it.
// CHECK-LABEL: @linear
// CHECK-NOT: linalg.transpose
// CHECK: sparseditto.spmm %arg1, transposed %arg0, transposed %arg2
func.func @linear(%x: tensor<5x6xf32>, %w: !a, %y: tensor<5x8xf32>) -> tensor<5x8xf32> {
  %empty = tensor.empty() : tensor<6x8xf32>
  %t = linalg.transpose ins(%w : !a) outs(%empty : tensor<6x8xf32>) permutation = [1, 0]
  %cast = tensor.cast %t : tensor<6x8xf32> to tensor<6x8xf32, #CSR>
  %r = linalg.matmul ins(%x, %cast : tensor<5x6xf32>, tensor<6x8xf32, #CSR>) outs(%y : tensor<5x8xf32>) -> tensor<5x8xf32>
  return %r : tensor<5x8xf32>
}

// The scale after it is not fused over the sign.
// CHECK-LABEL: @subtraction
// CHECK: %[[SIGN:.*]] = arith.constant -1.0
// CHECK: sparseditto.spmv %arg0, %arg1, %{{.*}} alpha %[[SIGN]]
// CHECK: linalg.mul
func.func @subtraction(%a: !square, %x: !v) -> !v {
  %zeros = arith.constant dense<0.0> : !v
  %twos = arith.constant dense<2.0> : !v
  %r = linalg.generic #matvec ins(%a, %x : !square, !v) outs(%zeros : !v) {
  ^bb0(%p: f32, %q: f32, %s: f32):
    %m = arith.mulf %p, %q : f32
    %t = arith.subf %s, %m : f32
    linalg.yield %t : f32
  } -> !v
  %scaled = linalg.mul ins(%r, %twos : !v, !v) outs(%r : !v) -> !v
  return %scaled : !v
}

!wide = tensor<6x?xf32, #CSR>
func.func @operands_that_cannot_be_made(%a: !square, %wide: !wide, %x: !v, %places: tensor<6xindex>) {
  // expected-remark @below {{its dense operand may be far larger than any of its tensors}}
  %sums = linalg.reduce {arith.addf} ins(%wide : !wide) outs(%x : !v) dimensions = [1]
  // expected-remark @below {{its body has tensor.extract}}
  %gathered = linalg.generic #matvec ins(%a, %places : !square, tensor<6xindex>) outs(%x : !v) {
  ^bb0(%p: f32, %place: index, %s: f32):
    %q = tensor.extract %x[%place] : !v
    %t = math.fma %p, %q, %s : f32
    linalg.yield %t : f32
  } -> !v
  return
}

// The conversion drops the zeros of the mask.
// CHECK-LABEL: @masked
// CHECK: %[[KEPT:.*]] = sparse_tensor.convert
// CHECK: sparseditto.spmv %[[KEPT]],
func.func @masked(%a: !square, %mask: tensor<6x6xf32>, %x: !v) -> (!v, tensor<6x6xf32>) {
  // expected-remark @below {{it sums over no loop}}
  %dense = linalg.mul ins(%a, %mask : !square, tensor<6x6xf32>) outs(%mask : tensor<6x6xf32>) -> tensor<6x6xf32>
  %kept = sparse_tensor.convert %dense : tensor<6x6xf32> to !square
  %r = linalg.matvec ins(%kept, %x : !square, !v) outs(%x : !v) -> !v
  return %r, %dense : !v, tensor<6x6xf32>
}

// CHECK-LABEL: @transposes_keep_their_samples
// CHECK: sparseditto.spgemm transposed %arg0, transposed %arg1 into %arg2 {rhs_sample = "second.mtx", sample = "first.mtx"}
func.func @transposes_keep_their_samples(%a: !square, %b: !square, %d: tensor<6x6xf32>) -> tensor<6x6xf32> {
  %at = linalg.transpose ins(%a : !square) outs(%d : tensor<6x6xf32>) permutation = [1, 0]
  %bt = linalg.transpose ins(%b : !square) outs(%d : tensor<6x6xf32>) permutation = [1, 0]
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%at, %bt : tensor<6x6xf32>, tensor<6x6xf32>) outs(%d : tensor<6x6xf32>)
    attrs = {sparseditto.sample = "first.mtx", sparseditto.rhs_sample = "second.mtx"} {
  ^bb0(%p: f32, %q: f32, %s: f32):
    %t = math.fma %q, %p, %s : f32
    linalg.yield %t : f32
  } -> tensor<6x6xf32>
  return %r : tensor<6x6xf32>
}
