#version 450
layout(binding = 0, rgba8) uniform writeonly image2D target;
layout(set = 2, binding = 1) uniform sampler2D sources[4];
layout(push_constant) uniform Push { vec2 at; };
void main() { imageStore(target, ivec2(gl_GlobalInvocationID), textureLod(sources[2], at, 0)); }
