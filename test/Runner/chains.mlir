// Tensors that only feed products never come back to the host.
// RUN: env SPARSEDITTO_TRACE=1 %run %s 2> %t | FileCheck %s
// RUN: grep -E '^sparseditto: (upload|download|host)' %t | FileCheck %s --check-prefix=COPIES

!a = tensor<3x3xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = tensor<?xf32>

func.func private @print(%v: !v) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %v[%c0], %padding : !v, vector<3xf32>
  vector.print %all : vector<3xf32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %zero = arith.constant 0.0 : f32
  %rotation = arith.constant dense<[[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]> : tensor<3x3xf32>
  %a = sparse_tensor.convert %rotation : tensor<3x3xf32> to !a
  %static = arith.constant dense<[1.0, 10.0, 100.0]> : tensor<3xf32>
  %x = tensor.cast %static : tensor<3xf32> to !v

  // The second product takes the first's result as both its operand and its init.
  // CHECK: ( 110, 101, 11 )
  // COPIES: upload 3 x 1
  // COPIES-NEXT: download 3 x 1
  %zeros = linalg.fill ins(%zero : f32) outs(%x : !v) -> !v
  %once = linalg.matvec ins(%a, %x : !a, !v) outs(%zeros : !v) -> !v
  %twice = linalg.matvec ins(%a, %once : !a, !v) outs(%once : !v) -> !v
  call @print(%twice) : (!v) -> ()

  // Two hundred rotations start from the copy that is still on the device.
  // CHECK-NEXT: ( 11, 110, 101 )
  // COPIES-NEXT: download 3 x 1
  %r = scf.for %i = %c0 to %c200 step %c1 iter_args(%old = %twice) -> !v {
    %n = tensor.dim %old, %c0 : !v
    %empty = tensor.empty(%n) : !v
    %init = linalg.fill ins(%zero : f32) outs(%empty : !v) -> !v
    %new = linalg.matvec ins(%a, %old : !a, !v) outs(%init : !v) -> !v
    %next = bufferization.materialize_in_destination %new in %old : (!v, !v) -> !v
    scf.yield %next : !v
  }
  call @print(%r) : (!v) -> ()
  // COPIES-NEXT: host operands took 3 copies of 36 bytes in all; the emulator times nothing
  return
}
