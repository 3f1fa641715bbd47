// RUN: sd-opt %s --sparseditto-recognize -o %t.mlir
// RUN: FileCheck %s --check-prefix=IR --implicit-check-not=linalg.generic < %t.mlir
// RUN: %run %t.mlir | FileCheck %s
// IR-COUNT-2: sparseditto.spmm

// A value for each entry and head, with the heads last or in the middle.
#Last = #sparse_tensor.encoding<{ map = (i, k, h) -> (i : dense, k : compressed, h : dense) }>
#Middle = #sparse_tensor.encoding<{ map = (k, h, i) -> (k : compressed, h : compressed, i : compressed) }>
#x = affine_map<(i, h, d, k) -> (k, h, d)>
#y = affine_map<(i, h, d, k) -> (i, h, d)>
!x = tensor<3x2x2xf32>
!y = tensor<1x2x2xf32>

func.func private @print(%y: !y) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %all = vector.transfer_read %y[%c0, %c0, %c0], %zero : !y, vector<2x2xf32>
  vector.print %all : vector<2x2xf32>
  return
}

// CHECK-COUNT-2: ( ( 29, 33 ), ( 51, 57 ) )
func.func @main() {
  %x = arith.constant dense<[[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0], [7.0, 8.0]], [[9.0, 10.0], [11.0, 12.0]]]> : !x
  %ones = arith.constant dense<1.0> : !y
  %dense = arith.constant dense<[[[1.0, 2.0], [0.0, 0.0], [3.0, 4.0]]]> : tensor<1x3x2xf32>
  %last = sparse_tensor.convert %dense : tensor<1x3x2xf32> to tensor<?x?x?xf32, #Last>
  %first = linalg.generic {indexing_maps = [affine_map<(i, h, d, k) -> (i, k, h)>, #x, #y],
                           iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%last, %x : tensor<?x?x?xf32, #Last>, !x) outs(%ones : !y) {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %t = arith.mulf %e, %o : f32
    %n = arith.addf %s, %t : f32
    linalg.yield %n : f32
  } -> !y
  call @print(%first) : (!y) -> ()

  %turned = arith.constant dense<[[[1.0], [2.0]], [[0.0], [0.0]], [[3.0], [4.0]]]> : tensor<3x2x1xf32>
  %middle = sparse_tensor.convert %turned : tensor<3x2x1xf32> to tensor<3x2x1xf32, #Middle>
  %second = linalg.generic {indexing_maps = [affine_map<(i, h, d, k) -> (k, h, i)>, #x, #y],
                            iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%middle, %x : tensor<3x2x1xf32, #Middle>, !x) outs(%ones : !y) {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %t = arith.mulf %e, %o : f32
    %n = arith.addf %s, %t : f32
    linalg.yield %n : f32
  } -> !y
  call @print(%second) : (!y) -> ()
  return
}
