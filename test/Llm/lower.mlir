// REQUIRES: nvrtc
// RUN: sd-opt %s | sd-opt --sparseditto-lower | %python %S/Inputs/plan_texts.py | FileCheck %s
// CHECK-DAG: .entry written_by_a_model(
// CHECK-DAG: .entry generic_product(
// CHECK-DAG: the-patterns-hash

// Another chip gets the design.
// RUN: sd-opt %s --sparseditto-lower=chip=sm_80 2> %t | %python %S/Inputs/plan_texts.py \
// RUN:   | FileCheck %s --check-prefix=OTHER --implicit-check-not=written_by
// OTHER: .entry product(
// RUN: grep 'remark: .* checked only on a GPU of sm_90' %t

// RUN: sed 's/= 0;/= oops;/' %s | %refused sd-opt --sparseditto-lower 2>&1 | FileCheck %s --check-prefix=BROKEN
// BROKEN: error: cannot build this op's written kernels: NVRTC

// RUN: sed '/^ *pattern = /d' %s | %refused sd-opt 2>&1 | FileCheck %s --check-prefix=UNBOUND
// UNBOUND: error: a source and its pattern must be given together

!a = tensor<?x?xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>

func.func @product(%a: !a, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = sparseditto.spmv %a, %x, %y {
    config = #sparseditto.config<repr = <layout = csr>, schedule = <split = rows>, hw = <block = 64>>,
    tuning = #sparseditto.tuning<version = 1, basis = measured, device = "a GPU", sm = 90,
      multiprocessors = 132, shared_bytes = 232448, l2_bytes = 52428800,
      pattern = "the-patterns-hash",
      source = "/* plan\nbind:\na = pack(csr)\ncall:\nwritten_by_a_model<<<rows, 1>>>(y)\n*/ extern \"C\" __global__ void written_by_a_model(real *y) { y[blockIdx.x] = 0; }">
  } : !a, tensor<?xf32>, tensor<?xf32>
  return %r : tensor<?xf32>
}
