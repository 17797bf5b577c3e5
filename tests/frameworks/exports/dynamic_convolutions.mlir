#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d1, 0, 0)>
module {
  func.func @main(%arg0: tensor<?x3x?x?xf32>) -> tensor<?x5x?x?xf32> {
    %c1_i64 = arith.constant 1 : i64
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %c2 = arith.constant 2 : index
    %c2_i64 = arith.constant 2 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant dense_resource<torch_tensor_5_torch.float32_5> : tensor<5xf32>
    %cst_2 = arith.constant dense_resource<torch_tensor_5_1_3_3_torch.float32> : tensor<5x1x3x3xf32>
    %cst_3 = arith.constant dense_resource<torch_tensor_5_torch.float32_4> : tensor<5xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_5_torch.float32_3> : tensor<5xf32>
    %cst_5 = arith.constant 1.000000e-05 : f64
    %cst_6 = arith.constant dense_resource<torch_tensor_5_torch.float32_2> : tensor<5xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_5_torch.float32_1> : tensor<5xf32>
    %cst_8 = arith.constant dense_resource<torch_tensor_5_3_3_3_torch.float32> : tensor<5x3x3x3xf32>
    %cst_9 = arith.constant dense_resource<torch_tensor_5_torch.float32> : tensor<5xf32>
    %c-1_i64 = arith.constant -1 : i64
    %dim = tensor.dim %arg0, %c0 : tensor<?x3x?x?xf32>
    %dim_10 = tensor.dim %arg0, %c2 : tensor<?x3x?x?xf32>
    %dim_11 = tensor.dim %arg0, %c3 : tensor<?x3x?x?xf32>
    %padded = tensor.pad %arg0 low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<?x3x?x?xf32> to tensor<?x3x?x?xf32>
    %0 = arith.index_cast %dim_10 : index to i64
    %1 = arith.addi %0, %c-1_i64 : i64
    %2 = arith.floordivsi %1, %c2_i64 : i64
    %3 = arith.addi %2, %c1_i64 : i64
    %4 = arith.index_cast %3 : i64 to index
    %5 = arith.index_cast %dim_11 : index to i64
    %6 = arith.addi %5, %c-1_i64 : i64
    %7 = arith.floordivsi %6, %c2_i64 : i64
    %8 = arith.addi %7, %c1_i64 : i64
    %9 = arith.index_cast %8 : i64 to index
    %10 = tensor.empty(%dim, %4, %9) : tensor<?x5x?x?xf32>
    %broadcasted = linalg.broadcast ins(%cst_9 : tensor<5xf32>) outs(%10 : tensor<?x5x?x?xf32>) dimensions = [0, 2, 3] 
    %11 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>} ins(%padded, %cst_8 : tensor<?x3x?x?xf32>, tensor<5x3x3x3xf32>) outs(%broadcasted : tensor<?x5x?x?xf32>) -> tensor<?x5x?x?xf32>
    %12 = tensor.empty() : tensor<5xf32>
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%cst_6 : tensor<5xf32>) outs(%12 : tensor<5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %22 = arith.truncf %cst_5 : f64 to f32
      %23 = arith.addf %in, %22 : f32
      linalg.yield %23 : f32
    } -> tensor<5xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%13 : tensor<5xf32>) outs(%12 : tensor<5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %22 = math.sqrt %in : f32
      linalg.yield %22 : f32
    } -> tensor<5xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%14 : tensor<5xf32>) outs(%12 : tensor<5xf32>) {
    ^bb0(%in: f32, %out: f32):
      %22 = arith.cmpf one, %in, %cst : f32
      cf.assert %22, "unimplemented: tensor with zero element"
      %23 = arith.divf %cst_0, %in : f32
      linalg.yield %23 : f32
    } -> tensor<5xf32>
    %expanded = tensor.expand_shape %cst_7 [[0, 1, 2]] output_shape [5, 1, 1] : tensor<5xf32> into tensor<5x1x1xf32>
    %expanded_12 = tensor.expand_shape %15 [[0, 1, 2]] output_shape [5, 1, 1] : tensor<5xf32> into tensor<5x1x1xf32>
    %16 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%11, %expanded : tensor<?x5x?x?xf32>, tensor<5x1x1xf32>) outs(%10 : tensor<?x5x?x?xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %22 = arith.subf %in, %in_17 : f32
      linalg.yield %22 : f32
    } -> tensor<?x5x?x?xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%16, %expanded_12 : tensor<?x5x?x?xf32>, tensor<5x1x1xf32>) outs(%10 : tensor<?x5x?x?xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %22 = arith.mulf %in, %in_17 : f32
      linalg.yield %22 : f32
    } -> tensor<?x5x?x?xf32>
    %expanded_13 = tensor.expand_shape %cst_4 [[0, 1, 2]] output_shape [5, 1, 1] : tensor<5xf32> into tensor<5x1x1xf32>
    %18 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%17, %expanded_13 : tensor<?x5x?x?xf32>, tensor<5x1x1xf32>) outs(%10 : tensor<?x5x?x?xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %22 = arith.mulf %in, %in_17 : f32
      linalg.yield %22 : f32
    } -> tensor<?x5x?x?xf32>
    %expanded_14 = tensor.expand_shape %cst_3 [[0, 1, 2]] output_shape [5, 1, 1] : tensor<5xf32> into tensor<5x1x1xf32>
    %19 = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%18, %expanded_14 : tensor<?x5x?x?xf32>, tensor<5x1x1xf32>) outs(%10 : tensor<?x5x?x?xf32>) {
    ^bb0(%in: f32, %in_17: f32, %out: f32):
      %22 = arith.addf %in, %in_17 : f32
      linalg.yield %22 : f32
    } -> tensor<?x5x?x?xf32>
    %20 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%19 : tensor<?x5x?x?xf32>) outs(%10 : tensor<?x5x?x?xf32>) {
    ^bb0(%in: f32, %out: f32):
      %22 = arith.cmpf ugt, %in, %cst : f32
      %23 = arith.select %22, %in, %cst : f32
      linalg.yield %23 : f32
    } -> tensor<?x5x?x?xf32>
    %padded_15 = tensor.pad %20 low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<?x5x?x?xf32> to tensor<?x5x?x?xf32>
    %broadcasted_16 = linalg.broadcast ins(%cst_1 : tensor<5xf32>) outs(%10 : tensor<?x5x?x?xf32>) dimensions = [0, 2, 3] 
    %collapsed = tensor.collapse_shape %cst_2 [[0, 1], [2], [3]] : tensor<5x1x3x3xf32> into tensor<5x3x3xf32>
    %21 = linalg.depthwise_conv_2d_nchw_chw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%padded_15, %collapsed : tensor<?x5x?x?xf32>, tensor<5x3x3xf32>) outs(%broadcasted_16 : tensor<?x5x?x?xf32>) -> tensor<?x5x?x?xf32>
    return %21 : tensor<?x5x?x?xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_5_torch.float32_5: "0x040000000017F13D002AA4BD8B918FBDABA48CBE10F3383E",
      torch_tensor_5_1_3_3_torch.float32: "0x04000000D2A9A13E08C4583E8308A23E807CC5BC445099BE80D121BE686A683EAB9C0DBB93A829BEACC882BE00B89FBE480B90BE4B788ABD73303B3EF089383EAC98A4BEE8EA543E5C8C85BEA05290BDBE660ABEF67D83BD600986BDD22599BE2E5C93BE8BA555BD00418D3B260F1BBE7B94003E279C99BE0049B8BC6C16963E263A0BBECF1C9A3EF63AF73D1F059ABEF0F5573E4B8D1DBDA05F18BE6379883E38EA89BECB81123DD6ED8EBD1EC0733E0B90BE3D3303243E",
      torch_tensor_5_torch.float32_4: "0x04000000C49E573FF463EBBE00FEFBBE18C54DBE406DADBD",
      torch_tensor_5_torch.float32_3: "0x04000000785D1EBE2EB600BFDC00063F4059B7BD7810B43E",
      torch_tensor_5_torch.float32_2: "0x04000000BE16E73F0029AA3F4DF3993F3697B83FC4149C3F",
      torch_tensor_5_torch.float32_1: "0x04000000A80A00BFA0D875BE4020ECBCCCA9E53E7AD76C3F",
      torch_tensor_5_3_3_3_torch.float32: "0x040000008BDABCBAC56ED33D543222BEDB0711BECCCD97BDC461533D56E479BBFC401C3ED7E88BBC6E96503D293A6EBD9CF21ABDFC443CBEE48302BE0379A2BDB69AE93B09D19B3DDD7DEC3DE29905BEE2A1ABBD58288F3DC5A4233E2D3A22BD0E78133E221DFEBC43D2A63CF270323EA2D036BEEC1FF8BD619047BD88A299BD87442A3EDB78FFBD416FB5BD28AE09BE299138BEFD12E6BD6966293E1CDFAF3D1C07BF3D9AD3253C6511CABD395D053D8F0038BE34650EBE9A30CBBD2EADF83D6317E73D54CCAEBDFC8AE3BB3613FC3DA8E9433E206D9C3D15FBD43CCB21043EBA11E8BDF4E3123DE2C918BEF29508BEE89ACBBD3456B23DB1819E3DF077E9BDC6246E3DE15ED83DF6FCC6BCD7C7F03BADA5363D8C83F43D72393D3EAEDD17BE887090BD6AE69A3D0448233EA57D2B3E94E22D3ED9E01C3D215E2BBEE807913C2093F6BDC0A837BE1F182F3EE0D7153EEC9444BE0C8B133DFCCA04BD34B801BD566BB4BD7091973DFF72E9BDCD7C903D9451C73D76130D3E5D5F933DC90B43BE0CADFFBD86CCC43DB5FC243DF5BA19BEC5F3E2BD7664393EDEC9043E9FDAABBDA06546BD3ABA3BBE7BB262BB8C6714BEAA0218BE15BC2DBC1BB6EC3C4F69A1BD5EDFE93D27D9EFBD7ED0323E210D073E512F26BE7F3044BDB8460E3C4105E63C6CF53A3DBAAB9A3D11DF3C3CA84FC0BD6D80BA3DC2093DBEAC9BE9BD335445BD62FDBFBDEFE189BD9E8521BE9CAD27BDBD7F283D366200BEB1D021BC6A120D3E",
      torch_tensor_5_torch.float32: "0x04000000E211A2BC6E43AF3BE10188BC44881F3DBD9BFA3D"
    }
  }
#-}
