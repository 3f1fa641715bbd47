// RUN: sd-opt %s | sd-opt --emit-bytecode | sd-opt --sparseditto-tune -o %t.mlir
// RUN: FileCheck %s --check-prefix=IR < %t.mlir
// RUN: env SPARSEDITTO_TRACE=1 %run %t.mlir 2>%t.log | FileCheck %s
// RUN: grep -c 'bind a pattern' %t.log | grep -x 2
// RUN: not %run %s --entry singular 2>&1 | FileCheck %s --check-prefix=BAD
// IR: sparseditto.solve {{.*}}layout = levels{{.*}}transpose

#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
!a = tensor<2x2xf64, #CSC>
!v = tensor<2xf64>

func.func private @lower(%a: !a, %b: !v) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %x = sparseditto.solve %a, %b, %b : !a, !v, !v
  %all = vector.transfer_read %x[%c0], %zero : !v, vector<2xf64>
  vector.print %all : vector<2xf64>
  return
}

func.func @main() {
  %dense = arith.constant dense<[[2.0, 3.0], [1.0, 4.0]]> : tensor<2x2xf64>
  %a = sparse_tensor.convert %dense : tensor<2x2xf64> to !a
  %b = arith.constant dense<[2.0, 9.0]> : !v
  // New values on the same pattern need no new analysis.
  // CHECK: ( 1, 2 )
  // CHECK: ( 2, 7 )
  call @lower(%a, %b) : (!a, !v) -> ()
  %ones = arith.constant dense<1.0> : tensor<2x2xf64>
  %other = sparse_tensor.convert %ones : tensor<2x2xf64> to !a
  call @lower(%other, %b) : (!a, !v) -> ()

  // CHECK: ( ( 2, 3 ), ( -5, -5 ) )
  %x = sparseditto.solve %a, %dense, %ones {upper, unit_diagonal, transpose} : !a, tensor<2x2xf64>, tensor<2x2xf64>
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %all = vector.transfer_read %x[%c0, %c0], %zero : tensor<2x2xf64>, vector<2x2xf64>
  vector.print %all : vector<2x2xf64>
  return
}

// BAD: the diagonal entry of row 0, counted from 0, is missing
func.func @singular() {
  %a = tensor.empty() : !a
  %b = arith.constant dense<1.0> : !v
  call @lower(%a, %b) : (!a, !v) -> ()
  return
}
