// Fusion and chains on the device neither use memory that the program has freed, nor leave out a
// write that it reads. The C library overwrites what is freed.
// RUN: env MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 %run %s | FileCheck %s

!a = tensor<3x3xf32, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!v = tensor<3xf32>
!m = tensor<3x3xf32>

func.func private @print(%v: !v) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %v[%c0], %padding : !v, vector<3xf32>
  vector.print %all : vector<3xf32>
  return
}

func.func private @print_row(%m: !m) {
  %row = tensor.extract_slice %m[0, 0] [1, 3] [1, 1] : !m to !v
  call @print(%row) : (!v) -> ()
  return
}

func.func private @copy(%v: !v) -> !v {
  %copy = bufferization.alloc_tensor() copy(%v) : !v
  return %copy : !v
}

func.func private @same(%v: !v) -> !v {
  return %v : !v
}

// CHECK: ( 1, 10, 100 )
// CHECK-NEXT: ( 21, 210, 102 )
func.func private @init_read_later(%a: !a, %x: !v) {
  %y = call @copy(%x) : (!v) -> !v
  %once = linalg.matvec ins(%a, %x : !a, !v) outs(%y : !v) -> !v
  call @print(%y) : (!v) -> ()
  %twice = linalg.matvec ins(%a, %x : !a, !v) outs(%once : !v) -> !v
  bufferization.dealloc_tensor %y : !v
  call @print(%twice) : (!v) -> ()
  bufferization.dealloc_tensor %twice : !v
  return
}

// CHECK-NEXT: ( 0, 110, 101 )
// CHECK-NEXT: ( 110, 101, 11 )
func.func private @read_by_a_product(%a: !a, %x: !v) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : !v
  %y = call @copy(%x) : (!v) -> !v
  %once = linalg.matvec ins(%a, %x : !a, !v) outs(%y : !v) -> !v
  %changed = tensor.insert %zero into %once[%c0] : !v
  %twice = linalg.matvec ins(%a, %once : !a, !v) outs(%zeros : !v) -> !v
  bufferization.dealloc_tensor %once : !v
  call @print(%changed) : (!v) -> ()
  call @print(%twice) : (!v) -> ()
  return
}

// CHECK-NEXT: ( 100, 1, 10 )
func.func private @init_of_a_loop(%a: !a, %x: !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zeros = arith.constant dense<0.0> : !v
  %y = call @copy(%x) : (!v) -> !v
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%old = %y) -> !v {
    %new = linalg.matvec ins(%a, %old : !a, !v) outs(%zeros : !v) -> !v
    scf.yield %new : !v
  }
  bufferization.dealloc_tensor %y : !v
  call @print(%r) : (!v) -> ()
  return
}

// CHECK-NEXT: ( 15, 105, 6 )
// CHECK-NEXT: ( 105, 6, 15 )
func.func private @into_a_memref(%a: !a, %x: !v) {
  %c0 = arith.constant 0 : index
  %five = arith.constant 5.0 : f32
  %zeros = arith.constant dense<0.0> : !v
  %memory = memref.alloca() : memref<3xf32>
  linalg.fill ins(%five : f32) outs(%memory : memref<3xf32>)
  %y = bufferization.to_tensor %memory restrict writable : memref<3xf32> to !v
  %once = linalg.matvec ins(%a, %x : !a, !v) outs(%y : !v) -> !v
  %all = vector.load %memory[%c0] : memref<3xf32>, vector<3xf32>
  vector.print %all : vector<3xf32>
  %twice = linalg.matvec ins(%a, %once : !a, !v) outs(%zeros : !v) -> !v
  call @print(%twice) : (!v) -> ()
  return
}

// CHECK-NEXT: ( 1, 10, 100 )
// CHECK-NEXT: ( 2, 11, 101 )
func.func private @freed_bias(%a: !a, %x: !v) {
  %ones = arith.constant dense<1.0> : !m
  %zeros = arith.constant dense<0.0> : !m
  %b = call @copy(%x) : (!v) -> !v
  %empty = tensor.empty() : !m
  %spread = linalg.broadcast ins(%b : !v) outs(%empty : !m) dimensions = [0]
  bufferization.dealloc_tensor %b : !v
  call @print_row(%spread) : (!m) -> ()
  %p = linalg.matmul ins(%a, %ones : !a, !m) outs(%zeros : !m) -> !m
  %r = linalg.add ins(%p, %spread : !m, !m) outs(%p : !m) -> !m
  call @print_row(%r) : (!m) -> ()
  return
}

// CHECK-NEXT: ( 1, 10, 100 )
// CHECK-NEXT: ( 21, 210, 102 )
func.func private @sibling_views(%a: !a, %x: !v, %true: i1) {
  %y = bufferization.alloc_tensor() copy(%x) : !v
  %c1 = arith.index_castui %true : i1 to index
  %init = tensor.extract_slice %y[0] [3] [%c1] : !v to !v
  %sibling = tensor.extract_slice %y[0] [3] [%c1] : !v to !v
  %once = linalg.matvec ins(%a, %x : !a, !v) outs(%init : !v) -> !v
  call @print(%sibling) : (!v) -> ()
  %twice = linalg.matvec ins(%a, %x : !a, !v) outs(%once : !v) -> !v
  bufferization.dealloc_tensor %y : !v
  call @print(%twice) : (!v) -> ()
  bufferization.dealloc_tensor %twice : !v
  return
}

// CHECK-NEXT: ( 1, 10, 100 )
// CHECK-NEXT: ( 21, 210, 102 )
func.func private @chosen_init(%a: !a, %x: !v, %true: i1) {
  %y = bufferization.alloc_tensor() copy(%x) : !v
  %other = bufferization.alloc_tensor() copy(%x) : !v
  %init = scf.if %true -> !v {
    scf.yield %y : !v
  } else {
    scf.yield %other : !v
  }
  %once = linalg.matvec ins(%a, %x : !a, !v) outs(%init : !v) -> !v
  call @print(%y) : (!v) -> ()
  %twice = linalg.matvec ins(%a, %x : !a, !v) outs(%once : !v) -> !v
  bufferization.dealloc_tensor %y : !v
  call @print(%twice) : (!v) -> ()
  bufferization.dealloc_tensor %twice : !v
  return
}

// CHECK-NEXT: ( 1, 10, 100 )
// CHECK-NEXT: ( 21, 210, 102 )
func.func private @returned_init(%a: !a, %x: !v, %true: i1) {
  %y = bufferization.alloc_tensor() copy(%x) : !v
  %init = call @same(%y) : (!v) -> !v
  %once = linalg.matvec ins(%a, %x : !a, !v) outs(%init : !v) -> !v
  call @print(%y) : (!v) -> ()
  %twice = linalg.matvec ins(%a, %x : !a, !v) outs(%once : !v) -> !v
  bufferization.dealloc_tensor %y : !v
  call @print(%twice) : (!v) -> ()
  bufferization.dealloc_tensor %twice : !v
  return
}

// CHECK-NEXT: ( 11, 110, 101 )
func.func private @into_its_input(%a: !a, %x: !v) {
  %y = call @copy(%x) : (!v) -> !v
  %once = linalg.matvec ins(%a, %y : !a, !v) outs(%y : !v) -> !v
  bufferization.dealloc_tensor %y : !v
  call @print(%once) : (!v) -> ()
  bufferization.dealloc_tensor %once : !v
  return
}

// Upstream refuses this loop, since it has nowhere to put the result.
// CHECK-NEXT: ( 121, 211, 112 )
func.func private @into_its_input_in_a_loop(%a: !a, %x: !v) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%old = %x) -> !v {
    %new = linalg.matvec ins(%a, %old : !a, !v) outs(%old : !v) -> !v
    scf.yield %new : !v
  }
  call @print(%r) : (!v) -> ()
  return
}

func.func @main() {
  %rotation = arith.constant dense<[[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]> : tensor<3x3xf32>
  %a = sparse_tensor.convert %rotation : tensor<3x3xf32> to !a
  %x = arith.constant dense<[1.0, 10.0, 100.0]> : !v
  call @init_read_later(%a, %x) : (!a, !v) -> ()
  call @read_by_a_product(%a, %x) : (!a, !v) -> ()
  call @init_of_a_loop(%a, %x) : (!a, !v) -> ()
  call @into_a_memref(%a, %x) : (!a, !v) -> ()
  call @freed_bias(%a, %x) : (!a, !v) -> ()
  %true = arith.constant true
  call @sibling_views(%a, %x, %true) : (!a, !v, i1) -> ()
  call @chosen_init(%a, %x, %true) : (!a, !v, i1) -> ()
  call @returned_init(%a, %x, %true) : (!a, !v, i1) -> ()
  call @into_its_input(%a, %x) : (!a, !v) -> ()
  call @into_its_input_in_a_loop(%a, %x) : (!a, !v) -> ()
  return
}
