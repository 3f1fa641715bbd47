// RUN: sd-opt %s --verify-diagnostics

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#ik = affine_map<(i, k) -> (i, k)>
#k = affine_map<(i, k) -> (k)>
#i = affine_map<(i, k) -> (i)>
!a = tensor<4x4xf32, #CSR>
!v = tensor<4xf32>

func.func @its_indexing_maps_are_not_th(%a: !a, %x: !v, %y: !v) {
  // expected-error @below {{its indexing maps are not those of a product}}
  %r = sparseditto.contract [#ik, #i, #i] %a, %x, %y : !a, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %n = arith.addf %s, %e : f32
    sparseditto.yield %n : f32
  }
  return
}

func.func @is_not_known_to_be_associati(%a: !a, %x: !v, %y: !v) {
  // expected-error @below {{is not known to be associative}}
  %r = sparseditto.contract [#ik, #k, #i] %a, %x, %y : !a, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %n = arith.divf %s, %e : f32
    sparseditto.yield %n : f32
  }
  return
}

func.func @is_not_associative_and_commu(%a: !a, %x: !v, %y: !v) {
  // expected-error @below {{is not associative and commutative}}
  %r = sparseditto.contract [#ik, #k, #i] %a, %x, %y {neutral = 0.0 : f32} : !a, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %t = arith.addf %s, %s : f32
    %n = arith.addf %t, %e : f32
    sparseditto.yield %n : f32
  }
  return
}

func.func @the_neutral_element_of_its_r(%a: !a, %x: !v, %y: !v) {
  // expected-error @below {{the neutral element of its reduction is 0}}
  %r = sparseditto.contract [#ik, #k, #i] %a, %x, %y {neutral = 1.0 : f32} : !a, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %n = arith.addf %s, %e : f32
    sparseditto.yield %n : f32
  }
  return
}

func.func @depends_on_how_many_places_h(%a: !a, %x: !v, %y: !v) {
  // expected-error @below {{depends on how many places have no entry}}
  %r = sparseditto.contract [#ik, #k, #i] %a, %x, %y {absent = 1.0 : f32} : !a, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %n = arith.addf %s, %e : f32
    sparseditto.yield %n : f32
  }
  return
}

func.func @does_not_read_the_result_so(%a: !a, %x: !v, %y: !v) {
  // expected-error @below {{does not read the result so far}}
  %r = sparseditto.contract [#ik, #k, #i] %a, %x, %y : !a, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    sparseditto.yield %e : f32
  }
  return
}

func.func @its_body_has_math_exp(%a: !a, %x: !v, %y: !v) {
  // expected-error @below {{its body has math.exp}}
  %r = sparseditto.contract [#ik, #k, #i] %a, %x, %y : !a, !v, !v {
  ^bb0(%e: f32, %o: f32, %s: f32):
    %t = math.exp %e : f32
    %n = arith.addf %s, %t : f32
    sparseditto.yield %n : f32
  }
  return
}

func.func @must_take_an_element_each(%a: !a, %x: memref<4xi32>, %y: memref<4xi32>) {
  // expected-error @below {{must take an element each}}
  sparseditto.contract [#ik, #k, #i] %a, %x, %y : !a, memref<4xi32>, memref<4xi32> {
  ^bb0(%e: f32, %o: i32, %s: i32):
    sparseditto.yield %e : f32
  }
  return
}

func.func @cannot_take_i_on_the_device(%a: !a, %x: memref<4xi1, 1>, %y: memref<4xi1, 1>) {
  // expected-error @below {{cannot take i1 on the device}}
  sparseditto.contract [#ik, #k, #i] %a, %x, %y : !a, memref<4xi1, 1>, memref<4xi1, 1> {
  ^bb0(%e: f32, %o: i1, %s: i1):
    %n = arith.ori %s, %o : i1
    sparseditto.yield %n : i1
  }
  return
}
