#version 450
// The benchmark's kernels in GLSL; -D picks one. `precise` forbids fusing and reassociation.

#if defined(QUANTISED_MATVEC) || defined(ATTENTION)
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif

#define SCALAR(i, type, name) layout(binding = i) readonly buffer Argument##i { type name; };
#define INPUT(i, name) layout(binding = i) readonly buffer Argument##i { float name[]; };
#define INPUT_OF(i, type, name) layout(binding = i) readonly buffer Argument##i { type name[]; };
#define OUTPUT(i, type, name) layout(binding = i) buffer Argument##i { type name[]; };

SCALAR(0, int, count)

#if defined(AXPY)
layout(local_size_x = 64) in;
SCALAR(1, float, a) INPUT(2, x) OUTPUT(3, float, y)

void main() {
  int i = int(gl_GlobalInvocationID.x);
  if (i < count) {
    precise float sum = a * x[i] + y[i];
    y[i] = sum;
  }
}

#elif defined(STENCIL)
layout(local_size_x = 16, local_size_y = 16) in;
INPUT(1, old) OUTPUT(2, float, new)

void main() {
  int n = count, x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y), at = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1) {
    precise float mean = (old[at] + old[at - 1] + old[at + 1] + old[at - n] + old[at + n]) * 0.2;
    new[at] = mean;
  }
}

#elif defined(MATMUL)
layout(local_size_x = 16, local_size_y = 16) in;
INPUT(1, a) INPUT(2, b) OUTPUT(3, float, c)

void main() {
  int n = count, x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
  if (x < n && y < n) {
    precise float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
  }
}

#elif defined(TILED_MATMUL)
layout(local_size_x = 16, local_size_y = 16) in;
INPUT(1, a) INPUT(2, b) OUTPUT(3, float, c)
shared float tile_a[16][16], tile_b[16][16];

void main() {
  int n = count, x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
  int tx = int(gl_LocalInvocationID.x), ty = int(gl_LocalInvocationID.y);
  precise float sum = 0;
  for (int t = 0; t < n; t += 16) {
    tile_a[ty][tx] = a[y * n + t + tx];
    tile_b[ty][tx] = b[(t + ty) * n + x];
    barrier();
    for (int k = 0; k < 16; k++) sum += tile_a[ty][k] * tile_b[k][tx];
    barrier();
  }
  c[y * n + x] = sum;
}

#elif defined(REDUCTION)
layout(local_size_x = 256) in;
INPUT(1, x) OUTPUT(2, float, sums)
shared float slots[256];

void main() {
  int i = int(gl_GlobalInvocationID.x), t = int(gl_LocalInvocationID.x);
  slots[t] = i < count ? x[i] : 0;
  barrier();
  for (int step = 0; step < 8; step++) {
    int middle = 128 >> step;
    if (t < middle) {
      precise float sum = slots[t] + slots[t + middle];
      slots[t] = sum;
    }
    barrier();
  }
  if (t == 0) sums[gl_WorkGroupID.x] = slots[0];
}

#elif defined(SOFTMAX)
layout(local_size_x = 64) in;
INPUT(1, x) OUTPUT(2, float, y)
shared float peaks[64], sums[64];

void main() {
  int n = count, t = int(gl_LocalInvocationID.x), row = int(gl_WorkGroupID.x) * n;
  precise float peak = -3.0e38, sum = 0;
  for (int j = t; j < n; j += 64) {
    float value = x[row + j];
    peak = value > peak ? value : peak;
  }
  peaks[t] = peak;
  barrier();
  for (int step = 0; step < 6; step++) {
    int middle = 32 >> step;
    if (t < middle) {
      float mine = peaks[t], theirs = peaks[t + middle];
      peaks[t] = theirs > mine ? theirs : mine;
    }
    barrier();
  }
  peak = peaks[0];
  for (int j = t; j < n; j += 64) sum += y[row + j] = exp(x[row + j] - peak);
  sums[t] = sum;
  barrier();
  for (int step = 0; step < 6; step++) {
    int middle = 32 >> step;
    if (t < middle) {
      precise float both = sums[t] + sums[t + middle];
      sums[t] = both;
    }
    barrier();
  }
  sum = sums[0];
  for (int j = t; j < n; j += 64) {
    precise float share = y[row + j] / sum;
    y[row + j] = share;
  }
}

#elif defined(MANDELBROT)
layout(local_size_x = 16, local_size_y = 16) in;
SCALAR(1, float, pitch) OUTPUT(2, int, steps)

void main() {
  int n = count, x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
  if (x < n && y < n) {
    precise float cr = x * pitch - 2.0, ci = y * pitch - 1.25, zr = 0, zi = 0, norm = 0;
    int k = 0;
    for (; (norm = zr * zr + zi * zi) <= 4.0 && k < 256; k++) {
      precise float ri = zr * zi;
      zr = zr * zr - zi * zi + cr;
      zi = ri + ri + ci;
    }
    steps[y * n + x] = k;
  }
}

#elif defined(QUANTISED_MATVEC)
layout(local_size_x = 32) in;
INPUT_OF(1, uvec4, weights) INPUT_OF(2, float16_t, scales) INPUT_OF(3, f16vec4, x) OUTPUT(4, float, y)
shared float subtotals[32];

void main() {
  int t = int(gl_LocalInvocationID.x), row = int(gl_WorkGroupID.x);
  precise float sum = 0;
  for (int block = t; block < count; block += 32) {
    uvec4 words = weights[row * count + block];
    precise vec4 parts = vec4(0);
    for (int k = 0; k < 8; k++) parts = fma(vec4(ivec4(words >> 4 * k & 15) - 8), vec4(x[block * 8 + k]), parts);
    sum = fma(parts.x + parts.y + parts.z + parts.w, float(scales[row * count + block]), sum);
  }
  sum = subgroupAdd(sum);
  if (gl_NumSubgroups > 1) {
    if (subgroupElect()) subtotals[gl_SubgroupID] = sum;
    barrier();
    sum = subgroupAdd(gl_SubgroupInvocationID < gl_NumSubgroups ? subtotals[gl_SubgroupInvocationID] : 0);
  }
  if (t == 0) y[row] = sum;
}

#elif defined(ATTENTION)
layout(local_size_x = 64) in;
INPUT_OF(1, f16vec4, queries) INPUT_OF(2, f16vec4, keys) INPUT_OF(3, f16vec4, values) OUTPUT(4, vec4, result)

void main() {
  int n = count, lane = int(gl_SubgroupInvocationID), stride = int(gl_NumWorkGroups.x * gl_NumSubgroups);
  for (int i = int(gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID); i < n; i += stride) {
    precise vec4 query[16], mix[16];
    precise float peak = -3.0e38, mass = 0;
    for (int d = 0; d < 16; d++) query[d] = vec4(queries[i * 16 + d]), mix[d] = vec4(0);
    for (int j = lane; j < n; j += int(gl_SubgroupSize)) {
      precise float score = -0.0;
      for (int d = 0; d < 16; d++) {
        precise vec4 products = query[d] * vec4(keys[j * 16 + d]);
        score = (d == 0 ? products.x : score + products.x) + products.y + products.z + products.w;
      }
      score *= 0.125;
      precise float next_peak = max(peak, score), decay = exp(peak - next_peak), weight = exp(score - next_peak);
      mass = fma(mass, decay, weight), peak = next_peak;
      for (int d = 0; d < 16; d++) mix[d] = fma(vec4(weight), vec4(values[j * 16 + d]), mix[d] * decay);
    }
    precise float factor = exp(peak - subgroupMax(peak)), share = factor / subgroupAdd(mass * factor);
    for (int d = 0; d < 16; d++) mix[d] = subgroupAdd(mix[d] * share);
    if (lane == 0)
      for (int d = 0; d < 16; d++) result[i * 16 + d] = mix[d];
  }
}
#endif
