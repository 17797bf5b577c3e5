#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 4) in;
struct Mixed { uint8_t tag; int16_t count; f16vec3 colour; int64_t total; double ratio; i8vec2 pair; };
layout(binding = 0) buffer Data { Mixed items[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  Mixed m = items[i];
  m.tag += uint8_t(250 + i);
  m.count = m.count / int16_t(-3) >> 2;
  m.colour = f16vec3(i, 0.5, -2.0) * float16_t(1.5);
  m.total = (m.total >> 7) * int64_t(m.count);
  m.ratio = double(i) / 4.0lf;
  m.pair = unpack8(m.count).yx;
  items[i] = m;
}
