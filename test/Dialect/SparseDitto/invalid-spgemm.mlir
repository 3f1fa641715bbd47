// RUN: sd-opt %s --split-input-file --verify-diagnostics

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x3xf32, #CSR>
!b = tensor<4x4xf32, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{the left matrix has 3 columns, but the right one has 4 rows}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x4xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{the left matrix has 4 rows, but the result has 5}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<5x4xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{the right matrix has 4 columns, but the result has 5}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x5xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf64, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{needs operands and a result of one element type}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x4xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{cannot take this right operand: the matrix has no sparse encoding}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x4xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32, #sparseditto.encoding<#CSR, <rows = 4>>>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{takes features only on its left operand}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x4xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4x4xf32, #sparse_tensor.encoding<{ map = (b, i, j) -> (b : dense, i : dense, j : compressed) }>>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{cannot take a batch}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x4xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{needs a sparse result, or 'into' a dense tensor}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x4xf32>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{needs the tensor after 'into' without an encoding}}
  %c = sparseditto.spgemm %a, %b into %a : !a, !b -> tensor<4x4xf32, #CSR>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{cannot give this result: the matrix has a singleton level below a unique one}}
  %c = sparseditto.spgemm %a, %b : !a, !b -> tensor<4x4xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : singleton) }>>
  return
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!b = tensor<4x4xf32, #CSR>
func.func @f(%a: !a, %b: !b) {
  // expected-error @below {{whose value is positive}}
  %c = sparseditto.spgemm %a, %b {max_workspace = 0} : !a, !b -> tensor<4x4xf32, #CSR>
  return
}
