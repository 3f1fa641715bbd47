// What a program that was compiled ahead of time asks of the CUDA driver. Each of
// the driver's functions that the stand-in lacks does nothing, so the ops are
// deterministic: the ladder would wait for a kernel to check the indices.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: grep -oh '"cu[A-Za-z0-9_]*"' %root/include/sparseditto/Runtime/CudaDriver.h | tr -d '"' \
// RUN:   | sed 's/.*/__attribute__((weak)) int &(void) { return 0; }/' > rest.c
// RUN: clang -shared -fPIC %inputs/counting_driver.c rest.c -o libcuda.so.1
// RUN: sd-opt %s --sparseditto-lower=chip=sm_90 | mlir-opt --lower-affine --sparsifier=enable-runtime-library=false \
// RUN:   | mlir-translate --mlir-to-llvmir | llc -filetype=obj -relocation-model=pic -o program.o
// RUN: clang %inputs/call_program.c program.o libcuda.so.1 -L %build/lib -lsparseditto -Wl,-rpath,%build/lib -o program
// RUN: for run in "calls 1" "calls 20" "steps 1" "steps 500" "threads 100"; do \
// RUN:   env LD_LIBRARY_PATH=. ./program $run; done | FileCheck %s

// A function that packs on each call loads its kernels once.
// CHECK: loads [[#LOADS:]],
// CHECK-NEXT: loads [[#LOADS]],{{.*}}
// More products on the device take no more waits or allocations, and after the
// first ten they come from graphs. The first packing has replayed one too.
// CHECK-NEXT: launches [[#LAUNCHES:]], replays 1, waits [[#WAITS:]], allocations [[#ALLOCATIONS:]]
// CHECK-NEXT: launches [[#LAUNCHES+8]], replays 36, waits [[#WAITS]], allocations [[#ALLOCATIONS]]
// A handle works on a thread with another context, which stays that thread's. Its
// products on device memrefs wait once for the default stream.
// CHECK-NEXT: the context is kept
// CHECK-NEXT: replays 10, {{.*}}, default stream 1

!a = tensor<2x2xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = tensor<2xf32>

func.func private @matrix() -> !a {
  %dense = arith.constant dense<[[2.0, 0.0], [1.0, 1.0]]> : tensor<2x2xf32>
  %a = sparse_tensor.convert %dense : tensor<2x2xf32> to !a
  return %a : !a
}

func.func @steps(%count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = call @matrix() : () -> !a
  %ones = arith.constant dense<1.0> : !v
  %r = scf.for %i = %c0 to %count step %c1 iter_args(%x = %ones) -> !v {
    %y = sparseditto.spmv %a, %x, %ones {deterministic} : !a, !v, !v
    %z = sparseditto.spmv %a, %y, %x {deterministic} : !a, !v, !v
    scf.yield %z : !v
  }
  return
}

func.func @calls(%count: index) {
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to %count {
    func.call @steps(%c1) : (index) -> ()
  }
  return
}

func.func @prepare() -> !sparseditto.packed<2x2xf32> {
  %a = call @matrix() : () -> !a
  %p = sparseditto.pack %a {deterministic} : !a -> !sparseditto.packed<2x2xf32>
  return %p : !sparseditto.packed<2x2xf32>
}

func.func @apply(%p: !sparseditto.packed<2x2xf32>, %count: index, %x: memref<2xf32, 1>, %y: memref<2xf32, 1>)
    attributes {llvm.emit_c_interface} {
  affine.for %i = 0 to %count {
    sparseditto.spmv %p, %x, %y : !sparseditto.packed<2x2xf32>, memref<2xf32, 1>, memref<2xf32, 1>
  }
  sparseditto.release %p : !sparseditto.packed<2x2xf32>
  return
}
