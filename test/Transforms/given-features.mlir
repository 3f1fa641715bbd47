// A module with features on its types needs no sample to be ranked and planned.
// RUN: sd-opt %s --sparseditto-recognize --sparseditto-rank=device=emulator --sparseditto-plan=device=emulator \
// RUN:   2> %t.remarks | FileCheck %s
// RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
// RUN: sd-opt %s --sparseditto-tune=device=emulator | FileCheck %s --check-prefix=TUNED --implicit-check-not=sparseditto.shares
// RUN: sd-opt %s --sparseditto-tune=device=emulator --sparseditto-lower | mlir-opt --sparsifier=enable-runtime-library=false \
// RUN:   | mlir-translate --mlir-to-llvmir | grep 'call i64 @sparsedittoV2Enqueue' | count 2

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<?x?xf32, #sparseditto.encoding<#CSR, <rows = 1000000, cols = 1000000, entries = 8000000, mean_row = 8, max_row = 9>>>
!v = tensor<?xf32>

// CHECK: #sparseditto.encoding<{{.*}} entries = 8000000
// CHECK: sparseditto.spmv {{.*}} {candidates = [#sparseditto.config<
// CHECK-SAME: sparseditto.energies = {{{.*}}sell = {{[-0-9.e+]+}} : f32
// CHECK-SAME: sparseditto.shares = {{{.*}}sell = {{{.*}}bias = {{.*}}mean_row =
// TUNED: sparseditto.spmv {{.*}} {config = #sparseditto.config<repr = <layout = {{sell|ell|segments|csr}}{{.*}}sparseditto.energies
func.func @f(%a: !a, %x: !v, %y: !v) -> (!v, !v) {
  %r = linalg.matvec ins(%a, %x : !a, !v) outs(%y : !v) -> !v
  // REMARK: [[# @LINE + 1]]:8: remark: the features on the matrix's type do not describe its transpose
  %s = linalg.vecmat ins(%x, %a : !v, !a) outs(%r : !v) -> !v
  return %r, %s : !v, !v
}
