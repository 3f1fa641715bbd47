// RUN: %run %s | FileCheck %s --match-full-lines

// The matrix is M = [[1, 0, 2], [0, 0, 0], [0, 3, 4]], and x is [1, 10, 100].
#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 8 }>
!a = tensor<3x3xf32, #CSR>
!p = !sparseditto.packed<3x3xf32>
!v = tensor<3xf32>
!device = memref<3xf32, 1>

memref.global "private" @spaced : memref<7xf32> = dense<[7.0, 1.0, 7.0, 10.0, 7.0, 100.0, 7.0]>
memref.global "private" @values : memref<5xf32> = dense<[8.0, 6.0, 1.0, 2.0, 3.0]>

func.func private @print(%v: !v) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %v[%c0], %padding : !v, vector<3xf32>
  vector.print %all : vector<3xf32>
  return
}

// M with unsorted rows, its 2 split into 0.5 and 1.5, and two spare slots.
func.func private @untidy() -> !a {
  %positions = arith.constant dense<[0, 3, 3, 5]> : tensor<4xi32>
  %columns = arith.constant dense<[2, 0, 2, 2, 1, 99, 99]> : tensor<7xi8>
  %values = arith.constant dense<[0.5, 1.0, 1.5, 4.0, 3.0, 9.0, 9.0]> : tensor<7xf32>
  %a = sparse_tensor.assemble (%positions, %columns), %values : (tensor<4xi32>, tensor<7xi8>), tensor<7xf32> to !a
  return %a : !a
}

func.func private @scalars(%p: !p) {
  %x = arith.constant dense<[1.0, 10.0, 100.0]> : !v
  %nan = arith.constant dense<0x7FC00000> : !v
  %ones = arith.constant dense<1.0> : !v
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  %three = arith.constant 3.0 : f32
  // CHECK: ( 201, 0, 430 )
  %plain = sparseditto.spmv %p, %x, %nan beta %zero : !p, !v, !v
  call @print(%plain) : (!v) -> ()
  // CHECK-NEXT: ( 405, 3, 863 )
  %scaled = sparseditto.spmv %p, %x, %ones alpha %two beta %three : !p, !v, !v
  call @print(%scaled) : (!v) -> ()
  // CHECK-NEXT: ( inf, 0, 7 )
  %infinite = arith.constant dense<[0x7F800000, 1.0, 1.0]> : !v
  %reached = sparseditto.spmv %p, %infinite, %nan : !p, !v, !v
  call @print(%reached) : (!v) -> ()
  // A tensor that is both x and y, and that is read again afterwards.
  // CHECK-NEXT: ( 1061, 0, 1720 )
  // CHECK-NEXT: ( 201, 0, 430 )
  %again = sparseditto.spmv %p, %plain, %plain : !p, !v, !v
  call @print(%again) : (!v) -> ()
  call @print(%plain) : (!v) -> ()
  return
}

!odd = memref<3xf32, strided<[2], offset: 1>>
!even = memref<3xf32, strided<[2]>>
!oddOnDevice = memref<3xf32, strided<[2], offset: 1>, 1>
!evenOnDevice = memref<3xf32, strided<[2]>, 1>
func.func private @strides(%p: !p) {
  %c0 = arith.constant 0 : index
  %host = memref.get_global @spaced : memref<7xf32>
  %device = gpu.alloc() : memref<7xf32, 1>
  gpu.memcpy %device, %host : memref<7xf32, 1>, memref<7xf32>

  // CHECK-NEXT: ( 201, 1, 0, 10, 430, 100, 7 )
  %x = memref.subview %host[1][3][2] : memref<7xf32> to !odd
  %y = memref.subview %host[0][3][2] : memref<7xf32> to !even
  sparseditto.spmv %p, %x, %y : !p, !odd, !even
  %first = vector.load %host[%c0] : memref<7xf32>, vector<7xf32>
  vector.print %first : vector<7xf32>

  // CHECK-NEXT: ( 208, 1, 7, 10, 437, 100, 7 )
  %one = arith.constant 1.0 : f32
  %u = memref.subview %device[1][3][2] : memref<7xf32, 1> to !oddOnDevice
  %w = memref.subview %device[0][3][2] : memref<7xf32, 1> to !evenOnDevice
  sparseditto.spmv %p, %u, %w beta %one : !p, !oddOnDevice, !evenOnDevice
  gpu.memcpy %host, %device : memref<7xf32>, memref<7xf32, 1>
  %second = vector.load %host[%c0] : memref<7xf32>, vector<7xf32>
  vector.print %second : vector<7xf32>
  gpu.dealloc %device : memref<7xf32, 1>
  return
}

func.func private @newValues(%p: !p) {
  %x = arith.constant dense<[1.0, 10.0, 100.0]> : !v
  // CHECK-NEXT: ( 402, 0, 860 )
  %doubled = arith.constant dense<[1.0, 2.0, 3.0, 8.0, 6.0]> : tensor<5xf32>
  sparseditto.set_values %p, %doubled : !p, tensor<5xf32>
  %first = sparseditto.spmv %p, %x, %x : !p, !v, !v
  call @print(%first) : (!v) -> ()

  // CHECK-NEXT: ( 906, 0, 230 )
  %host = memref.get_global @values : memref<5xf32>
  %device = gpu.alloc() : memref<5xf32, 1>
  gpu.memcpy %device, %host : memref<5xf32, 1>, memref<5xf32>
  sparseditto.set_values %p, %device : !p, memref<5xf32, 1>
  %second = sparseditto.spmv %p, %x, %x : !p, !v, !v
  call @print(%second) : (!v) -> ()

  // Values that are in CSR order stay on the device.
  // CHECK-NEXT: ( 608, 10, 320 )
  %dense = arith.constant dense<[[1.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 1.0, 1.0]]> : tensor<3x3xf32>
  %tidy = sparse_tensor.convert %dense : tensor<3x3xf32> to !a
  %q = sparseditto.pack %tidy : !a -> !p
  sparseditto.set_values %q, %device : !p, memref<5xf32, 1>
  %third = sparseditto.spmv %q, %x, %x : !p, !v, !v
  call @print(%third) : (!v) -> ()
  sparseditto.release %q : !p
  gpu.dealloc %device : memref<5xf32, 1>
  return
}

func.func private @rewrittenBuffer() {
  %c0 = arith.constant 0 : index
  %five = arith.constant 5.0 : f32
  %x = arith.constant dense<[1.0, 10.0, 100.0]> : !v
  %dense = arith.constant dense<[[1.0, 0.0, 2.0], [0.0, 0.0, 0.0], [0.0, 3.0, 4.0]]> : tensor<3x3xf32>
  %a = sparse_tensor.convert %dense : tensor<3x3xf32> to !a
  // CHECK-NEXT: ( 1, 300, 402 )
  %before = sparseditto.spmv transposed %a, %x, %x : !a, !v, !v
  call @print(%before) : (!v) -> ()
  // CHECK-NEXT: ( 5, 300, 402 )
  %values = sparse_tensor.values %a : !a to memref<?xf32>
  memref.store %five, %values[%c0] : memref<?xf32>
  %after = sparseditto.spmv transposed %a, %x, %x : !a, !v, !v
  call @print(%after) : (!v) -> ()
  return
}

func.func private @nothingToMultiply() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %two = arith.constant 2.0 : f32
  %ones = arith.constant dense<1.0> : !v
  // CHECK-NEXT: ( 0, 0, 0 )
  %nan = arith.constant dense<0x7FC00000> : !v
  %noEntries = tensor.empty() : !a
  %zeros = sparseditto.spmv %noEntries, %ones, %nan : !a, !v, !v
  call @print(%zeros) : (!v) -> ()
  // CHECK-NEXT: ( 2, 2, 2 )
  %noColumns = tensor.empty(%c3, %c0) : tensor<?x?xf32, #CSR>
  %x = tensor.empty(%c0) : tensor<?xf32>
  %twos = sparseditto.spmv %noColumns, %x, %ones beta %two : tensor<?x?xf32, #CSR>, tensor<?xf32>, !v
  call @print(%twos) : (!v) -> ()
  return
}

func.func @main() {
  %a = call @untidy() : () -> !a
  %p = sparseditto.pack %a : !a -> !p
  call @scalars(%p) : (!p) -> ()
  call @strides(%p) : (!p) -> ()
  call @newValues(%p) : (!p) -> ()
  sparseditto.release %p : !p
  call @rewrittenBuffer() : () -> ()
  call @nothingToMultiply() : () -> ()
  return
}
