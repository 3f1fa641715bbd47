// RUN: env SPARSEDITTO_TRACE=1 %run %s 2> %t | FileCheck %s
// RUN: grep '^sparseditto: spgemm' %t | FileCheck %s --check-prefix=TRACE

!a = tensor<?x?xf64, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!csc = tensor<?x?xf64, #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>>
!d = tensor<2x2xf64>

func.func private @print(%d: !d) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f64
  %all = vector.transfer_read %d[%c0, %c0], %padding : !d, vector<2x2xf64>
  vector.print %all : vector<2x2xf64>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !d
  %shear = arith.constant dense<[[1.0, 1.0], [0.0, 1.0]]> : !d
  %a = sparse_tensor.convert %shear : !d to !a

  // Twice the fifth power.
  // CHECK: ( ( 2, 10 ), ( 0, 2 ) )
  // TRACE-COUNT-2: 3 entries, kept on the device
  // TRACE-COUNT-2: 3 entries{{$}}
  %a2 = sparseditto.spgemm %a, %a : !a, !a -> !csc
  %a4 = sparseditto.spgemm %a2, %a2 : !csc, !csc -> !a
  %n = tensor.dim %a4, %c1 : !a
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%old = %zeros) -> !d {
    %new = sparseditto.spgemm %a4, %a into %old : !a, !a -> !d
    scf.yield %new : !d
  }
  bufferization.dealloc_tensor %a2 : !csc
  bufferization.dealloc_tensor %a4 : !a
  call @print(%sum) : (!d) -> ()

  // The host has to transpose this one.
  // CHECK-NEXT: ( ( 1, 1 ), ( 2, 3 ) )
  // TRACE-NEXT: 3 entries{{$}}
  %b = sparseditto.spgemm %a, %a : !a, !a -> !a
  %c = sparseditto.spgemm transposed %b, %a into %zeros : !a, !a -> !d
  call @print(%c) : (!d) -> ()
  return
}
