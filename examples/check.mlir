// Tunes an SpMV and an SpMM for any matrix file, and checks both against a plain
// loop. The exit status is 1 if an element is wrong.
//
//   TENSOR0=examples/torus.mtx sd-run examples/check.mlir

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
!matrix = tensor<?x?xf32, #CSR>

func.func private @getTensorFilename(index) -> !llvm.ptr

// The dense operand: signed, and different in neighbouring rows and columns.
func.func private @operand(%i: index, %j: index) -> f32 {
  %mixed = affine.apply affine_map<(i, j) -> ((i * 37 + j * 101) mod 257 - 128)>(%i, %j)
  %integer = arith.index_cast %mixed : index to i32
  %real = arith.sitofp %integer : i32 to f32
  %scale = arith.constant 0.0078125 : f32
  %value = arith.mulf %real, %scale : f32
  return %value : f32
}

// 1 if `found` is further from element (i, j) of the product than 1e-5 times the
// sum of its terms' magnitudes, and otherwise 0.
func.func private @isWrong(%a: !matrix, %i: index, %j: index, %found: f32) -> i32 {
  %starts = sparse_tensor.positions %a {level = 1 : index} : !matrix to memref<?xindex>
  %columns = sparse_tensor.coordinates %a {level = 1 : index} : !matrix to memref<?xindex>
  %values = sparse_tensor.values %a : !matrix to memref<?xf32>
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %next = arith.addi %i, %c1 : index
  %begin = memref.load %starts[%i] : memref<?xindex>
  %end = memref.load %starts[%next] : memref<?xindex>
  %sum, %magnitude = scf.for %p = %begin to %end step %c1
      iter_args(%s = %zero, %m = %zero) -> (f64, f64) {
    %k = memref.load %columns[%p] : memref<?xindex>
    %left = memref.load %values[%p] : memref<?xf32>
    %right = func.call @operand(%k, %j) : (index, index) -> f32
    %wideLeft = arith.extf %left : f32 to f64
    %wideRight = arith.extf %right : f32 to f64
    %term = arith.mulf %wideLeft, %wideRight : f64
    %size = math.absf %term : f64
    %newS = arith.addf %s, %term : f64
    %newM = arith.addf %m, %size : f64
    scf.yield %newS, %newM : f64, f64
  }
  %wide = arith.extf %found : f32 to f64
  %difference = arith.subf %wide, %sum : f64
  %error = math.absf %difference : f64
  %tolerance = arith.constant 1.0e-5 : f64
  // Below the smallest normal f32 no relative bound can hold.
  %tiny = arith.constant 1.2e-38 : f64
  %bound = math.fma %tolerance, %magnitude, %tiny : f64
  %wrong = arith.cmpf ugt, %error, %bound : f64
  %count = arith.extui %wrong : i1 to i32
  return %count : i32
}

func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i32
  %file = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
  %a = sparse_tensor.new %file : !llvm.ptr to !matrix
  %rows = tensor.dim %a, %c0 : !matrix
  %cols = tensor.dim %a, %c1 : !matrix

  %x = tensor.generate %cols {
  ^bb0(%i: index):
    %value = func.call @operand(%i, %c0) : (index, index) -> f32
    tensor.yield %value : f32
  } : tensor<?xf32>
  %yEmpty = tensor.empty(%rows) : tensor<?xf32>
  %yZero = linalg.fill ins(%zero : f32) outs(%yEmpty : tensor<?xf32>) -> tensor<?xf32>
  %y = linalg.matvec ins(%a, %x : !matrix, tensor<?xf32>)
                     outs(%yZero : tensor<?xf32>) -> tensor<?xf32>

  %b = tensor.generate %cols {
  ^bb0(%i: index, %j: index):
    %value = func.call @operand(%i, %j) : (index, index) -> f32
    tensor.yield %value : f32
  } : tensor<?x32xf32>
  %cEmpty = tensor.empty(%rows) : tensor<?x32xf32>
  %cZero = linalg.fill ins(%zero : f32) outs(%cEmpty : tensor<?x32xf32>) -> tensor<?x32xf32>
  %c = linalg.matmul ins(%a, %b : !matrix, tensor<?x32xf32>)
                     outs(%cZero : tensor<?x32xf32>) -> tensor<?x32xf32>

  %wrong = scf.for %i = %c0 to %rows step %c1 iter_args(%before = %none) -> i32 {
    %yi = tensor.extract %y[%i] : tensor<?xf32>
    %inY = func.call @isWrong(%a, %i, %c0, %yi) : (!matrix, index, index, f32) -> i32
    %withY = arith.addi %before, %inY : i32
    %withC = scf.for %j = %c0 to %c32 step %c1 iter_args(%count = %withY) -> i32 {
      %cij = tensor.extract %c[%i, %j] : tensor<?x32xf32>
      %inC = func.call @isWrong(%a, %i, %j, %cij) : (!matrix, index, index, f32) -> i32
      %more = arith.addi %count, %inC : i32
      scf.yield %more : i32
    }
    scf.yield %withC : i32
  }

  %entries = sparse_tensor.number_of_entries %a : !matrix
  vector.print str "rows: "
  vector.print %rows : index
  vector.print str "entries: "
  vector.print %entries : index
  vector.print str "wrong elements: "
  vector.print %wrong : i32
  return %wrong : i32
}
