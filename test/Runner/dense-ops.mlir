// RUN: %run %s | FileCheck %s --match-full-lines

!m = memref<?x?xf64, 1>
!column = memref<?xf64, strided<[3], offset: 1>, 1>
memref.global "private" @numbers : memref<2x3xf64> = dense<[[1.0, -2.0, 3.0], [4.0, 5.0, 0x7FF8000000000000]]>

func.func private @print(%device: !m) {
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f64
  %host = memref.alloca() : memref<2x3xf64>
  %rows = arith.constant 2 : index
  %cols = arith.constant 3 : index
  %twin = gpu.alloc(%rows, %cols) : !m
  gpu.memcpy %twin, %device : !m, !m
  gpu.memcpy %host, %twin : memref<2x3xf64>, !m
  gpu.dealloc %twin : !m
  %all = vector.transfer_read %host[%c0, %c0], %padding : memref<2x3xf64>, vector<2x3xf64>
  vector.print %all : vector<2x3xf64>
  return
}

func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %two = arith.constant 2.0 : f64
  %host = memref.get_global @numbers : memref<2x3xf64>
  %a = gpu.alloc(%c2, %c3) : !m
  %b = gpu.alloc(%c2, %c3) : !m
  gpu.memcpy %a, %host : !m, memref<2x3xf64>

  // b = min(max(2 - a / 2, 0.25), 2.5), with a scalar from outside.
  // CHECK: ( ( 1.5, 2.5, 0.5 ), ( 0.25, 0.25, {{-?}}nan ) )
  linalg.map ins(%a : !m) outs(%b : !m) (%in: f64, %out: f64) {
    %low = arith.constant 0.25 : f64
    %high = arith.constant 2.5 : f64
    %half = arith.divf %in, %two : f64
    %rest = arith.subf %two, %half : f64
    %above = arith.maximumf %rest, %low : f64
    %within = arith.minimumf %above, %high : f64
    linalg.yield %within : f64
  }
  call @print(%b) : (!m) -> ()

  // The sums of a's rows, added to the middle column of b.
  // CHECK-NEXT: ( ( 2, 4, 2 ), ( 2, {{-?}}nan, 2 ) )
  linalg.fill ins(%two : f64) outs(%b : !m)
  %middle = memref.reinterpret_cast %b to offset: [1], sizes: [%c2], strides: [3] : !m to !column
  linalg.reduce { arith.addf } ins(%a : !m) outs(%middle : !column) dimensions = [1]
  call @print(%b) : (!m) -> ()
  return
}
