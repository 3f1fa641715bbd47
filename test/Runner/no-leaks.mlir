// A thousand calls leave no more memory in use than the calls before them did. Each
// chains two products of sparse matrices, and packs, multiplies and releases the result. It
// also runs a loop of fused products in f16 that stays on the device.
// RUN: %run %s | FileCheck %s
// CHECK: sum: 8000
// CHECK: leaked under 16 bytes a call: 1

!a = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!narrow = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), crdWidth = 8 }>>
!half = tensor<2x2xf16, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = tensor<2xf32>
!h = tensor<2xf16>
!mallinfo = !llvm.struct<(i64, i64, i64, i64, i64, i64, i64, i64, i64, i64)>

llvm.func @mallinfo2(!llvm.ptr {llvm.sret = !mallinfo})

func.func private @bytesInUse() -> i64 {
  %one = arith.constant 1 : i64
  %slot = llvm.alloca %one x !mallinfo : (i64) -> !llvm.ptr
  llvm.call @mallinfo2(%slot) : (!llvm.ptr {llvm.sret = !mallinfo}) -> ()
  %info = llvm.load %slot : !llvm.ptr -> !mallinfo
  %mapped = llvm.extractvalue %info[4] : !mallinfo
  %allocated = llvm.extractvalue %info[7] : !mallinfo
  %bytes = arith.addi %mapped, %allocated : i64
  return %bytes : i64
}

func.func private @add(%a: !a, %identity: !half, %y: !v, %scratch: !h, %x0: !v) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f16
  %halves = arith.constant dense<0.5> : !h
  %zeros = linalg.fill ins(%zero : f16) outs(%scratch : !h) -> !h
  %ones = scf.for %i = %c0 to %c2 step %c1 iter_args(%h = %zeros) -> !h {
    %more = sparseditto.fused %identity, %h, %h bias(%halves : !h) {relu, row_bias} : !half, !h, !h
    scf.yield %more : !h
  }
  %x = sparseditto.spmv %identity, %ones, %x0 : !half, !h, !v
  %empty = tensor.empty() : !narrow
  %same = sparseditto.spgemm %identity, %a : !half, !a -> !a
  %square = linalg.matmul ins(%a, %same : !a, !a) outs(%empty : !narrow) -> !narrow
  bufferization.dealloc_tensor %same : !a
  %r = linalg.matvec ins(%square, %x : !narrow, !v) outs(%y : !v) -> !v
  bufferization.dealloc_tensor %square : !narrow
  return %r : !v
}

func.func private @repeat(%a: !a, %y: !v, %count: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %dense = arith.constant dense<[[1.0, 0.0], [0.0, 1.0]]> : tensor<2x2xf16>
  %identity = sparse_tensor.convert %dense : tensor<2x2xf16> to !half
  %scratch = tensor.empty() : !h
  %x = tensor.empty() : !v
  %r = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %y) -> !v {
    %more = func.call @add(%a, %identity, %sum, %scratch, %x) : (!a, !half, !v, !h, !v) -> !v
    scf.yield %more : !v
  }
  return %r : !v
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1000 = arith.constant 1000 : index
  %dense = arith.constant dense<[[2.0, 0.0], [1.0, 1.0]]> : tensor<2x2xf32>
  %a = sparse_tensor.convert %dense : tensor<2x2xf32> to !a
  %zeros = arith.constant dense<0.0> : !v
  // The emulator holds back the numbers of some thousand released buffers.
  %warm = call @repeat(%a, %zeros, %c1000) : (!a, !v, index) -> !v
  %before = call @bytesInUse() : () -> i64
  %y = call @repeat(%a, %warm, %c1000) : (!a, !v, index) -> !v
  %after = call @bytesInUse() : () -> i64

  %sum = tensor.extract %y[%c0] : !v
  vector.print str "sum: "
  vector.print %sum : f32
  %growth = arith.subi %after, %before : i64
  %limit = arith.constant 16000 : i64
  %small = arith.cmpi slt, %growth, %limit : i64
  vector.print str "leaked under 16 bytes a call: "
  vector.print %small : i1
  return
}
