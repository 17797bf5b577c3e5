// Seeds for the mutation runs. The sources of tests/tosa have the other ops.
func.func @main(%a0: tensor<?x3xf32>, %a1: tensor<1x3xf32>) -> (tensor<?x3xi8>) {
  %0 = tosa.abs %a0 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %1 = tosa.ceil %0 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %2 = tosa.cos %1 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %3 = tosa.erf %2 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %4 = tosa.exp %3 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %5 = tosa.floor %4 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %6 = tosa.log %5 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %7 = tosa.reciprocal %6 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %8 = tosa.rsqrt %7 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %9 = tosa.sigmoid %8 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %10 = tosa.sin %9 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %11 = tosa.tanh %10 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %12 = tosa.identity %11 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %13 = tosa.add %12, %a1 : (tensor<?x3xf32>, tensor<1x3xf32>) -> tensor<?x3xf32>
  %14 = tosa.sub %13, %a1 : (tensor<?x3xf32>, tensor<1x3xf32>) -> tensor<?x3xf32>
  %15 = tosa.pow %14, %a1 : (tensor<?x3xf32>, tensor<1x3xf32>) -> tensor<?x3xf32>
  %16 = tosa.maximum %15, %a1 {nan_mode = "IGNORE"} : (tensor<?x3xf32>, tensor<1x3xf32>) -> tensor<?x3xf32>
  %17 = tosa.minimum %16, %a0 : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %18 = tosa.clamp %17 {min_val = 0.0 : f32, max_val = 6.0 : f32} : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %19 = tosa.cast %18 : (tensor<?x3xf32>) -> tensor<?x3xi8>
  return %19 : tensor<?x3xi8>
}

// -----

func.func @main(%a0: tensor<4xi32>, %a1: tensor<1xi32>) -> (tensor<4xi32>, tensor<1xi1>) {
  %0 = tosa.bitwise_and %a0, %a1 : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %1 = tosa.bitwise_or %0, %a1 : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %2 = tosa.bitwise_xor %1, %a1 : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %3 = tosa.intdiv %2, %a1 : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %4 = tosa.logical_left_shift %3, %a1 : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %5 = tosa.logical_right_shift %4, %a1 : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %6 = tosa.bitwise_not %5 : (tensor<4xi32>) -> tensor<4xi32>
  %7 = tosa.clz %6 : (tensor<4xi32>) -> tensor<4xi32>
  %8 = tosa.arithmetic_right_shift %7, %a1 {round = true} : (tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %9 = "tosa.const"() <{values = dense<[5]> : tensor<1xi8>}> : () -> tensor<1xi8>
  %10 = tosa.mul %8, %a0, %9 : (tensor<4xi32>, tensor<4xi32>, tensor<1xi8>) -> tensor<4xi32>
  %11 = tosa.equal %10, %a0 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %12 = tosa.greater %10, %a0 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %13 = tosa.greater_equal %10, %a0 : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %14 = tosa.logical_and %11, %12 : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  %15 = tosa.logical_or %14, %13 : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  %16 = tosa.logical_xor %15, %11 : (tensor<4xi1>, tensor<4xi1>) -> tensor<4xi1>
  %17 = tosa.logical_not %16 : (tensor<4xi1>) -> tensor<4xi1>
  %18 = tosa.reduce_all %17 {axis = 0 : i32} : (tensor<4xi1>) -> tensor<1xi1>
  %19 = tosa.select %18, %10, %a1 : (tensor<1xi1>, tensor<4xi32>, tensor<1xi32>) -> tensor<4xi32>
  %20 = tosa.reduce_any %17 {axis = 0 : i32} : (tensor<4xi1>) -> tensor<1xi1>
  return %19, %20 : tensor<4xi32>, tensor<1xi1>
}

// -----

func.func @main(%a0: tensor<1x4x4x2xi8>, %a1: tensor<2x2x2x2xi8>, %a2: tensor<256xi8>, %a3: tensor<2x2x2x1xi8>) -> (tensor<1x4x4x2xi32>) {
  %0 = "tosa.const"() <{values = dense<[-3]> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = "tosa.const"() <{values = dense<[1, 2]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %2 = tosa.conv2d %a0, %a1, %1, %0, %0 {pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x4x4x2xi8>, tensor<2x2x2x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  %3 = "tosa.const"() <{values = dense<[1073741824, 1234567890]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %4 = "tosa.const"() <{values = dense<[31, 38]> : tensor<2xi8>}> : () -> tensor<2xi8>
  %5 = "tosa.const"() <{values = dense<[0]> : tensor<1xi32>}> : () -> tensor<1xi32>
  %6 = tosa.rescale %2, %3, %4, %5, %0 {scale32 = true, per_channel = true, input_unsigned = false, output_unsigned = false, rounding_mode = "DOUBLE_ROUND"} : (tensor<1x4x4x2xi32>, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  %7 = tosa.negate %6, %0, %0 : (tensor<1x4x4x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi8>
  %8 = tosa.table %7, %a2 : (tensor<1x4x4x2xi8>, tensor<256xi8>) -> tensor<1x4x4x2xi8>
  %9 = tosa.depthwise_conv2d %8, %a3, %1, %0, %0 {pad = array<i64: 1, 0, 0, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x4x4x2xi8>, tensor<2x2x2x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x4x4x2xi32>
  return %9 : tensor<1x4x4x2xi32>
}

// -----

func.func @main(%a0: tensor<1x2x3x2xf32>, %a1: tensor<1x4x3x2xf32>, %a2: tensor<1x2x2x2x1xf32>, %a3: tensor<1x2x1x1x1xf32>, %a4: tensor<1x2x2xf32>) -> (tensor<1x5x8x1xf32>, tensor<1x2x2x2x1xf32>, tensor<1x2x2xf32>) {
  %0 = "tosa.const"() <{values = dense<[0.0]> : tensor<1xf32>}> : () -> tensor<1xf32>
  %1 = tosa.transpose_conv2d %a0, %a1, %0, %0, %0 {out_pad = array<i64: -1, 0, 0, 1>, stride = array<i64: 2, 2>, acc_type = f32} : (tensor<1x2x3x2xf32>, tensor<1x4x3x2xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x5x8x1xf32>
  %2 = tosa.conv3d %a2, %a3, %0, %0, %0 {pad = array<i64: 1, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>, dilation = array<i64: 1, 1, 1>, acc_type = f32} : (tensor<1x2x2x2x1xf32>, tensor<1x2x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x2x1xf32>
  %3 = tosa.matmul %a4, %a4, %0, %0 : (tensor<1x2x2xf32>, tensor<1x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2xf32>
  return %1, %2, %3 : tensor<1x5x8x1xf32>, tensor<1x2x2x2x1xf32>, tensor<1x2x2xf32>
}

// -----

func.func @main(%a0: tensor<?x4x4x2xi8>) -> (tensor<?x4x2xi32>, tensor<?x8x4x1xi32>, tensor<?x8x4x1xi32>, tensor<?x8x4x1xi32>, tensor<?x8x4x1xi32>) {
  %0 = "tosa.const"() <{values = dense<[7]> : tensor<1xi8>}> : () -> tensor<1xi8>
  %1 = tosa.max_pool2d %a0 {kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 1>} : (tensor<?x4x4x2xi8>) -> tensor<?x4x4x2xi8>
  %2 = tosa.avg_pool2d %1, %0, %0 {acc_type = i32, kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 1>} : (tensor<?x4x4x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<?x4x4x2xi8>
  %3 = tosa.const_shape {values = dense<[4, 2, 1, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %4 = tosa.const_shape {values = dense<[-1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %5 = tosa.const_shape {values = dense<[1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %6 = tosa.resize %2, %3, %4, %5 {mode = "BILINEAR"} : (tensor<?x4x4x2xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<?x8x4x2xi32>
  %7 = tosa.argmax %6 {axis = 1 : i32} : (tensor<?x8x4x2xi32>) -> tensor<?x4x2xi32>
  %8 = tosa.reduce_max %6 {axis = 3 : i32} : (tensor<?x8x4x2xi32>) -> tensor<?x8x4x1xi32>
  %9 = tosa.reduce_min %6 {axis = 3 : i32} : (tensor<?x8x4x2xi32>) -> tensor<?x8x4x1xi32>
  %10 = tosa.reduce_product %6 {axis = 3 : i32} : (tensor<?x8x4x2xi32>) -> tensor<?x8x4x1xi32>
  %11 = tosa.reduce_sum %6 {axis = 3 : i32} : (tensor<?x8x4x2xi32>) -> tensor<?x8x4x1xi32>
  return %7, %8, %9, %10, %11 : tensor<?x4x2xi32>, tensor<?x8x4x1xi32>, tensor<?x8x4x1xi32>, tensor<?x8x4x1xi32>, tensor<?x8x4x1xi32>
}

// -----

func.func @main(%a0: tensor<1x2x3xf32>, %a1: tensor<1x2xi32>) -> (tensor<3x4xf32>) {
  %0 = tosa.gather %a0, %a1 : (tensor<1x2x3xf32>, tensor<1x2xi32>) -> tensor<1x2x3xf32>
  %1 = tosa.scatter %a0, %a1, %0 : (tensor<1x2x3xf32>, tensor<1x2xi32>, tensor<1x2x3xf32>) -> tensor<1x2x3xf32>
  %2 = tosa.concat %1, %a0 {axis = 0 : i32} : (tensor<1x2x3xf32>, tensor<1x2x3xf32>) -> tensor<2x2x3xf32>
  %3 = "tosa.const"() <{values = dense<[1.0]> : tensor<1xf32>}> : () -> tensor<1xf32>
  %4 = tosa.const_shape {values = dense<[0, 0, 1, 0, 0, 1]> : tensor<6xindex>} : () -> !tosa.shape<6>
  %5 = tosa.pad %2, %4, %3 : (tensor<2x2x3xf32>, !tosa.shape<6>, tensor<1xf32>) -> tensor<2x3x4xf32>
  %6 = tosa.reverse %5 {axis = 1 : i32} : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  %7 = tosa.const_shape {values = dense<[4, -1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %8 = tosa.reshape %6, %7 : (tensor<2x3x4xf32>, !tosa.shape<2>) -> tensor<4x6xf32>
  %9 = tosa.const_shape {values = dense<[1, 2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %10 = tosa.const_shape {values = dense<[2, 3]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %11 = tosa.slice %8, %9, %10 : (tensor<4x6xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xf32>
  %12 = tosa.const_shape {values = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %13 = tosa.tile %11, %12 : (tensor<2x3xf32>, !tosa.shape<2>) -> tensor<4x3xf32>
  %14 = tosa.transpose %13 {perms = array<i32: 1, 0>} : (tensor<4x3xf32>) -> tensor<3x4xf32>
  return %14 : tensor<3x4xf32>
}

// -----

func.func @main(%x: tensor<1x2x4xf32>) -> (tensor<1x2x4xf32>, tensor<1x2x3xf32>) {
  %0:2 = tosa.fft2d %x, %x {inverse = true} : (tensor<1x2x4xf32>, tensor<1x2x4xf32>) -> (tensor<1x2x4xf32>, tensor<1x2x4xf32>)
  %1:2 = tosa.rfft2d %0#0 : (tensor<1x2x4xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x3xf32>)
  return %0#1, %1#1 : tensor<1x2x4xf32>, tensor<1x2x3xf32>
}

// -----

func.func @scaled(%x: i32, %by: i32, %shift: i8) -> i32 {
  %0 = tosa.apply_scale %x, %by, %shift {rounding_mode = "DOUBLE_ROUND"} : (i32, i32, i8) -> i32
  return %0 : i32
}
