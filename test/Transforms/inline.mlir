// RUN: sd-opt %s --sparseditto-recognize --inline | FileCheck %s

!csr = tensor<4x4xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = tensor<4xf32>

func.func private @layer(%a: !csr, %x: !v, %y: !v) -> !v {
  %r = linalg.matvec {sparseditto.sample = "a.mtx"} ins(%a, %x : !csr, !v) outs(%y : !v) -> !v
  return %r : !v
}

// CHECK-LABEL: @model
// CHECK-COUNT-2: sparseditto.spmv %arg0, {{.*}} {sample = "a.mtx"}
func.func @model(%a: !csr, %x: !v, %y: !v) -> !v {
  %r = call @layer(%a, %x, %y) : (!csr, !v, !v) -> !v
  %s = call @layer(%a, %r, %y) : (!csr, !v, !v) -> !v
  return %s : !v
}
