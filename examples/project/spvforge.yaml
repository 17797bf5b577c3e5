# `spvforge build` and `scons` both build this into build/<target>/kernels/.
targets:
  desktop:
    api: vulkan
    version: 1.2
    capabilities: [Int64, Float64]
  phone:
    api: vulkan
    version: 1.1
    limits:
      max_compute_workgroup_invocations: 128
      max_compute_shared_memory_size: 16384
      max_storage_buffers: 4

kernels:
  - sources: kernels/*.mlir
    exclude: kernels/transpose.mlir
    targets: [desktop, phone, opencl2.0]

  - sources: kernels/transpose.mlir
    targets: [desktop, phone]
    variants:
      f32_t8: {TYPE: f32, TILE: 8}
      i32_t8: {TYPE: i32, TILE: 8}

  # 16 x 16 invocations are past the phone's limit, and would be an error there.
  - sources: kernels/transpose.mlir
    targets: desktop
    variants:
      f32_t16: {TYPE: f32, TILE: 16}
