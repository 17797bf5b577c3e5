targets:
  wide:
    api: vulkan
    version: "1.2"
    capabilities: [Int64]
    index_bits: 64
