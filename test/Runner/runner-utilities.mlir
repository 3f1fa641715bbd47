// A program in the style of upstream's sparse integration tests. It frees the
// result and not the init, so the two must be one buffer.
// RUN: env TENSOR0=%inputs/8x6.mtx SPARSEDITTO_TRACE=1 %run %s 2> %t | FileCheck %s
// RUN: grep '^sparseditto: multiply' %t | count 1

!a = tensor<?x?xf64, #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>>
!dense = tensor<?x?xf64>

llvm.func @mgpuCreateSparseEnv()
llvm.func @mgpuDestroySparseEnv()
func.func private @getTensorFilename(index) -> !llvm.ptr
func.func private @printMemrefF64(tensor<*xf64>)

func.func @kernel(%a: !a, %b: !dense, %c: !dense) -> !dense {
  %r = linalg.matmul ins(%a, %b : !a, !dense) outs(%c : !dense) -> !dense
  return %r : !dense
}

func.func @main() {
  llvm.call @mgpuCreateSparseEnv() : () -> ()
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f64
  %name = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
  %a = sparse_tensor.new %name : !llvm.ptr to !a
  %b = tensor.generate %c6, %c2 {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f64
  } : !dense
  %c = tensor.generate %c8, %c2 {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f64
  } : !dense
  %r = call @kernel(%a, %b, %c) : (!a, !dense, !dense) -> !dense

  // CHECK: nse = 7
  sparse_tensor.print %a : !a
  // CHECK: sizes = [8, 2]
  // CHECK-NEXT: [4, 4],
  // CHECK-NEXT: [4, 4],
  // CHECK-NEXT: [1, 1],
  // CHECK-NEXT: [16, 16],
  %unranked = tensor.cast %r : !dense to tensor<*xf64>
  call @printMemrefF64(%unranked) : (tensor<*xf64>) -> ()

  bufferization.dealloc_tensor %a : !a
  bufferization.dealloc_tensor %b : !dense
  bufferization.dealloc_tensor %r : !dense
  llvm.call @mgpuDestroySparseEnv() : () -> ()
  return
}
