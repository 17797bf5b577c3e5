#version 450
// The host chooses the workgroup size. There is a gap in the bindings, a uniform buffer and a push-constant block.
layout(local_size_x = 2, local_size_x_id = 7) in;
layout(constant_id = 3) const int bias = 0;
layout(push_constant) uniform Push { int step; int start; } push;
layout(binding = 0) uniform Scale { int scale; };
layout(binding = 2) buffer Counts { int total; int items[]; } counts;
void main() {
  counts.items[gl_GlobalInvocationID.x] = (push.start + push.step * int(gl_LocalInvocationID.x)) * scale + bias;
  if (gl_GlobalInvocationID.x == 0) counts.total = counts.items.length();
}
