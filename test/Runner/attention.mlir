// RUN: sd-opt %s | sd-opt --emit-bytecode | sd-opt --sparseditto-tune -o %t.mlir
// RUN: FileCheck %s --check-prefix=IR < %t.mlir
// RUN: env SPARSEDITTO_TRACE=1 %run %t.mlir 2>%t.log | FileCheck %s
// RUN: FileCheck %s --check-prefix=TRACE --implicit-check-not=bind --implicit-check-not="generic kernel" < %t.log
// RUN: not %run %s --entry mismatch 2>&1 | FileCheck %s --check-prefix=BAD
// IR-COUNT-2: sparseditto.attention {{.*}}config = {{.*}}layout = heads

#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
!a = tensor<3x2xf32, #CSC>
!q = tensor<3x2x1xf32>
!k = tensor<2x2x1xf32>
!any = tensor<?x?x?xf32>

func.func private @print(%y: !q) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %flat = tensor.collapse_shape %y [[0, 1, 2]] : !q into tensor<6xf32>
  %all = vector.transfer_read %flat[%c0], %zero : tensor<6xf32>, vector<6xf32>
  vector.print %all : vector<6xf32>
  return
}

func.func private @dots(%a: !a, %q: !any, %k: !any, %v: !any, %bias: tensor<?xf32>) -> !q {
  %y = tensor.empty() : !q
  %r = sparseditto.attention %a, %q, %k, %v, %y bias(%bias : tensor<?xf32>) : !a, !any, !any, !any, !q
  return %r : !q
}

func.func @main() {
  %dense = arith.constant dense<[[1.0, 1.0], [0.0, 0.0], [1.0, 1.0]]> : tensor<3x2xf32>
  %a = sparse_tensor.convert %dense : tensor<3x2xf32> to !a
  %q = arith.constant dense<[[[0.0], [500.0]], [[0.0], [0.0]], [[0.0], [0.0]]]> : !q
  %k = arith.constant dense<[[[0.0], [0.0]], [[1.0], [1.0]]]> : !k
  %v = arith.constant dense<[[[2.0], [20.0]], [[4.0], [40.0]]]> : !k
  %queries = tensor.cast %q : !q to !any
  %keys = tensor.cast %k : !k to !any
  %values = tensor.cast %v : !k to !any

  // The second stored value is that of (2, 0).
  // CHECK-COUNT-2: ( 3, 40, 0, 0, 4, 40 )
  // TRACE: bind a pattern: 3 x 2, 4 entries
  // TRACE-COUNT-2: attention: 4 entries
  %mask = arith.constant dense<[0.0, 0xFF800000, 0.0, 0.0]> : tensor<4xf32>
  %bias = tensor.cast %mask : tensor<4xf32> to tensor<?xf32>
  %first = call @dots(%a, %queries, %keys, %values, %bias) : (!a, !any, !any, !any, tensor<?xf32>) -> !q
  call @print(%first) : (!q) -> ()
  %second = call @dots(%a, %queries, %keys, %values, %bias) : (!a, !any, !any, !any, tensor<?xf32>) -> !q
  call @print(%second) : (!q) -> ()

  // The first head takes the nearest key, and the second the farthest.
  // CHECK: ( 2, 20, 0, 0, 2, 40 )
  // TRACE: bind a pattern
  %w = arith.constant dense<[[-1.0], [1.0]]> : tensor<2x1xf32>
  %chosen = sparseditto.attention %a, %q, %k, %v, %q weights(%w : tensor<2x1xf32>) {scale = 200.0 : f32} : !a, !q, !k, !k, !q {
  ^bb0(%query: f32, %key: f32, %weight: f32):
    %difference = arith.subf %query, %key : f32
    %distance = math.absf %difference : f32
    %term = arith.mulf %weight, %distance : f32
    sparseditto.yield %term : f32
  }
  call @print(%chosen) : (!q) -> ()
  return
}

// BAD: shape mismatch: dimension 0 of the keys is 3; expected 2
func.func @mismatch() {
  %a = tensor.empty() : !a
  %q = arith.constant dense<1.0> : !q
  %any = tensor.cast %q : !q to !any
  %none = tensor.empty() : tensor<0xf32>
  %bias = tensor.cast %none : tensor<0xf32> to tensor<?xf32>
  %r = call @dots(%a, %any, %any, %any, %bias) : (!a, !any, !any, !any, tensor<?xf32>) -> !q
  call @print(%r) : (!q) -> ()
  return
}
