#version 450
// Cases that fall through, share a block, and leave the loop or the function.
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int items[]; };
int classify(int n) {
  switch (n) {
    case -2: return 100;
    case 0: case 1: n += 7;
    case 2: n *= 3; break;
    default: n = -n;
    case 5: n ^= 9;
  }
  return n;
}
void main() {
  int i = int(gl_GlobalInvocationID.x), total = 0;
  for (int k = -3; k < 7; k++) {
    switch ((k + i) & 3) {
      case 0: continue;
      case 1: if (k > i) break; total += 1000;
      default: total += classify(k + i);
    }
    if (total > 2500) { items[i + 8] = k; return; }
  }
  items[i] = total;
}
