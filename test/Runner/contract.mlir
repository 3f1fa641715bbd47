// RUN: sd-opt %s --sparseditto-recognize | sd-opt --emit-bytecode | sd-opt -o %t.mlir
// RUN: FileCheck %s --check-prefix=IR --implicit-check-not=linalg.generic --implicit-check-not=linalg.matvec < %t.mlir
// RUN: %run %t.mlir | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#AoS = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#NM = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4]), crdWidth = 8 }>
#Twos = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), explicitVal = 2.0 : f32 }>
#ik = affine_map<(i, k) -> (i, k)>
#k = affine_map<(i, k) -> (k)>
#i = affine_map<(i, k) -> (i)>
#matvec = {indexing_maps = [#ik, #k, #i], iterator_types = ["parallel", "reduction"]}
#rows = {indexing_maps = [#ik, #i], iterator_types = ["parallel", "reduction"]}
!dense = tensor<3x3xf32>
!a = tensor<3x3xf32, #CSR>
!v = tensor<3xf32>
!whole = tensor<3xi32>

func.func private @print(%y: !v) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %all = vector.transfer_read %y[%c0], %zero : !v, vector<3xf32>
  vector.print %all : vector<3xf32>
  return
}

func.func private @printWhole(%y: !whole) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %all = vector.transfer_read %y[%c0], %zero : !whole, vector<3xi32>
  vector.print %all : vector<3xi32>
  return
}

func.func @main() {
  %dense = arith.constant dense<[[-1.0, -2.0, -3.0], [0.0, -4.0, 0.0], [0.0, 0.0, 0.0]]> : !dense
  %a = sparse_tensor.convert %dense : !dense to !a
  %x = arith.constant dense<[10.0, 20.0, 30.0]> : !v
  %low = arith.constant 0xFF800000 : f32
  %lowest = arith.constant dense<0xFF800000> : !v
  %zeros = arith.constant dense<0.0> : !v

  // A plain maximum counts the zeros, of which a full row has none.
  // IR: sparseditto.contract {{.*}} {absent = 0.000000e+00 : f32, overwrite}
  // CHECK: ( -1, 0, 0 )
  %most = linalg.generic #rows ins(%a : !a) outs(%lowest : !v) {
  ^bb0(%e: f32, %s: f32):
    %n = arith.maximumf %e, %s : f32
    linalg.yield %n : f32
  } -> !v
  call @print(%most) : (!v) -> ()

  // This reduction does not, and an undefined init starts at its identity.
  // CHECK: ( -1, -4, -inf )
  %undefined = tensor.empty() : !v
  %stored = linalg.generic #rows ins(%a : !a) outs(%undefined : !v) {
  ^bb0(%e: f32, %s: f32):
    %n = sparse_tensor.reduce %s, %e, %low : f32 {
    ^bb0(%p: f32, %q: f32):
      %m = arith.maximumf %p, %q : f32
      sparse_tensor.yield %m : f32
    }
    linalg.yield %n : f32
  } -> !v
  call @print(%stored) : (!v) -> ()

  // An absent region gives the term of the other places.
  // CHECK: ( -1, 7, 7 )
  %sevens = linalg.generic #rows ins(%a : !a) outs(%lowest : !v) {
  ^bb0(%e: f32, %s: f32):
    %t = sparse_tensor.unary %e : f32 to f32 present = {
    ^bb0(%p: f32):
      sparse_tensor.yield %p : f32
    } absent = {
      %seven = arith.constant 7.0 : f32
      sparse_tensor.yield %seven : f32
    }
    %n = arith.maximumf %s, %t : f32
    linalg.yield %n : f32
  } -> !v
  call @print(%sevens) : (!v) -> ()

  // This choice keeps a NaN in the init, and takes no NaN term.
  // CHECK: ( nan, 0, 5 )
  %start = arith.constant dense<[0x7FC00000, -100.0, 5.0]> : !v
  %odd = arith.constant dense<[1.0, 0x7FC00000, 1.0]> : !v
  %chosen = linalg.generic #matvec ins(%a, %odd : !a, !v) outs(%start : !v) {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %t = arith.mulf %e, %o : f32
    %keeps = arith.cmpf uge, %s, %t : f32
    %n = arith.select %keeps, %s, %t : f32
    linalg.yield %n : f32
  } -> !v
  call @print(%chosen) : (!v) -> ()

  // The whole update may lie in the present region, and ignore the entry's type.
  // CHECK: ( 3, 1, 0 )
  %none = arith.constant dense<0> : !whole
  %one = arith.constant 1 : i32
  %degrees = linalg.generic #rows ins(%a : !a) outs(%none : !whole) {
  ^bb0(%e: f32, %s: i32):
    %n = sparse_tensor.unary %e : f32 to i32 present = {
    ^bb0(%p: f32):
      %more = arith.addi %s, %one : i32
      sparse_tensor.yield %more : i32
    } absent = {}
    linalg.yield %n : i32
  } -> !whole
  call @printWhole(%degrees) : (!whole) -> ()

  // A matrix of bits gives a plain sum.
  // CHECK: ( 40, 20, 0 )
  %bits = arith.constant dense<[[true, false, true], [false, true, false], [false, false, false]]> : tensor<3x3xi1>
  %pattern = sparse_tensor.convert %bits : tensor<3x3xi1> to tensor<3x3xi1, #CSR>
  %sums = linalg.generic #matvec ins(%pattern, %x : tensor<3x3xi1, #CSR>, !v) outs(%zeros : !v) {
  ^bb0(%e: i1, %o: f32, %s: f32):
    %real = arith.uitofp %e : i1 to f32
    %n = math.fma %real, %o, %s : f32
    linalg.yield %n : f32
  } -> !v
  call @print(%sums) : (!v) -> ()

  // Duplicates are terms of their own, unless the zeros count.
  // CHECK: ( 5, -inf, -inf )
  // CHECK: ( 9, 0, 0 )
  %ends = arith.constant dense<[0, 2]> : tensor<2xindex>
  %places = arith.constant dense<0> : tensor<2x2xindex>
  %values = arith.constant dense<[4.0, 5.0]> : tensor<2xf32>
  %twice = sparse_tensor.assemble (%ends, %places), %values
      : (tensor<2xindex>, tensor<2x2xindex>), tensor<2xf32> to tensor<3x3xf32, #AoS>
  %apart = sparseditto.contract [#ik, #k, #i] %twice, %x, %zeros {overwrite} : tensor<3x3xf32, #AoS>, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %n = arith.maximumf %s, %e : f32
    sparseditto.yield %n : f32
  }
  call @print(%apart) : (!v) -> ()
  %merged = sparseditto.contract [#ik, #k, #i] %twice, %x, %lowest {absent = 0.0 : f32} : tensor<3x3xf32, #AoS>, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %n = arith.maximumf %s, %e : f32
    sparseditto.yield %n : f32
  }
  call @print(%merged) : (!v) -> ()

  // An explicit value stands for all that is stored.
  // CHECK: ( 120, 40, 0 )
  %twos = sparse_tensor.convert %dense : !dense to tensor<3x3xf32, #Twos>
  %doubled = linalg.matvec ins(%twos, %x : tensor<3x3xf32, #Twos>, !v) outs(%zeros : !v) -> !v
  call @print(%doubled) : (!v) -> ()

  // CHECK: ( 21, 4300, 6050 )
  %halfFull = arith.constant dense<[[1.0, 2.0, 0.0, 0.0], [0.0, 0.0, 3.0, 4.0], [0.0, 5.0, 0.0, 6.0]]> : tensor<3x4xf32>
  %pairs = sparse_tensor.convert %halfFull : tensor<3x4xf32> to tensor<3x4xf32, #NM>
  %digits = arith.constant dense<[1.0, 10.0, 100.0, 1000.0]> : tensor<4xf32>
  %read = linalg.matvec ins(%pairs, %digits : tensor<3x4xf32, #NM>, tensor<4xf32>) outs(%zeros : !v) -> !v
  call @print(%read) : (!v) -> ()
  return
}
