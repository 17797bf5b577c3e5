// Samples for the mutation runs, of the ops whose tests write their own sources.

// -----
func.func @main(%x: tensor<2x?xf32>, %s: tensor<2xf32>, %i: tensor<2x?xi32>) -> (tensor<2x?xf32>, tensor<2x?xi32>) {
  %sums:2 = tm_tensor.scan dimension(1) inclusive(false) ins(%x : tensor<2x?xf32>) outs(%x, %s : tensor<2x?xf32>, tensor<2xf32>) {
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tm_tensor.yield %c : f32
  } -> tensor<2x?xf32>, tensor<2xf32>
  %sorted:2 = tm_tensor.sort dimension(0) outs(%sums#0, %i : tensor<2x?xf32>, tensor<2x?xi32>) {
  ^bb0(%a: f32, %b: f32, %c: i32, %d: i32):
    %e = arith.cmpf oge, %a, %b : f32
    tm_tensor.yield %e : i1
  } -> tensor<2x?xf32>, tensor<2x?xi32>
  return %sorted#0, %sorted#1 : tensor<2x?xf32>, tensor<2x?xi32>
}

// -----
func.func @main(%x: tensor<9xi32>, %best: tensor<2xi32>, %at: tensor<?x1xi64>, %u: tensor<?xi32>) -> tensor<2xi32> {
  %changed = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(false) ins(%u, %at : tensor<?xi32>, tensor<?x1xi64>) outs(%x : tensor<9xi32>) {
  ^bb0(%a: i32, %b: i32):
    %c = arith.addi %a, %b : i32
    tm_tensor.yield %c : i32
  } -> tensor<9xi32>
  %top:2 = tm_tensor.topk dimension(0) ins(%changed : tensor<9xi32>) outs(%best, %best : tensor<2xi32>, tensor<2xi32>) {
  ^bb0(%a: i32, %b: i32):
    %c = arith.cmpi sgt, %a, %b : i32
    tm_tensor.yield %c : i1
  } -> tensor<2xi32>, tensor<2xi32>
  return %top#1 : tensor<2xi32>
}

// -----
ml_program.global private mutable @last(dense<0.0> : tensor<1x2x3xf16>) : tensor<1x2x3xf16>
func.func @main(%q: tensor<1x2x3xf16>, %mask: tensor<1x2x2xi1>) {
  %k = ml_program.global_load @last : tensor<1x2x3xf16>
  %r = tm_tensor.attention ins(%q, %k, %q, %mask : tensor<1x2x3xf16>, tensor<1x2x3xf16>, tensor<1x2x3xf16>, tensor<1x2x2xi1>) outs(%q : tensor<1x2x3xf16>) -> tensor<1x2x3xf16>
  ml_program.global_store @last = %r : tensor<1x2x3xf16>
  return
}

// -----
func.func @main(%x: tensor<5x3xf32>, %room: tensor<3x3x2xf32>, %pad: f32, %at: tensor<2x1xi32>) -> tensor<5x3xf32> {
  %packed = linalg.pack %x padding_value(%pad : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2] into %room : tensor<5x3xf32> -> tensor<3x3x2xf32>
  %soft = linalg.softmax dimension(1) ins(%packed : tensor<3x3x2xf32>) outs(%room : tensor<3x3x2xf32>) -> tensor<3x3x2xf32>
  %plain = linalg.unpack %soft inner_dims_pos = [0] inner_tiles = [2] into %x : tensor<3x3x2xf32> -> tensor<5x3xf32>
  %rows = tensor.gather %plain[%at] gather_dims([0]) : (tensor<5x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
  %back = tensor.scatter %rows into %x[%at] scatter_dims([0]) unique : (tensor<2x3xf32>, tensor<5x3xf32>, tensor<2x1xi32>) -> tensor<5x3xf32>
  return %back : tensor<5x3xf32>
}

// -----
func.func @main(%x: tensor<1x?x2xi8>, %w: tensor<2x2x3xi8>, %y: tensor<1x?x3xi32>, %m: tensor<3x3xi32>, %zero: i32) -> (tensor<1x?x3xi32>, tensor<3x?xi32>) {
  %c = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<1> : vector<1xi64>} ins(%x, %w : tensor<1x?x2xi8>, tensor<2x2x3xi8>) outs(%y : tensor<1x?x3xi32>) -> tensor<1x?x3xi32>
  %window = tensor.empty() : tensor<1xf32>
  %p = linalg.pooling_nwc_max_unsigned ins(%c, %window : tensor<1x?x3xi32>, tensor<1xf32>) outs(%y : tensor<1x?x3xi32>) -> tensor<1x?x3xi32>
  %q = linalg.quantized_matmul ins(%m, %m, %zero, %zero : tensor<3x3xi32>, tensor<3x3xi32>, i32, i32) outs(%m : tensor<3x3xi32>) -> tensor<3x3xi32>
  %e = linalg.elementwise kind=#linalg.elementwise_kind<square> ins(%q : tensor<3x3xi32>) outs(%m : tensor<3x3xi32>) -> tensor<3x3xi32>
  %any = tensor.cast %e : tensor<3x3xi32> to tensor<*xi32>
  %r = tensor.cast %any : tensor<*xi32> to tensor<3x?xi32>
  return %p, %r : tensor<1x?x3xi32>, tensor<3x?xi32>
}

// -----
func.func @main(%m: tensor<?x3xf32>, %v: tensor<3xf32>, %y: tensor<?xf32>, %s: tensor<f32>, %c: tensor<?xi1>) -> tensor<f32> {
  %p = linalg.matvec ins(%m, %v : tensor<?x3xf32>, tensor<3xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  %q = linalg.select ins(%c, %p, %y : tensor<?xi1>, tensor<?xf32>, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  %r = linalg.elemwise_binary {fun = #linalg.binary_fn<max_signed>} ins(%q, %p : tensor<?xf32>, tensor<?xf32>) outs(%y : tensor<?xf32>) -> tensor<?xf32>
  %d = linalg.dot ins(%r, %q : tensor<?xf32>, tensor<?xf32>) outs(%s : tensor<f32>) -> tensor<f32>
  return %d : tensor<f32>
}

// -----
func.func @main(%a: tensor<2x1x4x3xf32>, %c: tensor<2x2x4x4xf32>, %low: f64, %high: f64, %seed: i32, %z: tensor<2x3xf32>) -> (tensor<2x2x4x4xf32>, tensor<2x3xf32>) {
  %p = linalg.mmt4d ins(%a, %a : tensor<2x1x4x3xf32>, tensor<2x1x4x3xf32>) outs(%c : tensor<2x2x4x4xf32>) -> tensor<2x2x4x4xf32>
  %noise = linalg.fill_rng_2d ins(%low, %high, %seed : f64, f64, i32) outs(%z : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %p, %noise : tensor<2x2x4x4xf32>, tensor<2x3xf32>
}
