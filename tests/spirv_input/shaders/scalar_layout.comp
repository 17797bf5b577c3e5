#version 450
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 4) in;
struct Vertex { float weight; vec3 position; mat3 frame; vec2 uv; };
layout(scalar, binding = 0) buffer Data { vec3 offsets[3]; Vertex items[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  items[i].position = items[i].frame * offsets[i % 3] * items[i].weight;
  items[i].uv = items[i].uv.yx;
}
