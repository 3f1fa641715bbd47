// RUN: %run %s 2> %t.err | FileCheck %s
// RUN: not grep -E 'left to the sparsifier|generic config' %t.err

// D^-1 A x for a resource, which is also the sample. The empty row has a degree of 0.
// CHECK: ( 7.75, 0, 1 )

!csr = tensor<3x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = tensor<3xf32>
#entries = affine_map<(i, k) -> (i, k)>
#rows = affine_map<(i, k) -> (i)>

func.func @main() {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %zeros = arith.constant dense<0.0> : !v
  %x = arith.constant dense<[1.0, 10.0]> : tensor<2xf32>
  // [[1, 3], [0, 0], [2, 0]]
  %dense = arith.constant dense_resource<weights> : tensor<3x2xf32>
  %a = sparse_tensor.convert %dense : tensor<3x2xf32> to !csr
  %degrees = linalg.generic {indexing_maps = [#entries, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : !csr) outs(%zeros : !v) {
  ^bb0(%entry: f32, %old: f32):
    %sum = arith.addf %entry, %old : f32
    linalg.yield %sum : f32
  } -> !v
  %means = linalg.generic {indexing_maps = [#rows, #entries, affine_map<(i, k) -> (k)>, #rows],
                           iterator_types = ["parallel", "reduction"]}
      ins(%degrees, %a, %x : !v, !csr, tensor<2xf32>) outs(%zeros : !v) {
  ^bb0(%degree: f32, %entry: f32, %element: f32, %old: f32):
    %share = arith.divf %one, %degree : f32
    %weight = arith.mulf %share, %entry : f32
    %sum = math.fma %weight, %element, %old : f32
    linalg.yield %sum : f32
  } -> !v
  %all = vector.transfer_read %means[%c0], %one : !v, vector<3xf32>
  vector.print %all : vector<3xf32>
  return
}

{-#
  dialect_resources: {
    builtin: {
      weights: "0x040000000000803F0000404000000000000000000000004000000000"
    }
  }
#-}
