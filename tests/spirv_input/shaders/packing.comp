#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Source { vec4 items[]; } source;
layout(binding = 1) buffer Result { uvec4 items[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  vec4 a = source.items[i] + 0.03125;
  items[3 * i] = uvec4(packUnorm4x8(a), packSnorm4x8(a), packUnorm2x16(a.xy), packSnorm2x16(a.zw));
  items[3 * i + 1] = uvec4(packHalf2x16(a.xy), floatBitsToUint(unpackHalf2x16(0xC1003555u + i)), isinf(1.0 / floor(a.x)));
  items[3 * i + 2] = uvec4(unpackDouble2x32(packDouble2x32(uvec2(i, 0x40091EB8u)) * a.x), int(a.y * 9.0), uint(abs(a.z) * 9.0));
}
