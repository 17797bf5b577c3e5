#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { vec4 items[]; };
struct Range { float low; float high; };
int calls = 10;
void order(inout float a, inout float b) { calls++; if (a > b) { float t = a; a = b; b = t; } }
void sort(inout float v[4], out Range range) {
  for (int pass = 0; pass < 3; pass++)
    for (int k = 0; k < 3 - pass; k++) order(v[k], v[k + 1]);
  range = Range(v[0], v[3]);
}
bool split(vec2 v, out vec2 whole) { whole = floor(v); return whole == v; }
void main() {
  uint i = gl_GlobalInvocationID.x;
  float v[4] = float[](items[i].x, items[i].y, items[i].z, items[i].w);
  Range range;
  sort(v, range);
  items[i] = vec4(v[0], v[1], v[2], v[3]);
  vec4 more = vec4(range.high - range.low, calls, 0, 0);
  if (split(vec2(v[1], v[2]), more.wz) || calls++ > 15) more.x += calls;
  items[i + 8] = more;
}
