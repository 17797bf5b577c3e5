"builtin.module"() <{sym_name = "jit_generic_form"}> ({
  "func.func"() <{arg_attrs = [{}, {}, {}], function_type = (tensor<1x2x6x6xf32>, tensor<3x2x3x3xf32>, tensor<4xi32>) -> (tensor<3x3xf32>, tensor<3xi32>, tensor<3x10xcomplex<f32>>, tensor<3x2xf32>, tensor<3x2xi32>, tensor<5x20xf32>), res_attrs = [{jax.result_info = "result[0]"}, {jax.result_info = "result[1]"}, {jax.result_info = "result[2]"}, {jax.result_info = "result[3][0]"}, {jax.result_info = "result[3][1]"}, {jax.result_info = "result[4]"}], sym_name = "main", sym_visibility = "public"}> ({
  ^bb0(%arg16: tensor<1x2x6x6xf32>, %arg17: tensor<3x2x3x3xf32>, %arg18: tensor<4xi32>):
    %62 = "stablehlo.convolution"(%arg16, %arg17) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]>, feature_group_count = 1 : i64, lhs_dilation = array<i64: 1, 1>, padding = dense<[[1, 1], [0, 1]]> : tensor<2x2xi64>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>], rhs_dilation = array<i64: 1, 1>, window_reversal = array<i1: false, false>, window_strides = array<i64: 1, 2>}> : (tensor<1x2x6x6xf32>, tensor<3x2x3x3xf32>) -> tensor<1x3x6x3xf32>
    %63 = "stablehlo.reshape"(%62) : (tensor<1x3x6x3xf32>) -> tensor<3x18xf32>
    %64 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %65 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %66:4 = "stablehlo.while"(%arg18, %65, %64, %63) ({
    ^bb0(%arg23: tensor<4xi32>, %arg24: tensor<i32>, %arg25: tensor<i32>, %arg26: tensor<3x18xf32>):
      %79 = "stablehlo.constant"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
      %80 = "stablehlo.compare"(%arg24, %79) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "stablehlo.return"(%80) : (tensor<i1>) -> ()
    }, {
    ^bb0(%arg19: tensor<4xi32>, %arg20: tensor<i32>, %arg21: tensor<i32>, %arg22: tensor<3x18xf32>):
      %76:2 = "func.call"(%arg19, %arg21, %arg22) <{callee = @closed_call}> : (tensor<4xi32>, tensor<i32>, tensor<3x18xf32>) -> (tensor<i32>, tensor<3x18xf32>)
      %77 = "stablehlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
      %78 = "stablehlo.add"(%arg20, %77) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      "stablehlo.return"(%arg19, %78, %76#0, %76#1) : (tensor<4xi32>, tensor<i32>, tensor<i32>, tensor<3x18xf32>) -> ()
    }) : (tensor<4xi32>, tensor<i32>, tensor<i32>, tensor<3x18xf32>) -> (tensor<4xi32>, tensor<i32>, tensor<i32>, tensor<3x18xf32>)
    %67 = "stablehlo.transpose"(%66#3) <{permutation = array<i64: 1, 0>}> : (tensor<3x18xf32>) -> tensor<18x3xf32>
    %68 = "stablehlo.dot_general"(%66#3, %67) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<3x18xf32>, tensor<18x3xf32>) -> tensor<3x3xf32>
    %69 = "func.call"(%66#3) <{callee = @argmin}> : (tensor<3x18xf32>) -> tensor<3xi32>
    %70 = "func.call"(%66#3) <{callee = @fft}> : (tensor<3x18xf32>) -> tensor<3x10xcomplex<f32>>
    %71 = "stablehlo.slice"(%66#3) <{limit_indices = array<i64: 3, 9>, start_indices = array<i64: 0, 2>, strides = array<i64: 1, 1>}> : (tensor<3x18xf32>) -> tensor<3x7xf32>
    %72:2 = "chlo.top_k"(%71) <{k = 2 : i64}> : (tensor<3x7xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
    %73 = "func.call"(%66#3) <{callee = @sort}> : (tensor<3x18xf32>) -> tensor<3x18xf32>
    %74 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %75 = "func.call"(%73, %74) <{callee = @_pad}> : (tensor<3x18xf32>, tensor<i32>) -> tensor<5x20xf32>
    "func.return"(%68, %69, %70, %72#0, %72#1, %75) : (tensor<3x3xf32>, tensor<3xi32>, tensor<3x10xcomplex<f32>>, tensor<3x2xf32>, tensor<3x2xi32>, tensor<5x20xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<4xi32>, tensor<i32>, tensor<3x18xf32>) -> (tensor<i32>, tensor<3x18xf32>), res_attrs = [{}, {}], sym_name = "closed_call", sym_visibility = "private"}> ({
  ^bb0(%arg11: tensor<4xi32>, %arg12: tensor<i32>, %arg13: tensor<3x18xf32>):
    %32 = "stablehlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %33 = "stablehlo.add"(%arg12, %32) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %34 = "stablehlo.convert"(%arg12) : (tensor<i32>) -> tensor<i32>
    %35 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %36 = "stablehlo.compare"(%34, %35) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %37 = "stablehlo.constant"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
    %38 = "stablehlo.add"(%34, %37) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %39 = "stablehlo.select"(%36, %38, %34) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
    %40 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %41 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %42 = "stablehlo.compare"(%40, %41) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
    %43 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %44 = "stablehlo.constant"() <{value = dense<18> : tensor<i32>}> : () -> tensor<i32>
    %45 = "stablehlo.add"(%43, %44) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %46 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %47 = "stablehlo.select"(%42, %45, %46) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
    %48 = "stablehlo.dynamic_slice"(%arg13, %39, %47) <{slice_sizes = array<i64: 1, 18>}> : (tensor<3x18xf32>, tensor<i32>, tensor<i32>) -> tensor<1x18xf32>
    %49 = "stablehlo.reshape"(%48) : (tensor<1x18xf32>) -> tensor<18xf32>
    %50 = "chlo.atan"(%49) : (tensor<18xf32>) -> tensor<18xf32>
    %51 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %52 = "stablehlo.broadcast_in_dim"(%51) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<4xi32>
    %53 = "stablehlo.compare"(%arg11, %52) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
    %54 = "stablehlo.constant"() <{value = dense<3> : tensor<i32>}> : () -> tensor<i32>
    %55 = "stablehlo.broadcast_in_dim"(%54) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<4xi32>
    %56 = "stablehlo.add"(%arg11, %55) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
    %57 = "stablehlo.select"(%53, %56, %arg11) : (tensor<4xi1>, tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
    %58 = "stablehlo.broadcast_in_dim"(%57) <{broadcast_dimensions = array<i64: 0>}> : (tensor<4xi32>) -> tensor<4x1xi32>
    %59 = "stablehlo.broadcast_in_dim"(%50) <{broadcast_dimensions = array<i64: 1>}> : (tensor<18xf32>) -> tensor<4x18xf32>
    %60 = "stablehlo.scatter"(%arg13, %58, %59) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = false}> ({
    ^bb0(%arg14: tensor<f32>, %arg15: tensor<f32>):
      %61 = "stablehlo.add"(%arg14, %arg15) : (tensor<f32>, tensor<f32>) -> tensor<f32>
      "stablehlo.return"(%61) : (tensor<f32>) -> ()
    }) : (tensor<3x18xf32>, tensor<4x1xi32>, tensor<4x18xf32>) -> tensor<3x18xf32>
    "func.return"(%33, %60) : (tensor<i32>, tensor<3x18xf32>) -> ()
  }) : () -> ()
  "func.func"() <{function_type = (tensor<3x18xf32>) -> tensor<3xi32>, sym_name = "argmin", sym_visibility = "private"}> ({
  ^bb0(%arg6: tensor<3x18xf32>):
    %19 = "stablehlo.iota"() <{iota_dimension = 1 : i64}> : () -> tensor<3x18xi32>
    %20 = "stablehlo.constant"() <{value = dense<0x7F800000> : tensor<f32>}> : () -> tensor<f32>
    %21 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
    %22:2 = "stablehlo.reduce"(%arg6, %19, %20, %21) <{dimensions = array<i64: 1>}> ({
    ^bb0(%arg7: tensor<f32>, %arg8: tensor<i32>, %arg9: tensor<f32>, %arg10: tensor<i32>):
      %23 = "stablehlo.compare"(%arg7, %arg9) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %24 = "stablehlo.compare"(%arg7, %arg7) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction NE>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %25 = "stablehlo.or"(%23, %24) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      %26 = "stablehlo.compare"(%arg7, %arg9) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction EQ>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %27 = "stablehlo.compare"(%arg8, %arg10) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
      %28 = "stablehlo.and"(%26, %27) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      %29 = "stablehlo.or"(%25, %28) : (tensor<i1>, tensor<i1>) -> tensor<i1>
      %30 = "stablehlo.select"(%25, %arg7, %arg9) : (tensor<i1>, tensor<f32>, tensor<f32>) -> tensor<f32>
      %31 = "stablehlo.select"(%29, %arg8, %arg10) : (tensor<i1>, tensor<i32>, tensor<i32>) -> tensor<i32>
      "stablehlo.return"(%30, %31) : (tensor<f32>, tensor<i32>) -> ()
    }) : (tensor<3x18xf32>, tensor<3x18xi32>, tensor<f32>, tensor<i32>) -> (tensor<3xf32>, tensor<3xi32>)
    "func.return"(%22#1) : (tensor<3xi32>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}], function_type = (tensor<3x18xf32>) -> tensor<3x10xcomplex<f32>>, res_attrs = [{}], sym_name = "fft", sym_visibility = "private"}> ({
  ^bb0(%arg5: tensor<3x18xf32>):
    %18 = "stablehlo.fft"(%arg5) <{fft_length = array<i64: 18>, fft_type = #stablehlo<fft_type RFFT>}> : (tensor<3x18xf32>) -> tensor<3x10xcomplex<f32>>
    "func.return"(%18) : (tensor<3x10xcomplex<f32>>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}], function_type = (tensor<3x18xf32>) -> tensor<3x18xf32>, res_attrs = [{}], sym_name = "sort", sym_visibility = "private"}> ({
  ^bb0(%arg2: tensor<3x18xf32>):
    %2 = "stablehlo.sort"(%arg2) <{dimension = 1 : i64, is_stable = true}> ({
    ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
      %3 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
      %4 = "stablehlo.compare"(%arg3, %3) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction EQ>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %5 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
      %6 = "stablehlo.select"(%4, %5, %arg3) : (tensor<i1>, tensor<f32>, tensor<f32>) -> tensor<f32>
      %7 = "stablehlo.compare"(%arg3, %arg3) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction NE>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %8 = "stablehlo.constant"() <{value = dense<0x7FC00000> : tensor<f32>}> : () -> tensor<f32>
      %9 = "stablehlo.select"(%7, %8, %6) : (tensor<i1>, tensor<f32>, tensor<f32>) -> tensor<f32>
      %10 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
      %11 = "stablehlo.compare"(%arg4, %10) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction EQ>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %12 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
      %13 = "stablehlo.select"(%11, %12, %arg4) : (tensor<i1>, tensor<f32>, tensor<f32>) -> tensor<f32>
      %14 = "stablehlo.compare"(%arg4, %arg4) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction NE>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      %15 = "stablehlo.constant"() <{value = dense<0x7FC00000> : tensor<f32>}> : () -> tensor<f32>
      %16 = "stablehlo.select"(%14, %15, %13) : (tensor<i1>, tensor<f32>, tensor<f32>) -> tensor<f32>
      %17 = "stablehlo.compare"(%9, %16) <{compare_type = #stablehlo<comparison_type TOTALORDER>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<f32>, tensor<f32>) -> tensor<i1>
      "stablehlo.return"(%17) : (tensor<i1>) -> ()
    }) : (tensor<3x18xf32>) -> tensor<3x18xf32>
    "func.return"(%2) : (tensor<3x18xf32>) -> ()
  }) : () -> ()
  "func.func"() <{arg_attrs = [{}, {}], function_type = (tensor<3x18xf32>, tensor<i32>) -> tensor<5x20xf32>, res_attrs = [{}], sym_name = "_pad", sym_visibility = "private"}> ({
  ^bb0(%arg0: tensor<3x18xf32>, %arg1: tensor<i32>):
    %0 = "stablehlo.convert"(%arg1) : (tensor<i32>) -> tensor<f32>
    %1 = "stablehlo.pad"(%arg0, %0) <{edge_padding_high = array<i64: 1, 1>, edge_padding_low = array<i64: 1, 1>, interior_padding = array<i64: 0, 0>}> : (tensor<3x18xf32>, tensor<f32>) -> tensor<5x20xf32>
    "func.return"(%1) : (tensor<5x20xf32>) -> ()
  }) : () -> ()
}) {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} : () -> ()
