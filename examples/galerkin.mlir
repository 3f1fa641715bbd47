// Multigrid's coarse operator, P^T A P, as two products of sparse matrices. The
// exit status is 1 if an element is wrong.
//
//   sd-run examples/galerkin.mlir
//
// A is the second difference on 15 points, and P interpolates linearly from 7.
// P^T A P is then half the second difference on 7 points. Both are constants, so
// each product is tuned on the very pattern that it will meet.

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!fine = tensor<15x15xf64, #CSR>
!tall = tensor<15x7xf64, #CSR>
!coarse = tensor<7x7xf64, #CSR>

func.func @galerkin(%a: !fine, %p: !tall) -> !coarse {
  %tall = tensor.empty() : !tall
  %ap = linalg.matmul ins(%a, %p : !fine, !tall) outs(%tall : !tall) -> !tall
  %coarse = tensor.empty() : !coarse
  %c = linalg.matmul
      indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>]
      ins(%p, %ap : !tall, !tall) outs(%coarse : !coarse) -> !coarse
  bufferization.dealloc_tensor %ap : !tall
  return %c : !coarse
}

func.func @main() -> i32 {
  %denseA = arith.constant dense<[
    [ 2., -1.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.],
    [-1.,  2., -1.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.],
    [ 0., -1.,  2., -1.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.],
    [ 0.,  0., -1.,  2., -1.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.],
    [ 0.,  0.,  0., -1.,  2., -1.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.],
    [ 0.,  0.,  0.,  0., -1.,  2., -1.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.],
    [ 0.,  0.,  0.,  0.,  0., -1.,  2., -1.,  0.,  0.,  0.,  0.,  0.,  0.,  0.],
    [ 0.,  0.,  0.,  0.,  0.,  0., -1.,  2., -1.,  0.,  0.,  0.,  0.,  0.,  0.],
    [ 0.,  0.,  0.,  0.,  0.,  0.,  0., -1.,  2., -1.,  0.,  0.,  0.,  0.,  0.],
    [ 0.,  0.,  0.,  0.,  0.,  0.,  0.,  0., -1.,  2., -1.,  0.,  0.,  0.,  0.],
    [ 0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0., -1.,  2., -1.,  0.,  0.,  0.],
    [ 0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0., -1.,  2., -1.,  0.,  0.],
    [ 0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0., -1.,  2., -1.,  0.],
    [ 0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0., -1.,  2., -1.],
    [ 0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0.,  0., -1.,  2.]
  ]> : tensor<15x15xf64>
  %denseP = arith.constant dense<[
    [0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.5, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.5, 0.5, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.5, 0.5, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.5, 0.5, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.5, 0.5, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.5, 0.5],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0],
    [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5]
  ]> : tensor<15x7xf64>
  %a = sparse_tensor.convert %denseA : tensor<15x15xf64> to !fine
  %p = sparse_tensor.convert %denseP : tensor<15x7xf64> to !tall
  %c = call @galerkin(%a, %p) : (!fine, !tall) -> !coarse

  // Every term is a multiple of 1/4, so the sums are exact in any order.
  %byDistance = arith.constant dense<[1.0, -0.5, 0.0, 0.0, 0.0, 0.0, 0.0]> : tensor<7xf64>
  %dense = sparse_tensor.convert %c : !coarse to tensor<7x7xf64>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %none = arith.constant 0 : i32
  %wrong = scf.for %i = %c0 to %c7 step %c1 iter_args(%before = %none) -> i32 {
    %withRow = scf.for %j = %c0 to %c7 step %c1 iter_args(%count = %before) -> i32 {
      %distance = affine.max affine_map<(i, j) -> (i - j, j - i)>(%i, %j)
      %expected = tensor.extract %byDistance[%distance] : tensor<7xf64>
      %found = tensor.extract %dense[%i, %j] : tensor<7x7xf64>
      %differs = arith.cmpf une, %found, %expected : f64
      %one = arith.extui %differs : i1 to i32
      %more = arith.addi %count, %one : i32
      scf.yield %more : i32
    }
    scf.yield %withRow : i32
  }

  %entries = sparse_tensor.number_of_entries %c : !coarse
  vector.print str "entries: "
  vector.print %entries : index
  vector.print str "wrong elements: "
  vector.print %wrong : i32
  bufferization.dealloc_tensor %a : !fine
  bufferization.dealloc_tensor %p : !tall
  bufferization.dealloc_tensor %c : !coarse
  return %wrong : i32
}
