// What changed in MLIR 22: enumerants, and the arguments of a branch. It also has quantised and unranked types.
!pixel = !quant.uniform<u8:f32, 0.0078125:128>

module attributes {tosa.target_env = #tosa.target_env<specification_version = "1.0", level = "8k", profiles = [pro_int], extensions = [int16]>} {
  func.func @main(%c: tensor<i1>, %x: tensor<1x1x2x1x!pixel>) -> tensor<1x1x3x1x!quant.uniform<i8<-127:127>:f32:3, {0.5}>> {
    %m = "tosa.const"() <{values = dense<16384> : tensor<1xi16>}> : () -> tensor<1xi16>
    %s = "tosa.const"() <{values = dense<14> : tensor<1xi8>}> : () -> tensor<1xi8>
    %in = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1x!pixel>
    %out = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %y = tosa.rescale %x, %m, %s, %in, %out {input_unsigned = true, output_unsigned = false, per_channel = false, rounding_mode = SINGLE_ROUND, scale32 = false} : (tensor<1x1x2x1x!pixel>, tensor<1xi16>, tensor<1xi8>, tensor<1x!pixel>, tensor<1xi8>) -> tensor<*xi8>
    %z = tosa.cond_if %c (%a = %y) : tensor<i1> (tensor<*xi8>) -> tensor<1x1x?x1xi8> {
    ^bb0(%a: tensor<*xi8>):
      %b = tosa.clamp %a {max_val = 9 : i8, min_val = -9 : i8, nan_mode = IGNORE} : (tensor<*xi8>) -> tensor<1x1x2x1xi8>
      tosa.yield %b : tensor<1x1x2x1xi8>
    } else {
    ^bb0(%a: tensor<*xi8>):
      %b = tosa.cond_if %c : tensor<i1> -> tensor<1x1x2x1xi8> {
        tosa.yield %y : tensor<*xi8>
      } else {
        tosa.yield %a : tensor<*xi8>
      }
      tosa.yield %b : tensor<1x1x2x1xi8>
    }
    %scale = tosa.const_shape {values = dense<[1, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %none = tosa.const_shape {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
    %r = "tosa.resize"(%z, %scale, %none, %none) <{mode = #tosa.resize_mode<NEAREST_NEIGHBOR>}> : (tensor<1x1x?x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x3x1x!quant.uniform<i8<-127:127>:f32:3, {0.5}>>
    return %r : tensor<1x1x3x1x!quant.uniform<i8<-127:127>:f32:3, {0.5}>>
  }
}
