#version 450
// Members with gaps between them, a float in the tail of a vec3, and copies of whole structs.
layout(local_size_x = 4) in;
struct Inner { vec2 uv; float weight; };
struct Particle { vec3 position; float mass; Inner inner[2]; bool alive; vec3 velocity; };
layout(std430, binding = 0) readonly buffer Source { float step; Particle items[]; } source;
layout(std430, binding = 1) buffer Result { Particle items[]; } result;
void main() {
  uint i = gl_GlobalInvocationID.x;
  Particle p = source.items[i];
  p.position += p.velocity * source.step;
  p.inner[i & 1] = p.inner[~i & 1];
  p.inner[0].uv[i & 1] = p.mass;
  p.alive = p.alive && p.mass > 0.0;
  result.items[i] = p;
}
