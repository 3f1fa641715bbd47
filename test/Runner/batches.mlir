// RUN: env SPARSEDITTO_TRACE=1 %run %s 2> %t | FileCheck %s --match-full-lines
// RUN: FileCheck %s --check-prefix=TRACE --implicit-check-not=generic < %t
// RUN: cat %s | %upstream | FileCheck %s --match-full-lines

// TRACE: pack #1: 4 x 6, 4 entries
// TRACE: pack #2: 6 x 4, 4 entries
// TRACE: pack #3: 4 x 6, 4 entries
// TRACE: pack #4: 6 x 4, 4 entries

!parts = tensor<2x2x3xf32, #sparse_tensor.encoding<{ map = (b, i, j) -> (b : batch, i : dense, j : compressed) }>>
!tree = tensor<?x?x?xf32, #sparse_tensor.encoding<{ map = (b, i, j) -> (b : compressed, i : compressed, j : compressed) }>>
!any = tensor<?x?x?xf32>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %padding = arith.constant 0.0 : f32

  // [[0, 2, 0], [0, 0, 0]], with two spare slots, and [[4, 0, 5], [0, 3, 0]].
  %positions = arith.constant dense<[[0, 1, 1], [0, 2, 3]]> : tensor<2x3xindex>
  %columns = arith.constant dense<[[1, 77, 77], [0, 2, 1]]> : tensor<2x3xindex>
  %values = arith.constant dense<[[2.0, 9.0, 9.0], [4.0, 5.0, 3.0]]> : tensor<2x3xf32>
  %a = sparse_tensor.assemble (%positions, %columns), %values
      : (tensor<2x3xindex>, tensor<2x3xindex>), tensor<2x3xf32> to !parts
  %x = arith.constant dense<[[[1.0, 2.0], [10.0, 20.0], [100.0, 200.0]],
                             [[3.0, 4.0], [30.0, 40.0], [300.0, 400.0]]]> : tensor<2x3x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x2x2xf32>

  // CHECK: ( ( ( 20, 40 ), ( 0, 0 ) ), ( ( 1512, 2016 ), ( 90, 120 ) ) )
  %product = linalg.batch_matmul ins(%a, %x : !parts, tensor<2x3x2xf32>) outs(%zeros : tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %first = vector.transfer_read %product[%c0, %c0, %c0], %padding : tensor<2x2x2xf32>, vector<2x2x2xf32>
  vector.print %first : vector<2x2x2xf32>

  // CHECK-NEXT: ( ( 1, 3, 1 ), ( 13, 13, 16 ) )
  %v = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %ones = arith.constant dense<1.0> : tensor<2x3xf32>
  %left = linalg.batch_vecmat ins(%v, %a : tensor<2x2xf32>, !parts) outs(%ones : tensor<2x3xf32>) -> tensor<2x3xf32>
  %second = vector.transfer_read %left[%c0, %c0], %padding : tensor<2x3xf32>, vector<2x3xf32>
  vector.print %second : vector<2x3xf32>

  // CHECK-NEXT: ( ( ( 60, 120 ), ( 0, 0 ) ), ( ( 4536, 6048 ), ( 270, 360 ) ) )
  %dense = arith.constant dense<[[[0.0, 2.0, 0.0], [0.0, 0.0, 0.0]], [[4.0, 0.0, 5.0], [0.0, 3.0, 0.0]]]> : tensor<2x2x3xf32>
  %b = sparse_tensor.convert %dense : tensor<2x2x3xf32> to !tree
  %anyX = tensor.cast %x : tensor<2x3x2xf32> to !any
  %anyY = tensor.cast %product : tensor<2x2x2xf32> to !any
  %thrice = scf.for %i = %c0 to %c2 step %c1 iter_args(%sum = %anyY) -> !any {
    %more = linalg.batch_matmul ins(%b, %anyX : !tree, !any) outs(%sum : !any) -> !any
    scf.yield %more : !any
  }
  %third = vector.transfer_read %thrice[%c0, %c0, %c0], %padding : !any, vector<2x2x2xf32>
  vector.print %third : vector<2x2x2xf32>

  // CHECK-NEXT: ( ( ( 0, 2, 0 ) ), ( ( 12, 12, 15 ) ) )
  %rows = arith.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]]]> : tensor<2x1x2xf32>
  %none = arith.constant dense<0.0> : tensor<2x1x3xf32>
  %right = linalg.batch_matmul ins(%rows, %a : tensor<2x1x2xf32>, !parts) outs(%none : tensor<2x1x3xf32>) -> tensor<2x1x3xf32>
  %fourth = vector.transfer_read %right[%c0, %c0, %c0], %padding : tensor<2x1x3xf32>, vector<2x1x3xf32>
  vector.print %fourth : vector<2x1x3xf32>
  return
}
