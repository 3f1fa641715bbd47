// RUN: env TENSOR3=%root/examples/torus.mtx sd-opt %s --split-input-file --verify-diagnostics \
// RUN:   --sparseditto-analyze=sample=%inputs/8x6.mtx --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @option
// CHECK: sparseditto.spmv %{{.*}}sample = "{{.*}}8x6.mtx"} : {{.*}}#sparseditto.encoding<#sparse_tensor.encoding<{{.*}}>, <rows = 8, cols = 6, entries = 7,
// CHECK: sparseditto.spmv transposed {{.*}} <rows = 6, cols = 8, entries = 7,
// CHECK: sparseditto.spmv %arg1, %arg2, %arg2 : tensor<5x5xf32, #sparse_tensor.encoding
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!v = memref<?xf32>
func.func @option(%a: tensor<8x?xf32, #CSR>, %other: tensor<5x5xf32, #CSR>, %v: !v) {
  sparseditto.spmv %a, %v, %v : tensor<8x?xf32, #CSR>, !v, !v
  sparseditto.spmv transposed %a, %v, %v : tensor<8x?xf32, #CSR>, !v, !v
  sparseditto.spmv %other, %v, %v : tensor<5x5xf32, #CSR>, !v, !v
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered)) }>
!a = tensor<?x?xf32, #CSR>
!v = memref<?xf32>

// CHECK-LABEL: @attribute_of_a_caller
// CHECK: sparseditto.spmv {{.*}}examples/torus.mtx{{.*}} <rows = 256, cols = 256, entries = 1280,
func.func @attribute_of_a_caller(%a: !a, %v: !v) {
  sparseditto.spmv %a, %v, %v : !a, !v, !v
  return
}
func.func @caller(%a: !a {sparseditto.sample = "../../examples/torus.mtx"}, %v: !v) {
  call @attribute_of_a_caller(%a, %v) : (!a, !v) -> ()
  return
}

func.func private @make() -> !a {
  %dense = arith.constant dense<[[1.0, 0.0, 2.0], [0.0, 0.0, 3.0]]> : tensor<2x3xf32>
  %a = sparse_tensor.convert %dense : tensor<2x3xf32> to !a
  return %a : !a
}

// CHECK-LABEL: @constant_from_a_callee
// CHECK: sparseditto.spmv {{.*}} <rows = 2, cols = 3, entries = 3,
func.func @constant_from_a_callee(%v: !v) {
  %a = call @make() : () -> !a
  sparseditto.spmv %a, %v, %v : !a, !v, !v
  return
}

// CHECK-LABEL: @sparse_constant
// CHECK: sparseditto.spmv {{.*}} <rows = 100000, cols = 200000, entries = 2,
func.func @sparse_constant(%v: !v) {
  %literal = arith.constant sparse<[[0, 1], [99999, 199999]], [1.0, 2.0]> : tensor<100000x200000xf32>
  %a = sparse_tensor.convert %literal : tensor<100000x200000xf32> to !a
  sparseditto.spmv %a, %v, %v : !a, !v, !v
  return
}

// CHECK-LABEL: @assembled_with_a_duplicate
// CHECK: sparseditto.spmv {{.*}} <rows = 3, cols = 4, entries = 2,
func.func @assembled_with_a_duplicate(%values: tensor<3xf32>, %v: !v) {
  %positions = arith.constant dense<[0, 3]> : tensor<2xindex>
  %coordinates = arith.constant dense<[[2, 3], [0, 1], [2, 3]]> : tensor<3x2xindex>
  %a = sparse_tensor.assemble (%positions, %coordinates), %values
      : (tensor<2xindex>, tensor<3x2xindex>), tensor<3xf32> to tensor<3x4xf32, #COO>
  sparseditto.spmv %a, %v, %v : tensor<3x4xf32, #COO>, !v, !v
  return
}

func.func private @getTensorFilename(index) -> !llvm.ptr

// CHECK-LABEL: @file
// CHECK: sparseditto.spmv %{{[^{]*}} : {{.*}} <rows = 256, cols = 256, entries = 1280,
func.func @file(%v: !v) {
  %c3 = arith.constant 3 : index
  %name = call @getTensorFilename(%c3) : (index) -> !llvm.ptr
  %a = sparse_tensor.new %name : !llvm.ptr to !a
  sparseditto.spmv %a, %v, %v : !a, !v, !v
  return
}

// -----

!a = tensor<9x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
func.func @option_fits_nothing(%a: !a, %v: memref<?xf32>) {
  // expected-error @below {{8x6.mtx is 8 x 6, but the matrix is 9 x ?}}
  sparseditto.spmv %a, %v, %v : !a, memref<?xf32>, memref<?xf32>
  return
}

// -----

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
func.func @missing_file(%a: !a, %v: memref<?xf32>) {
  // expected-error @below {{nowhere.mtx}}
  sparseditto.spmv %a, %v, %v {sample = "nowhere.mtx"} : !a, memref<?xf32>, memref<?xf32>
  return
}
