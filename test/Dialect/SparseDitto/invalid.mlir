// RUN: sd-opt %s --split-input-file --verify-diagnostics

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: tensor<5xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{shape mismatch: the matrix has 6 columns, but x has 5 elements}}
  %r = sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #CSR>, tensor<5xf32>, tensor<8xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: tensor<6x2xf32>, %y: tensor<7x2xf32>) {
  // expected-error @below {{shape mismatch: the matrix has 8 rows, but y has 7 rows}}
  %r = sparseditto.spmm %a, %x, %y : tensor<8x6xf32, #CSR>, tensor<6x2xf32>, tensor<7x2xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: tensor<6x2xf32>, %y: tensor<8x3xf32>) {
  // expected-error @below {{shape mismatch: x has 2 columns, but y has 3}}
  %r = sparseditto.spmm %a, %x, %y : tensor<8x6xf32, #CSR>, tensor<6x2xf32>, tensor<8x3xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: tensor<6x1xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{needs x of rank 1, not 2}}
  %r = sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #CSR>, tensor<6x1xf32>, tensor<8xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: tensor<6xf64>, %y: tensor<8xf32>) {
  // expected-error @below {{needs x of 'f32', not 'f64'}}
  %r = sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #CSR>, tensor<6xf64>, tensor<8xf32>
  return
}

// -----

func.func @f(%a: tensor<8x6xf32>, %x: tensor<6xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{cannot take this matrix: the matrix has no sparse encoding}}
  %r = sparseditto.spmv %a, %x, %y : tensor<8x6xf32>, tensor<6xf32>, tensor<8xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: tensor<6x2xf32, #CSR>, %y: tensor<8x2xf32>) {
  // expected-error @below {{needs x without an encoding}}
  %r = sparseditto.spmm %a, %x, %y : tensor<8x6xf32, #CSR>, tensor<6x2xf32, #CSR>, tensor<8x2xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: memref<6xf32, 1>, %y: memref<8xf32>) {
  // expected-error @below {{needs x and y both on the host or both on the device}}
  sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #CSR>, memref<6xf32, 1>, memref<8xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: memref<6xf32, 3>, %y: memref<8xf32, 3>) {
  // expected-error @below {{has x in memory space 3}}
  sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #CSR>, memref<6xf32, 3>, memref<8xf32, 3>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: memref<6xf32, affine_map<(i) -> (i mod 2)>>, %y: memref<8xf32>) {
  // expected-error @below {{needs x with a strided layout}}
  sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #CSR>, memref<6xf32, affine_map<(i) -> (i mod 2)>>, memref<8xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: memref<2x6xf32, 1>, %y: memref<8x2xf32, 1>) {
  // expected-error @below {{cannot transpose x or y on the device}}
  sparseditto.spmm %a, transposed %x, %y : tensor<8x6xf32, #CSR>, memref<2x6xf32, 1>, memref<8x2xf32, 1>
  return
}

// -----

func.func @f(%a: !sparseditto.packed<8x6xf32>, %x: tensor<6xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{the tuning attributes belong on sparseditto.pack}}
  %r = sparseditto.spmv %a, %x, %y {sample = "a.mtx"} : !sparseditto.packed<8x6xf32>, tensor<6xf32>, tensor<8xf32>
  return
}

// -----

func.func @f(%a: !sparseditto.packed<8x6xf32, width = 1>, %x: tensor<6xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{needs a matrix that was packed without a width}}
  %r = sparseditto.spmv %a, %x, %y : !sparseditto.packed<8x6xf32, width = 1>, tensor<6xf32>, tensor<8xf32>
  return
}

// -----

func.func @f(%a: !sparseditto.packed<8x6xf32>, %x: tensor<6x2xf32>, %y: tensor<8x2xf32>) {
  // expected-error @below {{needs a matrix that was packed with a width}}
  %r = sparseditto.spmm %a, %x, %y : !sparseditto.packed<8x6xf32>, tensor<6x2xf32>, tensor<8x2xf32>
  return
}

// -----

func.func @f(%a: !sparseditto.packed<8x6xf32, width = 4>, %x: tensor<6x2xf32>, %y: tensor<8x2xf32>) {
  // expected-error @below {{the matrix was packed for width 4, but the operands have 2}}
  %r = sparseditto.spmm %a, %x, %y : !sparseditto.packed<8x6xf32, width = 4>, tensor<6x2xf32>, tensor<8x2xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>, %x: tensor<6xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{has a tuning record but no config}}
  %r = sparseditto.spmv %a, %x, %y {tuning = #sparseditto.tuning<version = 1, basis = measured, device = "x", sm = 90, multiprocessors = 1, shared_bytes = 1, l2_bytes = 1>} : tensor<8x6xf32, #CSR>, tensor<6xf32>, tensor<8xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #sparseditto.encoding<#CSR, <>>>, %x: tensor<6xf32>, %y: tensor<8xf32>) {
  // expected-error @below {{needs a matrix with features to come from sparseditto.annotate}}
  %r = sparseditto.spmv %a, %x, %y : tensor<8x6xf32, #sparseditto.encoding<#CSR, <>>>, tensor<6xf32>, tensor<8xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!known = tensor<8x6xf32, #sparseditto.encoding<#CSR, <>>>
func.func @f(%a: tensor<8x6xf32, #CSR>) -> !known {
  // expected-error @below {{is used by func.return, which does not know its encoding}}
  %b = sparseditto.annotate %a : tensor<8x6xf32, #CSR> to !known
  return %b : !known
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>) {
  // expected-error @below {{must do nothing but wrap its operand's encoding}}
  %b = sparseditto.annotate %a : tensor<8x6xf32, #CSR> to tensor<8x6xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
func.func @f(%a: tensor<8x6xf32, #CSR>) {
  // expected-error @below {{gives '!sparseditto.packed<6x8xf32>', not '!sparseditto.packed<8x6xf32>'}}
  %p = sparseditto.pack transposed %a : tensor<8x6xf32, #CSR> -> !sparseditto.packed<8x6xf32>
  return
}

// -----

func.func @f(%p: !sparseditto.packed<8x6xf32>, %v: memref<?xf64>) {
  // expected-error @below {{needs values of 'f32', not 'f64'}}
  sparseditto.set_values %p, %v : !sparseditto.packed<8x6xf32>, memref<?xf64>
  return
}

// -----

// expected-error @below {{a packed matrix holds f16, bf16, f32 or f64}}
!p = !sparseditto.packed<8x6xi32>

// -----

// expected-error @below {{a packed matrix has two dimensions}}
!p = !sparseditto.packed<8xf32>

// -----

// expected-error @below {{the width must not be negative}}
!p = !sparseditto.packed<8x6xf32, width = -1>

// -----

// expected-error @below {{unknown feature "rws"; expected one of rows, cols}}
#a = #sparseditto.features<rws = 1>

// -----

// expected-error @below {{feature 'rows' is repeated}}
#a = #sparseditto.features<rows = 1, rows = 2>

// -----

// expected-error @below {{expected a #sparse_tensor.encoding}}
#a = #sparseditto.encoding<"csr", <>>

// -----

// expected-error @below {{tuned in format version 2, but only version 1 can be read}}
#a = #sparseditto.tuning<version = 2, basis = measured, device = "x", sm = 90, multiprocessors = 1, shared_bytes = 1, l2_bytes = 1>

// -----

// expected-error @below {{must be positive}}
#a = #sparseditto.tuning<version = 1, basis = measured, device = "x", sm = 0, multiprocessors = 1, shared_bytes = 1, l2_bytes = 1>

// -----

// expected-error @below {{unknown attribute `confg` in dialect `sparseditto`}}
#a = #sparseditto.confg<>

// -----

// expected-error @below {{unknown argument attribute "sparseditto.sampel"}}
func.func private @f(i32 {sparseditto.sampel = "a.mtx"})

// -----

// expected-error @below {{sparseditto.sample must be a file name}}
func.func private @f(i32 {sparseditto.sample = 1})
