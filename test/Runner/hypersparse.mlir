// Memory follows the entries and not the shape, in tuning and at run time.
// `runs ROWS INNER COLS` takes static shapes, or with a fourth word dynamic ones.
// RUN: runs() { { [ -z "$4" ] && sed 's/(%%rows, %%cols)/()/' %s || sed '/^![abc] =/s/<.*xf32/<?x?xf32/' %s; } \
// RUN:   | sed "s/ROWS/$1/g; s/INNER/$2/g; s/COLS/$3/g; s/BOTTOM/$(($1 - 1))/; s/RIGHT/$(($3 - 1))/" > %t.mlir \
// RUN:   && (ulimit -d 2000000 && env SPARSEDITTO_TRACE=1 %run %t.mlir 2> %t.notes) | FileCheck %t.mlir; }
// RUN: runs 5000000000 2 2
// RUN: grep 'left to the sparsifier: it has more than 2130706432 rows or columns' %t.notes
// RUN: runs 2130706432 2130706432 2130706432
// RUN: grep '^sparseditto: spgemm' %t.notes | count 3
// RUN: runs 2 2 5000000000
// RUN: runs 5000000000 6000000000 7000000000 dynamic

#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
!a = tensor<ROWSxINNERxf32, #DCSR>
!b = tensor<INNERxCOLSxf32, #DCSR>
!c = tensor<ROWSxCOLSxf32, #DCSR>
!left = tensor<ROWSxINNERxf32, #DCSR>
!right = tensor<INNERxCOLSxf32, #DCSR>
!any = tensor<?x?xf32, #DCSR>

func.func @main() {
  %one = arith.constant dense<[0, 1]> : tensor<2xindex>
  %i = arith.constant dense<[BOTTOM]> : tensor<1xindex>
  %k = arith.constant dense<[1]> : tensor<1xindex>
  %three = arith.constant dense<[3.]> : tensor<1xf32>
  %left = sparse_tensor.assemble (%one, %i, %one, %k), %three
      : (tensor<2xindex>, tensor<1xindex>, tensor<2xindex>, tensor<1xindex>), tensor<1xf32> to !left
  %two = arith.constant dense<[0, 2]> : tensor<2xindex>
  %starts = arith.constant dense<[0, 1, 3]> : tensor<3xindex>
  %j = arith.constant dense<[0, 0, RIGHT]> : tensor<3xindex>
  %values = arith.constant dense<[1., 2., 4.]> : tensor<3xf32>
  %right = sparse_tensor.assemble (%two, %one, %starts, %j), %values
      : (tensor<2xindex>, tensor<2xindex>, tensor<3xindex>, tensor<3xindex>), tensor<3xf32> to !right
  %a = sparse_tensor.convert %left : !left to !a
  %b = sparse_tensor.convert %right : !right to !b

  // CHECK: crd[0] : ( BOTTOM )
  // CHECK: crd[1] : ( 0, RIGHT )
  // CHECK-NEXT: values : ( 6, 12 )
  %rows = arith.constant ROWS : index
  %cols = arith.constant COLS : index
  %empty = tensor.empty(%rows, %cols) : !c
  %c = linalg.matmul ins(%a, %b : !a, !b) outs(%empty : !c) -> !c
  sparse_tensor.print %c : !c

  // A product that only another one reads.
  // CHECK: crd[0] : ( BOTTOM )
  // CHECK: crd[1] : ( 0, 1 )
  // CHECK-NEXT: values : ( 6, 60 )
  %ab = sparseditto.spgemm %a, %b : !a, !b -> !any
  %d = sparseditto.spgemm %ab, transposed %b : !any, !b -> !any
  sparse_tensor.print %d : !any
  return
}
