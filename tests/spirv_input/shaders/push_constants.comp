#version 450
layout(local_size_x = 4) in;
layout(push_constant) uniform Push { float bias; layout(offset = 16) vec3 scale; uint bits; mat2 turn; float table[4]; } push;
layout(binding = 0) buffer Data { vec4 items[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  items[i].xyz = items[i].xyz * push.scale + push.bias;
  items[i].w = (push.turn * items[i].xy).y + push.table[i & 3] + float(push.bits >> 28);
}
