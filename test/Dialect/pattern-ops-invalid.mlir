// RUN: sd-opt %s --split-input-file --verify-diagnostics

!a = tensor<8x6xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
func.func @widths(%a: !a, %l: tensor<8x4xf32>, %r: tensor<6x5xf32>, %y: tensor<?xf32>) {
  // expected-error @below {{dimension 1 of the right operand is 5, but 4 for the left operand}}
  %v = sparseditto.sddmm %a, %l, %r, %y : !a, tensor<8x4xf32>, tensor<6x5xf32>, tensor<?xf32>
  return
}

// -----

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!gaps = memref<8x4xf32, strided<[8, 1]>>
func.func @layout(%a: !a, %x: !gaps, %y: memref<?xf32>) {
  // expected-error @below {{needs the left operand without a layout}}
  sparseditto.sddmm %a, %x, %x, %y : !a, !gaps, !gaps, memref<?xf32>
  return
}

// -----

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!x = tensor<?x?x?xf64>
func.func @double(%a: !a, %x: !x) {
  // expected-error @below {{attention takes no f64}}
  %r = sparseditto.attention %a, %x, %x, %x, %x : !a, !x, !x, !x, !x
  return
}

// -----

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!x = tensor<?x2x4xf32>
func.func @weights(%a: !a, %x: !x) {
  // expected-error @below {{needs weights if its score reads them}}
  %r = sparseditto.attention %a, %x, %x, %x, %x : !a, !x, !x, !x, !x {
  ^bb0(%q: f32, %k: f32, %w: f32):
    sparseditto.yield %w : f32
  }
  return
}

// -----

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!x = tensor<?x2x4xf32>
func.func @unknown(%a: !a, %x: !x) {
  // expected-error @below {{has no score that kernels can use: its body has math.tanh}}
  %r = sparseditto.attention %a, %x, %x, %x, %x : !a, !x, !x, !x, !x {
  ^bb0(%q: f32, %k: f32, %w: f32):
    %t = math.tanh %q : f32
    sparseditto.yield %t : f32
  }
  return
}
