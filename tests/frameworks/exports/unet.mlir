#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
module {
  func.func @main(%arg0: tensor<1x1x12x16xf32>) -> tensor<1x2x12x16xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %cst_1 = arith.constant 5.000000e-01 : f32
    %cst_2 = arith.constant 0xFF800000 : f32
    %cst_3 = arith.constant dense_resource<torch_tensor_2_torch.float32> : tensor<2xf32>
    %cst_4 = arith.constant dense_resource<torch_tensor_2_8_1_1_torch.float32> : tensor<2x8x1x1xf32>
    %cst_5 = arith.constant dense_resource<torch_tensor_4_torch.float32_1> : tensor<4xf32>
    %cst_6 = arith.constant dense_resource<torch_tensor_6_4_2_2_torch.float32> : tensor<6x4x2x2xf32>
    %cst_7 = arith.constant dense_resource<torch_tensor_6_torch.float32> : tensor<6xf32>
    %cst_8 = arith.constant dense_resource<torch_tensor_6_4_3_3_torch.float32> : tensor<6x4x3x3xf32>
    %cst_9 = arith.constant dense_resource<torch_tensor_4_1_3_3_torch.float32> : tensor<4x1x3x3xf32>
    %cst_10 = arith.constant dense_resource<torch_tensor_4_torch.float32> : tensor<4xf32>
    %cst_11 = arith.constant 1.41421354 : f32
    %c1 = arith.constant 1 : index
    %padded = tensor.pad %arg0 low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<1x1x12x16xf32> to tensor<1x1x14x18xf32>
    %0 = tensor.empty() : tensor<1x4x12x16xf32>
    %broadcasted = linalg.broadcast ins(%cst_10 : tensor<4xf32>) outs(%0 : tensor<1x4x12x16xf32>) dimensions = [0, 2, 3] 
    %1 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%padded, %cst_9 : tensor<1x1x14x18xf32>, tensor<4x1x3x3xf32>) outs(%broadcasted : tensor<1x4x12x16xf32>) -> tensor<1x4x12x16xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%1 : tensor<1x4x12x16xf32>) outs(%0 : tensor<1x4x12x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.divf %in, %cst_11 : f32
      %20 = math.erf %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.mulf %21, %cst_1 : f32
      %23 = arith.mulf %in, %22 : f32
      linalg.yield %23 : f32
    } -> tensor<1x4x12x16xf32>
    %3 = tensor.empty() : tensor<1x4x6x8xf32>
    %4 = linalg.fill ins(%cst_2 : f32) outs(%3 : tensor<1x4x6x8xf32>) -> tensor<1x4x6x8xf32>
    %5 = tensor.empty() : tensor<2x2xf32>
    %6 = linalg.pooling_nchw_max {dilations = dense<1> : vector<2xi64>, strides = dense<2> : vector<2xi64>} ins(%2, %5 : tensor<1x4x12x16xf32>, tensor<2x2xf32>) outs(%4 : tensor<1x4x6x8xf32>) -> tensor<1x4x6x8xf32>
    %padded_12 = tensor.pad %6 low[0, 0, 1, 1] high[0, 0, 1, 1] {
    ^bb0(%arg1: index, %arg2: index, %arg3: index, %arg4: index):
      tensor.yield %cst : f32
    } : tensor<1x4x6x8xf32> to tensor<1x4x8x10xf32>
    %7 = tensor.empty() : tensor<1x6x6x8xf32>
    %broadcasted_13 = linalg.broadcast ins(%cst_7 : tensor<6xf32>) outs(%7 : tensor<1x6x6x8xf32>) dimensions = [0, 2, 3] 
    %8 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%padded_12, %cst_8 : tensor<1x4x8x10xf32>, tensor<6x4x3x3xf32>) outs(%broadcasted_13 : tensor<1x6x6x8xf32>) -> tensor<1x6x6x8xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%8 : tensor<1x6x6x8xf32>) outs(%7 : tensor<1x6x6x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.cmpf ugt, %in, %cst : f32
      %20 = arith.select %19, %in, %cst : f32
      linalg.yield %20 : f32
    } -> tensor<1x6x6x8xf32>
    %10 = tensor.empty() : tensor<4x6x2x2xf32>
    %11 = linalg.fill ins(%cst : f32) outs(%10 : tensor<4x6x2x2xf32>) -> tensor<4x6x2x2xf32>
    %12 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} outs(%11 : tensor<4x6x2x2xf32>) {
    ^bb0(%out: f32):
      %19 = linalg.index 0 : index
      %20 = linalg.index 1 : index
      %21 = linalg.index 2 : index
      %22 = linalg.index 3 : index
      %23 = arith.subi %c1, %21 : index
      %24 = arith.subi %c1, %22 : index
      %extracted = tensor.extract %cst_6[%20, %19, %23, %24] : tensor<6x4x2x2xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x6x2x2xf32>
    %13 = tensor.empty() : tensor<1x6x13x17xf32>
    %14 = linalg.fill ins(%cst : f32) outs(%13 : tensor<1x6x13x17xf32>) -> tensor<1x6x13x17xf32>
    %inserted_slice = tensor.insert_slice %9 into %14[0, 0, 1, 1] [1, 6, 6, 8] [1, 1, 2, 2] : tensor<1x6x6x8xf32> into tensor<1x6x13x17xf32>
    %broadcasted_14 = linalg.broadcast ins(%cst_5 : tensor<4xf32>) outs(%0 : tensor<1x4x12x16xf32>) dimensions = [0, 2, 3] 
    %15 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%inserted_slice, %12 : tensor<1x6x13x17xf32>, tensor<4x6x2x2xf32>) outs(%broadcasted_14 : tensor<1x4x12x16xf32>) -> tensor<1x4x12x16xf32>
    %concat = tensor.concat dim(1) %15, %2 : (tensor<1x4x12x16xf32>, tensor<1x4x12x16xf32>) -> tensor<1x8x12x16xf32>
    %16 = tensor.empty() : tensor<1x2x12x16xf32>
    %broadcasted_15 = linalg.broadcast ins(%cst_3 : tensor<2xf32>) outs(%16 : tensor<1x2x12x16xf32>) dimensions = [0, 2, 3] 
    %17 = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>} ins(%concat, %cst_4 : tensor<1x8x12x16xf32>, tensor<2x8x1x1xf32>) outs(%broadcasted_15 : tensor<1x2x12x16xf32>) -> tensor<1x2x12x16xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%17 : tensor<1x2x12x16xf32>) outs(%16 : tensor<1x2x12x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.negf %in : f32
      %20 = math.exp %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.divf %cst_0, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<1x2x12x16xf32>
    return %18 : tensor<1x2x12x16xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_2_torch.float32: "0x040000009994813E1CC58B3E",
      torch_tensor_2_8_1_1_torch.float32: "0x040000005E5E91BECBE88E3E36E0433ECFD5A93EB804913E93A8A1BE031177BE20FF69BD9E1E6BBEFC657B3E1EDA88BEA2A330BE98E1AEBEBD8B4DBE63E2943E1E36943E",
      torch_tensor_4_torch.float32_1: "0x04000000FECE32BE8846673D20352DBEBA8D7CBE",
      torch_tensor_6_4_2_2_torch.float32: "0x040000002492073E507C443ED8B6B93DC4FCAABDD4138FBD9842973DDE70523E74358B3D1C40F2BDFCADF0BD420A72BEB03B5D3DA8A90FBE503E64BEFA7A603ED03F26BED0FBE8BC48AF923DE07D023CFA412CBE2CEE4EBE980D4C3E30BF263D4662543EA8A4ABBDF8CF963D182A6ABD602736BC52EA1BBEAC28AD3D80E0A13D40FDA8BBC04C66BD58CE1DBE1409313E94923EBEACBFD13D6C29ACBD0C06F7BDE0F4373D22FB04BE40EF6B3D1018493DCA133EBE987E2A3D6413DA3D5CAACA3D58E600BD9ADD51BE90DA1DBD50D2B13D2CD1BABD7458C23D867C2A3EBAAB05BE8093213B24B6D33D9084A03C9012AB3C70B9FF3CFA4049BEE0F2A03CB445313E64AF663ED876163E1838093D7C1CEF3DDC13F9BDEC2454BECA235CBE5A637F3E8E81223EB2F430BEF450C83DAA52413EC2E67F3E58D85F3E4456463EF0C26ABDA0AEB3BD4230523E0A750F3E300E1ABEFE25663E9060F73D008E0B3E6A7420BE88E4923DEC7CB3BDFC06483E584238BDF853C73D80E2353DF8D6D93DE0FDADBDF4A2F93D",
      torch_tensor_6_torch.float32: "0x04000000EF2729BE68139A3D16EEA3BD16C9E3BD83A4C4BD6E40C43D",
      torch_tensor_6_4_3_3_torch.float32: "0x040000002B9C0F3CF8FEAEBD56FEE63CBF591FBECEA2F6BDB3F7AFBD335CD73D8821C83D306197BDD60EC5BBAB4DDA3D57AA293E1878873D6072B83CFEDBE43D56FAC8BDF66BFE3C9E5104BECB92ECBDC353B0BDB3719A3D5045893D8E30CABD0B3D4E3DE861BB3D2B54ACBCAB85D03B562D1E3D56C1D33D86DF233E0F8503BE3B2D7ABDBB25863DE0670D3EF083143EC296163E50DC073DA66814BE6B337B3C3B8AD5BDB30D1FBED4A2173EA0C4013EAA3E2ABE608DFF3C0B01E6BC4BAEE0BC683F9CBD0843833D462CCABD7B427A3D739DAC3DD059F43DB6417F3D32EA28BE006CDDBDD06EAA3D10E20E3D642205BEE08BC4BDF78D203E1BFFE53D76D494BD1BD12BBDA69322BE565344BBA68500BE17A503BE6B7516BC80FFCC3C4EC98BBD208ACA3DF6B6CFBD9BDB1A3E6BEAE93D98EB0FBEB0E729BD006EF63B2034C73C36E9213DE8F2853D4091233CDE8BA6BDE383A13D3AB623BE804FCABD50E42ABD9E44A6BDD0D16EBDD2E10BBEAB3611BDA6EC113DF35DDEBDD6220CBC0058F43D4B5B8CBC56C8973B56926BBCB6280A3D8008D93DD2A9213E08C4D83D8308223E807C45BC445019BE80D1A1BD686AE83DAB9C8DBA93A8A9BDACC802BE00B81FBE480B10BE4B780ABD7330BB3DF089B83DAC9824BEE8EAD43D5C8C05BEA05210BDBE668ABDF67D03BD600906BDD22519BE2E5C13BE8BA5D5BC00410D3B260F9BBD7B94803D279C19BE004938BC6C16163E263A8BBDCF1C1A3EF63A773D1F051ABEF0F5D73D4B8D9DBCA05F98BD6379083E38EA09BECB81923CD6ED0EBD1EC0F33D0B903E3D3303A43D0017713D002A24BD8B910FBDABA40CBE10F3B83D6F81073E7B8CE93DE6C4F0BD2B93F33B169EF0BD0BE6BBBD96E5C6BD464C693DB067CBBD564D6EBB80BFE53B0608DC3DA70201BE5B54EABDFB32C6BD1EE9EE3D106575BD96F40F3E80DB763D00E3AC3C009EA2BA5BF306BDAB4DAB3C20E21BBDAB7E99BA0035AE3C107F05BE4EE7B2BDE6CF093E04810ABE2B1444BC80D4283EC09A763D80A09A3BC4E613BEC816A93D0B20F3BDE0C841BDBB0B65BD4B30CABC56F3EE3A64C40C3E5672AA3C6BDD183E40CCD03DB3CBD7BDE316993D8649F1BD68AA90BDABC9483D4069613DF709003EE0C25BBDABE28B39F8B9AF3DE70C25BE03C7F63DCB200DBEAB8A163B2B21E8BC63C5B3BD2075B43CA2200D3E8B8E47BDC8A5CABD067A7CBD",
      torch_tensor_4_1_3_3_torch.float32: "0x04000000568D23BB281B373E64778CBE56337BBE4E7703BEE60FB73DAB69D8BBDF51873E9654F2BC66A4B43D904FCEBD4B3086BDD00BA3BE180F62BE9BB40CBEAB4E4A3CEBF0063ECBCE4C3E666767BE53A314BECBF4F73D34B88D3E307E8CBD7B6C7F3EAB115CBDB678103DDC889A3E8A529EBEDEE156BED6D3ACBD3E0D05BEC674933ECE3E5DBE80201DBE23786EBEFAD69FBE",
      torch_tensor_4_torch.float32: "0x04000000064047BE6AB4923E284F183E566F253E"
    }
  }
#-}
