#version 450
// The runtime must enable this extension, which no kernel from MLIR uses.
#extension GL_EXT_expect_assume : require
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Count { int count[]; };
void main() { if (expectEXT(gl_LocalInvocationIndex < 9, true)) atomicAdd(count[0], 1); }
