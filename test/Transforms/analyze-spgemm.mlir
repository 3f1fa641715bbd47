// RUN: env TENSOR0=%root/examples/torus.mtx sd-opt %s --split-input-file --verify-diagnostics --mlir-print-local-scope \
// RUN:   --sparseditto-analyze="sample=%inputs/8x6.mtx rhs-sample=%S/../sd-run/Inputs/small.mtx" | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<?x?xf32, #CSR>
!v = memref<?xf32>

// The default right operand is the transpose here, and the option does not fit.
// CHECK-LABEL: @options
// CHECK: spgemm {{[^{]*}}{sample = "{{[^"]*}}8x6.mtx"} {{.*}} <rows = 8, cols = 6, {{.*}} width = 8, products = 9,
// CHECK: spgemm {{[^{]*}}{rhs_sample = "{{[^"]*}}small.mtx"} {{.*}} <rows = 1, cols = 3, {{.*}} width = 3, products = 4,
// The same value has the same sample on either side.
// CHECK: spgemm transposed {{[^{]*}}{rhs_sample = "{{[^"]*}}small.mtx", sample = "{{[^"]*}}small.mtx"} {{.*}} products = 8,
func.func @options(%a: !a, %b: tensor<6x?xf32, #CSR>, %c: !a) {
  %ab = sparseditto.spgemm %a, %b : !a, tensor<6x?xf32, #CSR> -> !a
  %dense = arith.constant dense<1.0> : tensor<1x3xf32>
  %row = sparse_tensor.convert %dense : tensor<1x3xf32> to !a
  %rc = sparseditto.spgemm %row, %c : !a, !a -> !a
  %cc = sparseditto.spgemm transposed %c, %c : !a, !a -> !a
  return
}

// The features are those of the op that uses the result.
// CHECK-LABEL: @result_of_a_later_function
// CHECK: sparseditto.spmv {{.*}} <rows = 256, cols = 256, entries = 6400, {{.*}} width = 1, products = 6400,
// CHECK-LABEL: func.func @cube
// CHECK: spgemm {{.*}} entries = 1280, {{.*}} width = 256, products = 6400,
// CHECK: spgemm {{.*}} entries = 1280, {{.*}} width = 256, products = 16640,
func.func @result_of_a_later_function(%v: !v) {
  %cube = call @cube() : () -> !a
  sparseditto.spmv %cube, %v, %v : !a, !v, !v
  return
}
func.func @cube() -> !a {
  %c0 = arith.constant 0 : index
  %name = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
  %a = sparse_tensor.new %name : !llvm.ptr to !a
  %square = sparseditto.spgemm %a, %a : !a, !a -> !a
  %cube = sparseditto.spgemm %a, %square : !a, !a -> !a
  return %cube : !a
}
func.func private @getTensorFilename(index) -> !llvm.ptr

// CHECK-LABEL: @too_large_to_be_a_sample
// CHECK: spgemm {{.*}} products = 100000000,
// CHECK-NOT: annotate
func.func @too_large_to_be_a_sample(%v: !v) {
  %dense = arith.constant dense<1.0> : tensor<10000x1xf32>
  %a = sparse_tensor.convert %dense : tensor<10000x1xf32> to !a
  %c = sparseditto.spgemm %a, transposed %a : !a, !a -> !a
  sparseditto.spmv %c, %v, %v : !a, !v, !v
  return
}

// CHECK-LABEL: @feeds_itself
// CHECK-NOT: annotate
// CHECK: return
func.func @feeds_itself(%a: !a) {
  %square = sparseditto.spgemm %a, %a : !a, !a -> !a
  call @feeds_itself(%square) : (!a) -> ()
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<?x?xf32, #CSR>
func.func @samples_disagree(%a: !a, %b: !a) {
  // expected-error @below {{the left matrix has 6 columns, and the right one has 3 rows}}
  %c = sparseditto.spgemm %a, %b : !a, !a -> !a
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<?x?xf32, #CSR>
func.func @option_fits_nothing(%a: !a, %b: tensor<6x5xf32, #CSR>) {
  // expected-error @below {{small.mtx is 3 x 3, but the matrix is 6 x 5}}
  %c = sparseditto.spgemm %a, %b : !a, tensor<6x5xf32, #CSR> -> !a
  return
}
