// RUN: sd-opt %s --sparseditto-lower --verify-diagnostics -o %t
// RUN: FileCheck %s --implicit-check-not=sparseditto. --implicit-check-not=memref.global < %t
// RUN: mlir-opt %t --sparsifier | mlir-translate --mlir-to-llvmir | FileCheck %s --check-prefix=LLVM

// An op that is not tuned has kernels of its own only if it is deterministic.
// RUN: sd-opt %s --sparseditto-lower=chip=sm_80 --verify-diagnostics | %python %inputs/embedded_plans.py | not grep target
// RUN: sed 's/%%b, %%x, %%y/& {deterministic}/' %s > %t.fixed
// RUN: sd-opt %t.fixed --sparseditto-lower=chip=sm_80 --verify-diagnostics | %python %inputs/embedded_plans.py \
// RUN:   | FileCheck %s --check-prefix=CHIP --implicit-check-not=sm_90
// CHIP: .target sm_80
// RUN: sd-opt %t.fixed --sparseditto-lower=chip=sm_88 --verify-diagnostics | %python %inputs/embedded_plans.py | grep 'target sm_87'

// RUN: %refused sd-opt %s --sparseditto-lower=chip=h100 2>&1 | FileCheck %s --check-prefix=NO-CHIP
// NO-CHIP: error: chip=h100 is not supported; expected sm_80 or a later one

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!a = tensor<?x?xf32, #CSR>
!known = tensor<?x?xf32, #sparseditto.encoding<#CSR, <rows = 8>>>
!p = !sparseditto.packed<?x?xf32>
!v = memref<?xf32, 1>

// CHECK-LABEL: func.func @product
// CHECK: sparse_tensor.values
// CHECK: %[[D:.*]] = call @sparsedittoV2Describe(
// CHECK-COUNT-2: call @sparsedittoV2AddLevel(%[[D]],
// CHECK: memref.get_global @[[PLAN:.*]] :
// CHECK: %[[P:.*]] = call @sparsedittoV2PackOnce(%[[D]],
// CHECK: call @sparsedittoV2Upload(
// CHECK: call @sparsedittoV2Enqueue(%[[P]],
// CHECK: call @sparsedittoV2Download(
// CHECK: %[[R:.*]] = scf.for {{.*}} iter_args(%{{.*}} = %arg2)
// CHECK: call @sparsedittoV2Release(%[[P]])
// CHECK: return %[[R]]
// LLVM: call i64 @sparsedittoV2Enqueue(
func.func @product(%a: !a {sparseditto.sample = "a.mtx"}, %x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %b = sparseditto.annotate %a : !a to !known
  // expected-remark @below {{this op is not tuned, so it gets the generic config}}
  %r = sparseditto.spmv %b, %x, %y : !known, tensor<?xf32>, tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: func.func @prepare({{.*}}) -> i64
// CHECK: memref.get_global @[[PLAN]] :
func.func @prepare(%a: !a) -> !p {
  // expected-remark @below {{this op is not tuned}}
  %p = sparseditto.pack %a : !a -> !p
  return %p : !p
}

// CHECK-LABEL: func.func @on_the_device(%arg0: i64,
// CHECK-NOT: memref.alloc
// CHECK: call @sparsedittoV2SetValues(%arg0,
// CHECK-NOT: memref.alloc
// CHECK: call @sparsedittoV2Enqueue(%arg0,
// CHECK-NEXT: call @sparseditto_check
// CHECK-NEXT: call @sparsedittoV2Wait()
// CHECK: call @sparseditto_hold{{.*}}(%arg2)
// CHECK-NEXT: call @sparseditto_hold{{.*}}(%arg3)
func.func @on_the_device(%p: !p, %values: !v, %x: !v, %y: !v) {
  sparseditto.set_values %p, %values : !p, !v
  sparseditto.spmv %p, %x, %y : !p, !v, !v
  return
}

// CHECK: memref.global "private" constant @[[PLAN]]
