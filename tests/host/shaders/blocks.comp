#version 450
// Copies out a member of each kind.
struct Light { vec3 at; float power; vec2 range; };
layout(binding = 0) uniform Scene {
  float weights[3];
  mat3 turn;
  layout(row_major) mat3x2 rows;
  bool on;
  Light lights[2];
  Light sun;
  ivec3 corners[2][2];
};
layout(push_constant) uniform Push { layout(offset = 8) uint N; int register; double auto; vec2 padding0; mat2 small; } p;
layout(binding = 1) buffer Found { float o[]; };
void main() {
  o[0] = weights[2], o[1] = turn[2][1], o[2] = rows[2][1], o[3] = on ? 4 : 0, o[4] = lights[1].at.z;
  o[5] = lights[1].power, o[6] = lights[0].range.y, o[7] = sun.power, o[8] = corners[1][0].z;
  o[9] = p.N, o[10] = -p.register, o[11] = float(p.auto), o[12] = p.padding0.y, o[13] = p.small[1][0];
}
