#version 450
layout(local_size_x = 4) in;
layout(binding = 0) coherent buffer Counters { uint bins[4]; int low; int high; uint bits[3]; volatile uint total; uint own[8]; };
shared uint arrived;
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (gl_LocalInvocationID.x == 0) arrived = 0;
  barrier();
  atomicAdd(arrived, i);
  atomicAdd(bins[i % 3], i + 1);
  atomicMin(low, -int(i));
  atomicMax(high, int(i) << 28);
  atomicAnd(bits[0], ~(1u << 24 + i));
  atomicOr(bits[1], 1u << i);
  atomicXor(bits[2], i * 37);
  for (uint seen = total, found; (found = atomicCompSwap(total, seen, seen + i)) != seen;) seen = found;
  memoryBarrierBuffer();
  barrier();
  atomicExchange(own[i], arrived);
}
