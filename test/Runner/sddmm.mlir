// RUN: sd-opt %s --sparseditto-recognize | sd-opt --emit-bytecode | sd-opt -o %t.mlir
// RUN: FileCheck %s --check-prefix=IR --implicit-check-not=reduction --implicit-check-not=linalg.matmul < %t.mlir
// RUN: %run %t.mlir | FileCheck %s
// RUN: sd-opt %t.mlir --inline --cse --canonicalize -o %t.folded.mlir
// RUN: %run %t.folded.mlir | FileCheck %s
// IR-COUNT-9: sparseditto.sddmm

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : compressed, i : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j : compressed, i mod 2 : dense) }>
#Twos = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), explicitVal = 2.0 : f32 }>
#ij = affine_map<(i, j, k) -> (i, j)>
#ik = affine_map<(i, j, k) -> (i, k)>
#kj = affine_map<(i, j, k) -> (k, j)>
#sampled = {indexing_maps = [#ij, #ik, #kj, #ij], iterator_types = ["parallel", "parallel", "reduction"]}
#inPlace = {indexing_maps = [#ik, #kj, #ij], iterator_types = ["parallel", "parallel", "reduction"]}
#same = affine_map<(i, j) -> (i, j)>
#each = {indexing_maps = [#same, #same, #same], iterator_types = ["parallel", "parallel"]}
!dense = tensor<2x3xf32>
!left = tensor<2x2xf32>

func.func private @print(%y: !dense) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %all = vector.transfer_read %y[%c0, %c0], %zero : !dense, vector<2x3xf32>
  vector.print %all : vector<2x3xf32>
  return
}

func.func @main() {
  // The product of the two is ((21, 43, 65), (43, 87, 131)).
  %a = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !left
  %b = arith.constant dense<[[1.0, 1.0, 1.0], [10.0, 21.0, 32.0]]> : !dense
  %s = arith.constant dense<[[1.0, 0.0, 2.0], [0.0, -1.0, 0.0]]> : !dense
  %ones = arith.constant dense<1.0> : !dense
  %zeros = arith.constant dense<0.0> : !dense
  %zero = arith.constant 0.0 : f32
  %csr = sparse_tensor.convert %s : !dense to tensor<2x3xf32, #CSR>
  %csc = sparse_tensor.convert %s : !dense to tensor<?x?xf32, #CSC>
  %bsr = sparse_tensor.convert %s : !dense to tensor<2x3xf32, #BSR>

  // CHECK: ( ( -20, 1, -129 ), ( 1, 88, 1 ) )
  %less = linalg.generic #sampled ins(%bsr, %a, %b : tensor<2x3xf32, #BSR>, !left, !dense) outs(%ones : !dense) {
  ^bb0(%e: f32, %l: f32, %r: f32, %o: f32):
    %p = arith.mulf %e, %l : f32
    %t = arith.mulf %p, %r : f32
    %n = arith.subf %o, %t : f32
    linalg.yield %n : f32
  } -> !dense
  call @print(%less) : (!dense) -> ()

  // CHECK: ( ( 21, 0, 130 ), ( 0, -87, 0 ) )
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %empty = tensor.empty(%c2, %c3) : tensor<?x?xf32, #CSC>
  %made = linalg.generic #sampled ins(%csc, %a, %b : tensor<?x?xf32, #CSC>, !left, !dense) outs(%empty : tensor<?x?xf32, #CSC>) {
  ^bb0(%e: f32, %l: f32, %r: f32, %o: f32):
    %p = arith.mulf %l, %r : f32
    %t = arith.mulf %e, %p : f32
    %n = arith.addf %o, %t : f32
    linalg.yield %n : f32
  } -> tensor<?x?xf32, #CSC>
  %madeDense = sparse_tensor.convert %made : tensor<?x?xf32, #CSC> to tensor<?x?xf32>
  %madeStatic = tensor.cast %madeDense : tensor<?x?xf32> to !dense
  call @print(%madeStatic) : (!dense) -> ()

  // A dense product that only a sparse matrix reads is never computed whole.
  // CHECK: ( ( 21, 0, 130 ), ( 0, -87, 0 ) )
  // CHECK: ( ( 21, 0, 130 ), ( 0, -87, 0 ) )
  %whole = linalg.matmul ins(%a, %b : !left, !dense) outs(%zeros : !dense) -> !dense
  %masked = linalg.mul ins(%whole, %csr : !dense, tensor<2x3xf32, #CSR>) outs(%ones : !dense) -> !dense
  call @print(%masked) : (!dense) -> ()
  %again = linalg.matmul ins(%a, %b : !left, !dense) outs(%zeros : !dense) -> !dense
  %none = tensor.empty() : tensor<2x3xf32, #CSR>
  %sparse = linalg.mul ins(%csr, %again : tensor<2x3xf32, #CSR>, !dense) outs(%none : tensor<2x3xf32, #CSR>) -> tensor<2x3xf32, #CSR>
  %sparseDense = sparse_tensor.convert %sparse : tensor<2x3xf32, #CSR> to !dense
  call @print(%sparseDense) : (!dense) -> ()

  // Duplicates add up.
  // CHECK: ( ( 0, 0, 195 ), ( 172, 0, 0 ) )
  %positions = arith.constant dense<[0, 3]> : tensor<2xindex>
  %places = arith.constant dense<[[0, 2], [0, 2], [1, 0]]> : tensor<3x2xindex>
  %values = arith.constant dense<[1.0, 2.0, 4.0]> : tensor<3xf32>
  %coo = sparse_tensor.assemble (%positions, %places), %values : (tensor<2xindex>, tensor<3x2xindex>), tensor<3xf32> to tensor<2x3xf32, #COO>
  %third = linalg.matmul ins(%a, %b : !left, !dense) outs(%zeros : !dense) -> !dense
  %summed = linalg.mul ins(%coo, %third : tensor<2x3xf32, #COO>, !dense) outs(%third : !dense) -> !dense
  call @print(%summed) : (!dense) -> ()

  // The first value is not in use, and the encoding fixes the others.
  // CHECK: ( ( 0, 86, 0 ), ( 0, 0, 262 ) )
  %offsets = arith.constant dense<[1, 2, 3]> : tensor<3xindex>
  %columns = arith.constant dense<[0, 1, 2]> : tensor<3xindex>
  %twos = sparse_tensor.assemble (%offsets, %columns), %values : (tensor<3xindex>, tensor<3xindex>), tensor<3xf32> to tensor<2x3xf32, #Twos>
  %fourth = linalg.matmul ins(%a, %b : !left, !dense) outs(%zeros : !dense) -> !dense
  %doubled = linalg.mul ins(%twos, %fourth : tensor<2x3xf32, #Twos>, !dense) outs(%zeros : !dense) -> !dense
  call @print(%doubled) : (!dense) -> ()

  // CHECK: ( ( 22, 0, 67 ), ( 0, 86, 0 ) )
  %own = sparse_tensor.convert %s : !dense to tensor<2x3xf32, #CSC>
  %c0 = arith.constant 0 : index
  %updated = linalg.generic #inPlace ins(%a, %b : !left, !dense) outs(%own : tensor<2x3xf32, #CSC>) {
  ^bb0(%l: f32, %r: f32, %e: f32):
    %term = sparse_tensor.unary %e : f32 to f32 present = {
    ^bb0(%unused: f32):
      %p = arith.mulf %l, %r : f32
      sparse_tensor.yield %p : f32
    } absent = {}
    %sum = sparse_tensor.reduce %e, %term, %zero : f32 {
    ^bb0(%p: f32, %q: f32):
      %n = arith.addf %p, %q : f32
      sparse_tensor.yield %n : f32
    }
    linalg.yield %sum : f32
  } -> tensor<2x3xf32, #CSC>
  %updatedDense = sparse_tensor.convert %updated : tensor<2x3xf32, #CSC> to !dense
  call @print(%updatedDense) : (!dense) -> ()
  // An equal tensor stays as it was, even if the two are merged.
  // CHECK: ( ( 1, 0, 2 ), ( 0, -1, 0 ) )
  %twin = sparse_tensor.convert %s : !dense to tensor<2x3xf32, #CSC>
  %twinDense = sparse_tensor.convert %twin : tensor<2x3xf32, #CSC> to !dense
  call @print(%twinDense) : (!dense) -> ()

  // Each head has a column, and the values are in the order of the levels.
  // CHECK: ( ( 1, 0 ), ( 9, 16 ), ( 5, 12 ) )
  %x = arith.constant dense<[[[1.0], [2.0]], [[3.0], [4.0]]]> : tensor<2x2x1xbf16>
  %y = arith.constant dense<[[[1.0], [0.0]], [[3.0], [4.0]], [[5.0], [6.0]]]> : tensor<3x2x1xbf16>
  %room = tensor.empty() : tensor<3x2xf32>
  %heads = sparseditto.sddmm %csc, %x, %y, %room : tensor<?x?xf32, #CSC>, tensor<2x2x1xbf16>, tensor<3x2x1xbf16>, tensor<3x2xf32>
  %read = vector.transfer_read %heads[%c0, %c0], %zero : tensor<3x2xf32>, vector<3x2xf32>
  vector.print %read : vector<3x2xf32>

  // CHECK: ( 2, 2, 2 )
  %host = memref.alloc() : memref<3x2xf32>
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%host : memref<3x2xf32>)
  %right = gpu.alloc() : memref<3x2xf32, 1>
  %out = gpu.alloc() : memref<3xf32, 1>
  gpu.memcpy %right, %host : memref<3x2xf32, 1>, memref<3x2xf32>
  %top = memref.reinterpret_cast %right to offset: [0], sizes: [2, 2], strides: [2, 1] : memref<3x2xf32, 1> to memref<2x2xf32, 1>
  sparseditto.sddmm %csr, %top, %right, %out : tensor<2x3xf32, #CSR>, memref<2x2xf32, 1>, memref<3x2xf32, 1>, memref<3xf32, 1>
  %back = memref.alloc() : memref<3xf32>
  gpu.memcpy %back, %out : memref<3xf32>, memref<3xf32, 1>
  %three = vector.transfer_read %back[%c0], %zero : memref<3xf32>, vector<3xf32>
  vector.print %three : vector<3xf32>
  return
}
