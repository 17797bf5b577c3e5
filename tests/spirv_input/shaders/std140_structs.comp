#version 450
// Arrays whose stride is 16 bytes whatever their element, in uniform and storage buffers.
layout(local_size_x = 4) in;
struct Light { float power; vec2 span[2]; };
layout(std140, binding = 0) uniform Scene { float weights[8]; Light lights[3]; vec3 tint; float gain; } scene;
layout(std140, binding = 1) buffer Result { float sums[8]; Light copies[8]; } result;
void main() {
  uint i = gl_GlobalInvocationID.x;
  Light light = scene.lights[i % 3];
  result.sums[i] = scene.weights[7 - i] * light.power + dot(scene.tint, vec3(light.span[i & 1], scene.gain));
  result.copies[i] = light;
}
