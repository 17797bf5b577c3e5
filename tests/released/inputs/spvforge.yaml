# Each key of version 1.
version: 1
output: made
targets:
  plain: vulkan1.0
  desktop:
    api: vulkan
    version: 1.2
    capabilities: [Int64]
    extensions: [SPV_KHR_non_semantic_info]
    index_bits: 64
    limits:
      max_compute_workgroup_invocations: 128
      max_compute_workgroup_size: [128, 128, 64]
      max_compute_shared_memory_size: 16384
      max_storage_buffers: 4
      max_push_constants_size: 128
      subgroup_size: 8
kernels:
  - sources: "*.mlir"
    exclude: fill.mlir
    targets: [plain, desktop, opencl2.0]
    emit: [spv, json]
    validate: true
  - sources: fill.mlir
    targets: desktop
    defines: {TYPE: f32}
    variants: {float: {}, int: {TYPE: i32}}
    emit: [spv, ll, json, h, o]
    debug: true
    index_bits: 32
    workgroup_size: [8, 2]
    restrict: true
    scalars: push-constants
    symbol_prefix: my_
    cpu: x86-64-v2
    triple: x86_64-unknown-linux-gnu
    split_input_file: true
  - sources: shader.spv
    targets: desktop
    emit: json
    spec: {3: 9}
