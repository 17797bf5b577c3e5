#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Result { uvec4 items[]; };
void main() {
  uint i = gl_GlobalInvocationID.x, x = i * 0x9E3779B9u, y = ~x * 0x85EBCA6Bu, carry, borrow, high, low;
  int s = int(x), sh, sl, at = int(i) * 4;
  uint sum = uaddCarry(x, y, carry), difference = usubBorrow(x, y, borrow);
  umulExtended(x, y, high, low);
  imulExtended(s, int(y), sh, sl);
  i *= 8;
  items[i] = uvec4(sum, carry, difference, borrow);
  items[i + 1] = uvec4(high, low, sh, sl);
  items[i + 2] = uvec4(findLSB(x), findMSB(x), findMSB(s), bitCount(y));
  items[i + 3] = uvec4(bitfieldReverse(y), bitfieldExtract(y, at, 4), bitfieldExtract(s, at, 3), bitfieldInsert(x, y, 0, at + 4));
  items[i + 4] = uvec4(abs(s), sign(s), clamp(s, -9, 1 << 30), clamp(x, 9u, 3u << 30));
  items[i + 5] = uvec4(s / 7, s >> at, x % 1000u, bitfieldExtract(s, 0, at));
  items[i + 6] = mix(uvec4(x), uvec4(y), lessThan(ivec4(s), ivec4(0, 1, -1, 1 << 30)));
  items[i + 7] = uvec4(any(equal(uvec2(x, y), uvec2(0))), all(greaterThan(ivec2(s, y), ivec2(0))), min(x, y), max(s, 5));
}
