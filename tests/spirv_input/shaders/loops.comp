#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint items[]; };
const uint primes[8] = uint[](2, 3, 5, 7, 11, 13, 17, 19);
const uvec2 pairs[3] = uvec2[](uvec2(1, 2), uvec2(3, 4), uvec2(5, 6));
void main() {
  uint i = gl_GlobalInvocationID.x, n = 27 + i, steps = 0;
  do { n = (n & 1) == 0 ? n / 2 : 3 * n + 1; } while (++steps < 60 && n != 1);
  while (true) {
    if (n % primes[steps & 7] == 0 || steps == 0) break;
    if (--steps % 3 == 0) continue;
    n += pairs[steps % 3][i & 1];
  }
  items[i] = n << 8 | steps;
}
