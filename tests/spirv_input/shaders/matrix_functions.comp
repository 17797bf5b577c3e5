#version 450
// Approximate.
layout(local_size_x = 4) in;
layout(binding = 0) buffer Source { mat4 items[]; } source;
struct Item { mat4 inverse4; mat3 inverse3; mat2 inverse2; mat3x2 outer; vec3 determinants; };
layout(binding = 1) buffer Result { Item items[]; } result;
void main() {
  uint i = gl_GlobalInvocationID.x;
  mat4 m = source.items[i] + mat4(9.0);
  vec3 determinants = vec3(determinant(m), determinant(mat3(m)), determinant(mat2(m)));
  result.items[i] = Item(inverse(m), inverse(mat3(m)), inverse(mat2(m)), outerProduct(m[0].xy, m[1].xyz), determinants);
}
