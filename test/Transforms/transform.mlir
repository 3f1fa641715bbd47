// RUN: sd-opt %s --split-input-file --transform-interpreter --verify-diagnostics | FileCheck %s --implicit-check-not=chosen

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<2x2xf32, #CSR>
!v = tensor<2xf32>
!m = tensor<2x2xf32>

// CHECK-LABEL: func.func @three
func.func @three(%x: !v, %b: !m, %other: !a) -> (!v, !m, !v, !v) {
  %dense = arith.constant dense<[[1.0, 0.0], [2.0, 3.0]]> : !m
  %a = sparse_tensor.convert %dense : !m to !a
  // CHECK: sparseditto.spmv {{.*}} {config = #sparseditto.config<repr = <layout = csr>, {{.*}}block = 64>>{{.*}}basis = predicted
  // expected-remark @below {{chose a config}}
  %r = linalg.matvec ins(%a, %x : !a, !v) outs(%x : !v) -> !v
  // CHECK: sparseditto.spmm {{.*}} {config = {{.*}}deterministic, {{.*}}found
  // expected-remark @below {{chose a config}}
  %s = linalg.matmul ins(%a, %b : !a, !m) outs(%b : !m) -> !m
  // CHECK: linalg.vecmat
  %t = linalg.vecmat ins(%x, %a : !v, !a) outs(%x : !v) -> !v
  // CHECK: sparseditto.spmv %{{[^{]*$}}
  %u = sparseditto.spmv %other, %x, %x : !a, !v, !v
  return %r, %s, %t, %u : !v, !m, !v, !v
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %first = transform.structured.match ops{["linalg.matvec"]} in %root : (!transform.any_op) -> !transform.any_op
    %second = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %given = transform.sparseditto.tune %first {options = "device=emulator",
        config = #sparseditto.config<repr = <layout = csr>, schedule = <split = rows>, hw = <block = 64>>}
        : (!transform.any_op) -> !transform.any_op
    %found = transform.sparseditto.tune %second {options = "device=emulator budget=0 deterministic"}
        : (!transform.any_op) -> !transform.any_op
    transform.annotate %found "found" : !transform.any_op
    transform.yield
  }
}

// -----

func.func @dense(%a: tensor<2x2xf32>, %x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @below {{this op cannot be tuned: it reduces no sparse tensor}}
  %r = linalg.matvec ins(%a, %x : tensor<2x2xf32>, tensor<2xf32>) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matvec"]} in %root : (!transform.any_op) -> !transform.any_op
    %tuned = transform.sparseditto.tune %op : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<?x?xf32, #sparseditto.encoding<#CSR, <rows = 1000, cols = 1000, entries = 8000, mean_row = 8, max_row = 9>>>
!v = tensor<?xf32>

// CHECK-LABEL: func.func @features
// CHECK: sparseditto.spmv {{.*}} {config = {{.*}}ranking =
func.func @features(%a: !a, %x: !v) -> !v {
  // expected-remark @below {{this op gets the first}}
  %r = linalg.matvec ins(%a, %x : !a, !v) outs(%x : !v) -> !v
  return %r : !v
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matvec"]} in %root : (!transform.any_op) -> !transform.any_op
    %tuned = transform.sparseditto.tune %op {options = "device=emulator"} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
