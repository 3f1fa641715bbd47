// What front ends emit gives the very arrays that upstream's sparsifier gives.
// RUN: for name in spgemm_csr spgemm_at_b csr_x_csr_dense_out; do \
// RUN:   sed "s/@f(/@$name(/" %inputs/frontends/$name.mlir > %t.$name; done
// RUN: cat %s %t.spgemm_csr %t.spgemm_at_b %t.csr_x_csr_dense_out > %t.mlir
// RUN: env SPARSEDITTO_TRACE=1 %run %t.mlir 2> %t.trace > %t.ours
// RUN: grep '^sparseditto: spgemm' %t.trace | count 3

// Upstream cannot compile the product with a transpose, so it gets the same one without.
// RUN: sed 's/@spgemm_at_b(.t, .b) : (!t/@spgemm_csr(%%a, %%b) : (!a/' %s \
// RUN:   | cat - %t.spgemm_csr %t.csr_x_csr_dense_out | %upstream | diff %t.ours -
// RUN: FileCheck %s < %t.ours

#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed), posWidth = 64, crdWidth = 64 }>
!a = tensor<8x6xf32, #CSR>
!t = tensor<6x8xf32, #CSR>
!b = tensor<6x5xf32, #CSR>
!c = tensor<8x5xf32, #CSR>

func.func @main() {
  %denseA = arith.constant sparse<[[0, 0], [0, 3], [1, 1], [3, 0], [3, 2], [3, 5], [7, 4]],
                                  [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]> : tensor<8x6xf32>
  %denseT = arith.constant sparse<[[0, 0], [0, 3], [1, 1], [2, 3], [3, 0], [4, 7], [5, 3]],
                                  [1.0, 4.0, 3.0, 5.0, 2.0, 7.0, 6.0]> : tensor<6x8xf32>
  %denseB = arith.constant sparse<[[0, 2], [0, 4], [1, 1], [2, 0], [3, 0], [3, 4], [5, 2]],
                                  [1.0, 2.0, 3.0, 4.0, 5.0, -1.0, 7.0]> : tensor<6x5xf32>
  %a = sparse_tensor.convert %denseA : tensor<8x6xf32> to !a
  %t = sparse_tensor.convert %denseT : tensor<6x8xf32> to !t
  %b = sparse_tensor.convert %denseB : tensor<6x5xf32> to !b

  // The element (0, 4) cancels, and stays.
  // CHECK: pos[1] : ( 0, 3, 4, 4, 7, 7, 7, 7, 7 )
  // CHECK-NEXT: crd[1] : ( 0, 2, 4, 1, 0, 2, 4 )
  // CHECK-NEXT: values : ( 10, 1, 0, 9, 20, 46, 8 )
  %ab = call @spgemm_csr(%a, %b) : (!a, !b) -> !c
  sparse_tensor.print %ab : !c

  // CHECK: values : ( 10, 1, 0, 9, 20, 46, 8 )
  %tb = call @spgemm_at_b(%t, %b) : (!t, !b) -> !c
  sparse_tensor.print %tb : !c

  // CHECK: ( ( 10, 0, 1, 0, 0 ), ( 0, 9, 0, 0, 0 ), ( 0, 0, 0, 0, 0 ), ( 20, 0, 46, 0, 8 ),
  %dense = call @csr_x_csr_dense_out(%a, %b) : (!a, !b) -> tensor<8x5xf32>
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %dense[%c0, %c0], %padding : tensor<8x5xf32>, vector<8x5xf32>
  vector.print %all : vector<8x5xf32>
  return
}
