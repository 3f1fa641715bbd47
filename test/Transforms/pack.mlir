// RUN: sd-opt %s --split-input-file --sparseditto-pack | FileCheck %s

!a = tensor<4x4xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = memref<4xf32>

// CHECK-LABEL: @hoisted_and_shared
// CHECK-NEXT: %[[P:.*]] = sparseditto.pack %arg0 {once, sample = "a.mtx"}
// CHECK-NEXT: scf.for
// CHECK-NEXT:   scf.if
// CHECK-NEXT:     sparseditto.spmv %[[P]], %arg1, %arg2 :
// CHECK:      sparseditto.spmv %[[P]], %arg2, %arg1 :
// CHECK-NEXT: sparseditto.release %[[P]]
// CHECK-NEXT: %[[T:.*]] = sparseditto.pack transposed %arg0
// CHECK-NEXT: sparseditto.spmv %[[T]]
// CHECK-NEXT: sparseditto.release %[[T]]
func.func @hoisted_and_shared(%a: !a, %x: !v, %y: !v, %n: index, %c: i1) {
  scf.for %i = %n to %n step %n {
    scf.if %c {
      sparseditto.spmv %a, %x, %y {sample = "a.mtx"} : !a, !v, !v
    }
  }
  sparseditto.spmv %a, %y, %x {sample = "a.mtx"} : !a, !v, !v
  sparseditto.spmv transposed %a, %y, %x {sample = "a.mtx"} : !a, !v, !v
  return
}

func.func private @next() -> !a

// CHECK-LABEL: @new_matrix_in_each_round
// CHECK-NEXT: scf.for
// CHECK-NEXT:   call @next
// CHECK-NEXT:   sparseditto.pack
// CHECK-NEXT:   scf.for
func.func @new_matrix_in_each_round(%x: !v, %y: !v, %n: index) {
  scf.for %i = %n to %n step %n {
    %a = func.call @next() : () -> !a
    scf.for %j = %n to %n step %n {
      sparseditto.spmv %a, %x, %y : !a, !v, !v
    }
  }
  return
}

// CHECK-LABEL: @branch_and_parallel_loop
// CHECK-NEXT: scf.if
// CHECK-NEXT:   sparseditto.pack
// CHECK:      scf.forall
// CHECK-NEXT:   sparseditto.pack
func.func @branch_and_parallel_loop(%a: !a, %x: !v, %y: !v, %c: i1) {
  scf.if %c {
    sparseditto.spmv %a, %x, %y : !a, !v, !v
  }
  scf.forall (%i) in (2) {
    sparseditto.spmv %a, %x, %y : !a, !v, !v
  }
  return
}

// -----

!a = tensor<4x4xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = memref<4xf32>

func.func @overwrite(%a: !a, %i: index, %value: f32) {
  %values = sparse_tensor.values %a : !a to memref<?xf32>
  memref.store %value, %values[%i] : memref<?xf32>
  return
}

// CHECK-LABEL: @written_by_a_callee
// CHECK-NEXT: scf.for
// CHECK-NEXT:   call @overwrite
// CHECK-NEXT:   sparseditto.pack
func.func @written_by_a_callee(%a: !a, %x: !v, %y: !v, %n: index, %value: f32) {
  scf.for %i = %n to %n step %n {
    func.call @overwrite(%a, %i, %value) : (!a, index, f32) -> ()
    sparseditto.spmv %a, %x, %y : !a, !v, !v
  }
  return
}
