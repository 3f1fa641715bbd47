// Lowered IR is right after upstream's passes. Freed memory is overwritten, so
// that a late use shows.
// RUN: sd-opt %s --sparseditto-recognize --sparseditto-lower -o %t.frees
// RUN: grep -v '\.dealloc' %s | sd-opt --sparseditto-recognize --sparseditto-lower -o %t.keeps
// RUN: after() { mlir-opt %t.$1 $2 --sparsification-and-bufferization --sparse-storage-specifier-to-llvm $3 -o %t.mlir \
// RUN:   && env GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165 %run %t.mlir | FileCheck %s; }
// DEFINE: %{tidy} = --inline --canonicalize --cse --loop-invariant-code-motion --control-flow-sink --sccp --symbol-dce
// DEFINE: %{places} = --buffer-hoisting --buffer-loop-hoisting --promote-buffers-to-stack

// RUN: after frees '' '--expand-realloc --optimize-allocation-liveness'
// RUN: after frees '%{tidy}' '--expand-realloc %{tidy} --optimize-allocation-liveness'
// RUN: after frees '' '--remove-dead-values --expand-realloc --optimize-allocation-liveness'
// RUN: after frees '' '%{places} --sroa --mem2reg'
// RUN: after frees '' --drop-equivalent-buffer-results
// RUN: after keeps '' --buffer-deallocation-pipeline
// RUN: after keeps '%{tidy}' '%{tidy} %{places} --buffer-deallocation-pipeline --convert-bufferization-to-memref --optimize-allocation-liveness'

!a = tensor<4x4xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!p = !sparseditto.packed<4x4xf32>
!v = tensor<4xf32>
!host = memref<4xf32>
!device = memref<4xf32, 1>
#same = affine_map<(i, j) -> (i, j)>

func.func private @show(%y: !v) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %y[%c0], %padding : !v, vector<4xf32>
  vector.print %all : vector<4xf32>
  return
}

func.func private @showMemory(%y: !host) {
  %c0 = arith.constant 0 : index
  %all = vector.load %y[%c0] : !host, vector<4xf32>
  vector.print %all : vector<4xf32>
  return
}

func.func private @multiply(%a: !a, %x: !v) -> !v {
  %zeros = arith.constant dense<0.> : !v
  %y = linalg.matvec ins(%a, %x : !a, !v) outs(%zeros : !v) -> !v
  return %y : !v
}

func.func private @step(%p: !p, %x: !device, %y: !device) {
  %one = arith.constant 1.0 : f32
  sparseditto.spmv %p, %x, %y beta %one : !p, !device, !device
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %x = arith.constant dense<[1., 2., 3., 4.]> : !v
  %zeros = arith.constant dense<0.> : !v
  %dense = arith.constant dense<[[1., 0., 2., 0.], [0., 1., 0., 0.], [0., -3., 0., 4.], [5., 0., 0., 0.]]> : tensor<4x4xf32>
  %a = sparse_tensor.convert %dense : tensor<4x4xf32> to !a

  // CHECK: ( 7, 2, 10, 5 )
  %y = call @multiply(%a, %x) : (!a, !v) -> !v
  call @show(%y) : (!v) -> ()

  // Copies in both directions within a loop.
  // CHECK-COUNT-3: ( 7, 2, 10, 5 )
  scf.for %i = %c0 to %c3 step %c1 {
    %again = linalg.matvec ins(%a, %x : !a, !v) outs(%zeros : !v) -> !v
    func.call @show(%again) : (!v) -> ()
  }

  // Products of two sparse matrices.
  // CHECK-NEXT: ( 55, 2, 134, 135 )
  %square = sparseditto.spgemm %a, %a : !a, !a -> !a
  %power = sparseditto.spgemm %square, %a : !a, !a -> !a
  %z = linalg.matvec ins(%power, %x : !a, !v) outs(%zeros : !v) -> !v
  call @show(%z) : (!v) -> ()

  // Host memrefs, and new values.
  // CHECK-NEXT: ( 2, 1, 2, 1 )
  %p = sparseditto.pack %a : !a -> !p
  %values = memref.alloc() : memref<6xf32>
  %in = memref.alloc() : !host
  %out = memref.alloc() : !host
  linalg.fill ins(%one : f32) outs(%values : memref<6xf32>)
  linalg.fill ins(%one : f32) outs(%in : !host)
  sparseditto.set_values %p, %values : !p, memref<6xf32>
  sparseditto.spmv %p, %in, %out : !p, !host, !host
  call @showMemory(%out) : (!host) -> ()
  memref.dealloc %values : memref<6xf32>
  memref.dealloc %in : !host

  // Work that is held back until the wait after its loop.
  // CHECK-NEXT: ( 14, 4, 8, 7 )
  %u = gpu.alloc() {bufferization.manual_deallocation} : !device
  %w = gpu.alloc() {bufferization.manual_deallocation} : !device
  gpu.memcpy %u, %out : !device, !host
  gpu.memcpy %w, %out : !device, !host
  scf.for %i = %c0 to %c3 step %c1 {
    func.call @step(%p, %u, %w) : (!p, !device, !device) -> ()
  }
  gpu.memcpy %out, %w : !host, !device
  call @showMemory(%out) : (!host) -> ()
  gpu.dealloc %u : !device
  gpu.dealloc %w : !device
  memref.dealloc %out : !host
  sparseditto.release %p : !p

  // A matrix is packed again after an op that would like to overwrite it.
  // CHECK-NEXT: ( -7, -2, -10, -5 )
  // CHECK-NEXT: ( 21, -7, 2, 12 )
  %negated = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]} outs(%a : !a) {
  ^bb0(%value: f32):
    %minus = arith.negf %value : f32
    linalg.yield %minus : f32
  } -> !a
  %n = linalg.matvec ins(%negated, %x : !a, !v) outs(%zeros : !v) -> !v
  call @show(%n) : (!v) -> ()
  %t = linalg.vecmat ins(%x, %a : !v, !a) outs(%zeros : !v) -> !v
  call @show(%t) : (!v) -> ()
  bufferization.dealloc_tensor %a : !a
  bufferization.dealloc_tensor %power : !a
  return
}
