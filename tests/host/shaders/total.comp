#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Adds STEP for each invocation, which is right only if LANES is the size of a subgroup.
#ifndef WIDTH
#define WIDTH 64
#endif
layout(local_size_x = WIDTH) in;
layout(constant_id = 1) const uint LANES = 32;
layout(constant_id = 2) const int STEP = 0;
layout(binding = 0) buffer Result { int result[]; };
shared int partial[WIDTH / LANES];
void main() {
  int sum = subgroupAdd(STEP);
  if (subgroupElect()) partial[gl_SubgroupID % partial.length()] = sum;
  barrier();
  if (gl_LocalInvocationIndex > 0) return;
  result[0] = 0;
  for (int i = 0; i < partial.length(); i++) result[0] += partial[i];
}
