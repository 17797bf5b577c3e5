// softmax(Q K' / 8) V in one pass over n keys, for heads of 64 in f16. A subgroup takes a query, and its lanes share
// out the keys. Each lane keeps its greatest score, and sums that are relative to it.
!halves = memref<?x64xf16, #spirv.storage_class<StorageBuffer>>
!floats = memref<?x64xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @attention(%count: i32, %queries: !halves, %keys: !halves, %values: !halves, %out: !floats) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %eighth = arith.constant 0.125 : f32
      %lowest = arith.constant -3.0e38 : f32
      %zeros = arith.constant dense<0.0> : vector<64xf32>
      %n = arith.index_cast %count : i32 to index
      %lane = gpu.lane_id
      %lanes = gpu.subgroup_size : index
      %subgroup = gpu.subgroup_id : index
      %subgroups = gpu.num_subgroups : index
      %group = gpu.block_id x
      %groups = gpu.grid_dim x
      %earlier = arith.muli %group, %subgroups : index
      %first = arith.addi %earlier, %subgroup : index
      %stride = arith.muli %groups, %subgroups : index
      scf.for %i = %first to %n step %stride {
        %narrow_query = vector.load %queries[%i, %c0] : !halves, vector<64xf16>
        %query = arith.extf %narrow_query : vector<64xf16> to vector<64xf32>
        %own:3 = scf.for %j = %lane to %n step %lanes
            iter_args(%peak = %lowest, %mass = %zero, %mix = %zeros) -> (f32, f32, vector<64xf32>) {
          %narrow_key = vector.load %keys[%j, %c0] : !halves, vector<64xf16>
          %key = arith.extf %narrow_key : vector<64xf16> to vector<64xf32>
          %products = arith.mulf %query, %key : vector<64xf32>
          %dot = vector.reduction <add>, %products : vector<64xf32> into f32
          %score = arith.mulf %dot, %eighth : f32
          %next_peak = arith.maxnumf %peak, %score : f32
          %drop = arith.subf %peak, %next_peak : f32
          %decay = math.exp %drop : f32
          %below = arith.subf %score, %next_peak : f32
          %weight = math.exp %below : f32
          %next_mass = math.fma %mass, %decay, %weight : f32
          %narrow_value = vector.load %values[%j, %c0] : !halves, vector<64xf16>
          %value = arith.extf %narrow_value : vector<64xf16> to vector<64xf32>
          %decays = vector.broadcast %decay : f32 to vector<64xf32>
          %weights = vector.broadcast %weight : f32 to vector<64xf32>
          %faded = arith.mulf %mix, %decays : vector<64xf32>
          %next_mix = vector.fma %weights, %value, %faded : vector<64xf32>
          scf.yield %next_peak, %next_mass, %next_mix : f32, f32, vector<64xf32>
        }
        %top = gpu.subgroup_reduce maxnumf %own#0 : (f32) -> f32
        %gap = arith.subf %own#0, %top : f32
        %factor = math.exp %gap : f32
        %own_mass = arith.mulf %own#1, %factor : f32
        %total = gpu.subgroup_reduce add %own_mass : (f32) -> f32
        %share = arith.divf %factor, %total : f32
        %shares = vector.broadcast %share : f32 to vector<64xf32>
        %own_mix = arith.mulf %own#2, %shares : vector<64xf32>
        %result = gpu.subgroup_reduce add %own_mix : (vector<64xf32>) -> vector<64xf32>
        %is_first = arith.cmpi eq, %lane, %c0 : index
        scf.if %is_first {
          vector.store %result, %out[%i, %c0] : !floats, vector<64xf32>
        }
      }
      gpu.return
    }
  }
}
