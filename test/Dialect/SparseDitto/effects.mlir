// RUN: sd-opt %s --cse --canonicalize | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<4x4xf32, #CSR>
!p = !sparseditto.packed<4x4xf32>
!v = tensor<4xf32>

// CHECK-LABEL: @unused_tensor
// CHECK-NEXT: sparseditto.spmv %arg0, %arg2, %arg2
// CHECK-NEXT: return
func.func @unused_tensor(%a: !a, %t: !v, %m: memref<4xf32>) {
  %r = sparseditto.spmv %a, %t, %t : !a, !v, !v
  sparseditto.spmv %a, %m, %m : !a, memref<4xf32>, memref<4xf32>
  return
}

// CHECK-LABEL: @new_values_between
// CHECK: sparseditto.spmv
// CHECK: sparseditto.set_values
// CHECK: sparseditto.spmv
func.func @new_values_between(%p: !p, %t: !v) -> (!v, !v) {
  %before = sparseditto.spmv %p, %t, %t : !p, !v, !v
  sparseditto.set_values %p, %t : !p, !v
  %after = sparseditto.spmv %p, %t, %t : !p, !v, !v
  return %before, %after : !v, !v
}

// CHECK-LABEL: @each_result_has_its_own_memory
// CHECK-COUNT-2: sparseditto.spgemm
// CHECK-NEXT: return
func.func @each_result_has_its_own_memory(%a: !a) -> (!a, !a) {
  %first = sparseditto.spgemm %a, %a : !a, !a -> !a
  %second = sparseditto.spgemm %a, %a : !a, !a -> !a
  %unused = sparseditto.spgemm %a, %a : !a, !a -> !a
  return %first, %second : !a, !a
}
