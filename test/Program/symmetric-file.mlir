// sparse_tensor.new loads only the stored triangle. We warn, and change nothing.
// RUN: cd %inputs
// RUN: %run %s 2> %t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WARNING < %t
// RUN: cat %s | %upstream | FileCheck %s

// CHECK: ( 1, 3 )
// WARNING: warning: symmetric.mtx lists 2 entries and stands for 3, but sparse_tensor.new neither mirrors

!a = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
llvm.mlir.global internal constant @name("symmetric.mtx\00")

func.func @main() {
  %name = llvm.mlir.addressof @name : !llvm.ptr
  %a = sparse_tensor.new %name : !llvm.ptr to !a
  %x = arith.constant dense<1.0> : tensor<2xf32>
  %zero = arith.constant dense<0.0> : tensor<2xf32>
  %y = linalg.matvec ins(%a, %x : !a, tensor<2xf32>) outs(%zero : tensor<2xf32>) -> tensor<2xf32>
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %y[%c0], %padding : tensor<2xf32>, vector<2xf32>
  vector.print %all : vector<2xf32>
  return
}
