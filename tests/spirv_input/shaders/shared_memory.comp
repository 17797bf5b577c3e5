#version 450
// A prefix sum, with its barriers inside a loop inside a function.
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0) buffer Data { float items[]; };
shared struct { float sums[8]; bool done; } tile;
float scan(float value) {
  uint me = gl_LocalInvocationIndex;
  tile.sums[me] = value;
  for (uint reach = 1; reach < 8; reach *= 2) {
    memoryBarrierShared();
    barrier();
    value += me >= reach ? tile.sums[me - reach] : 0.0;
    barrier();
    tile.sums[me] = value;
  }
  return value;
}
void main() {
  uint i = gl_WorkGroupID.x * 8 + gl_LocalInvocationIndex;
  if (gl_LocalInvocationIndex == 7) tile.done = gl_NumWorkGroups.x == 2;
  float sum = scan(items[i]);
  items[i] = tile.done ? sum : -1.0;
}
