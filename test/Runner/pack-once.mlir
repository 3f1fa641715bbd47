// RUN: env SPARSEDITTO_TRACE=1 %run %s 2> %t.trace | FileCheck %s
// RUN: grep -E '^sparseditto: (pack|reuse)' %t.trace | FileCheck %s --check-prefix=TRACE --match-full-lines

!csr = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!m = tensor<2x2xf32>
!v = tensor<2xf32>

func.func private @apply(%dense: !m) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %x = arith.constant dense<[1.0, 10.0]> : !v
  %zeros = arith.constant dense<0.0> : !v
  %a = sparse_tensor.convert %dense : !m to !csr
  %y = linalg.matvec ins(%a, %x : !csr, !v) outs(%zeros : !v) -> !v
  bufferization.dealloc_tensor %a : !csr
  %all = vector.transfer_read %y[%c0], %padding : !v, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}

func.func @main() {
  %lower = arith.constant dense<[[1.0, 0.0], [2.0, 4.0]]> : !m
  %changed = arith.constant dense<[[1.0, 0.0], [2.0, 5.0]]> : !m
  // Only a column differs from the last one.
  %other = arith.constant dense<[[0.0, 1.0], [2.0, 5.0]]> : !m

  // CHECK: ( 1, 42 )
  // TRACE: sparseditto: pack #1: 2 x 2, 3 entries
  call @apply(%lower) : (!m) -> ()
  // CHECK-NEXT: ( 1, 42 )
  // TRACE-NEXT: sparseditto: reuse #2
  call @apply(%lower) : (!m) -> ()
  // CHECK-NEXT: ( 1, 52 )
  // TRACE-NEXT: sparseditto: reuse #3 with new values
  call @apply(%changed) : (!m) -> ()
  // CHECK-NEXT: ( 10, 52 )
  // TRACE-NEXT: sparseditto: pack #4: 2 x 2, 3 entries
  call @apply(%other) : (!m) -> ()

  // An op keeps one pattern until it finds that others return.
  // CHECK-NEXT: ( 1, 42 )
  // TRACE-NEXT: sparseditto: pack #5: 2 x 2, 3 entries
  call @apply(%lower) : (!m) -> ()
  // CHECK-NEXT: ( 10, 52 )
  // TRACE-NEXT: sparseditto: reuse #6
  call @apply(%other) : (!m) -> ()
  // CHECK-NEXT: ( 1, 42 )
  // TRACE-NEXT: sparseditto: reuse #7
  call @apply(%lower) : (!m) -> ()
  return
}
