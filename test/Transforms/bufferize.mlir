// RUN: sd-opt %s --inline --one-shot-bufferize=bufferize-function-boundaries | FileCheck %s

!packed = !sparseditto.packed<3x3xi32, semiring = "reduce = min(q, p); product = add(x, a)">
!v = tensor<3xi32>

func.func private @relax(%a: !packed, %x: !v, %y: !v) -> !v {
  %r = sparseditto.contract [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>]
      %a, %x, %y : !packed, !v, !v {
  ^bb0(%e: i32, %o: i32, %s: i32):
    %t = arith.addi %e, %o : i32
    %n = arith.minsi %s, %t : i32
    sparseditto.yield %n : i32
  }
  return %r : !v
}

// The first works in place. The second would overwrite its own operand.
// CHECK-LABEL: @twice
// CHECK-SAME: !sparseditto.packed<3x3xi32, semiring = "min-plus">
// CHECK: sparseditto.contract {{.*}} %arg0, %arg1, %arg2 : {{.*}} memref<3xi32
// CHECK: %[[COPY:.*]] = memref.alloc
// CHECK: memref.copy %arg2, %[[COPY]]
// CHECK: sparseditto.contract {{.*}} %arg0, %arg2, %[[COPY]] :
func.func @twice(%a: !packed, %x: !v, %y: !v) -> !v {
  %first = call @relax(%a, %x, %y) : (!packed, !v, !v) -> !v
  %second = call @relax(%a, %first, %first) : (!packed, !v, !v) -> !v
  return %second : !v
}

// CHECK-LABEL: @named
// CHECK: sparseditto.spmv %arg0, %arg1, %arg2 : {{.*}} memref<3xf32
func.func @named(%a: !sparseditto.packed<3x3xf32>, %x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %r = sparseditto.spmv %a, %x, %y : !sparseditto.packed<3x3xf32>, tensor<3xf32>, tensor<3xf32>
  return %r : tensor<3xf32>
}
