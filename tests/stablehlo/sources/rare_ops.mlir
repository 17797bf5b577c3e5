// Ops and forms that today's JAX does not write.

func.func @normalize(%x: tensor<4x3xf32>, %scale: tensor<3xf32>, %offset: tensor<3xf32>, %slope: tensor<4x3xf32>)
    -> (tensor<4x3xf32>, tensor<4x3xf32>, tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 0.5 : f32, feature_index = 1 : i64}
      : (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>)
  %z = "stablehlo.batch_norm_inference"(%slope, %scale, %offset, %mean, %variance) {epsilon = 0.5 : f32, feature_index = 1 : i64}
      : (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %g:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %slope) {epsilon = 0.5 : f32, feature_index = 1 : i64}
      : (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<4x3xf32>) -> (tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>)
  return %y, %z, %g#0, %g#1, %g#2 : tensor<4x3xf32>, tensor<4x3xf32>, tensor<4x3xf32>, tensor<3xf32>, tensor<3xf32>
}

// -----

func.func @solve(%a: tensor<3x3xf32>, %b: tensor<3x2xf32>) -> (tensor<3x3xf32>, tensor<3x2xf32>, tensor<3x2xf32>) {
  %u = stablehlo.cholesky %a, lower = false : tensor<3x3xf32>
  %x = "stablehlo.triangular_solve"(%u, %b) {left_side = true, lower = false, unit_diagonal = false, transpose_a = #stablehlo<transpose TRANSPOSE>}
      : (tensor<3x3xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %p = stablehlo.dot %a, %b, precision = [DEFAULT, HIGHEST] : (tensor<3x3xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  return %u, %x, %p : tensor<3x3xf32>, tensor<3x2xf32>, tensor<3x2xf32>
}

// -----

func.func @choose(%p: tensor<i1>, %x: tensor<?xi32>, %y: tensor<2x1xi32>) -> (tensor<?xi32>, tensor<2x?xi32>) {
  %pair = stablehlo.tuple %p, %x : tuple<tensor<i1>, tensor<?xi32>>
  %second = stablehlo.get_tuple_element %pair[1] : (tuple<tensor<i1>, tensor<?xi32>>) -> tensor<?xi32>
  %r = "stablehlo.if"(%p) ({
    %m = "stablehlo.map"(%x, %second) ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %c = stablehlo.multiply %a, %b : tensor<i32>
      stablehlo.return %c : tensor<i32>
    }) {dimensions = array<i64: 0>} : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
    stablehlo.return %m : tensor<?xi32>
  }, {
    stablehlo.return %second : tensor<?xi32>
  }) : (tensor<i1>) -> tensor<?xi32>
  %s = chlo.broadcast_subtract %r, %y : (tensor<?xi32>, tensor<2x1xi32>) -> tensor<2x?xi32>
  return %r, %s : tensor<?xi32>, tensor<2x?xi32>
}

// -----

func.func @slide(%x: tensor<1x6x1xi32>, %k: tensor<3x1x1xi32>, %starts: tensor<1x3xi32>, %updates: tensor<3x3xi32>)
    -> (tensor<1x5x1xi32>, tensor<6xi32>) {
  %y = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[1, 0]], reverse = [true]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x6x1xi32>, tensor<3x1x1xi32>) -> tensor<1x5x1xi32>
  %row = stablehlo.reshape %x : (tensor<1x6x1xi32>) -> tensor<6xi32>
  %z = "stablehlo.scatter"(%row, %starts, %updates) ({
  ^bb0(%old: tensor<i32>, %new: tensor<i32>):
    %sum = stablehlo.add %old, %new : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 0>}
      : (tensor<6xi32>, tensor<1x3xi32>, tensor<3x3xi32>) -> tensor<6xi32>
  return %y, %z : tensor<1x5x1xi32>, tensor<6xi32>
}

// -----

func.func @largest(%x: tensor<5xf32>) -> (tensor<2xf32>, tensor<2xi32>) {
  %e = stablehlo.custom_call @mhlo.erf(%x) {mhlo.attributes = {}, mhlo.version = 1 : i64} : (tensor<5xf32>) -> tensor<5xf32>
  %r:2 = stablehlo.custom_call @mhlo.topk(%e) {mhlo.attributes = {k = 2 : i64, largest = true}} : (tensor<5xf32>) -> (tensor<2xf32>, tensor<2xi32>)
  return %r#0, %r#1 : tensor<2xf32>, tensor<2xi32>
}
