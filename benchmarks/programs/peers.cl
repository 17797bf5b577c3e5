// The benchmark's kernels in OpenCL C.
#pragma OPENCL FP_CONTRACT OFF

kernel void axpy(int n, float a, global const float *x, global float *y) {
  int i = get_global_id(0);
  if (i < n) y[i] = a * x[i] + y[i];
}

kernel void stencil(int n, global const float *in, global float *out) {
  int x = get_global_id(0), y = get_global_id(1), at = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
    out[at] = (in[at] + in[at - 1] + in[at + 1] + in[at - n] + in[at + n]) * 0.2f;
}

kernel void matmul(int n, global const float *a, global const float *b, global float *c) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < n && y < n) {
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
  }
}

kernel void tiled_matmul(int n, global const float *a, global const float *b, global float *c) {
  local float tile_a[16][16], tile_b[16][16];
  int x = get_global_id(0), y = get_global_id(1), tx = get_local_id(0), ty = get_local_id(1);
  float sum = 0;
  for (int t = 0; t < n; t += 16) {
    tile_a[ty][tx] = a[y * n + t + tx];
    tile_b[ty][tx] = b[(t + ty) * n + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += tile_a[ty][k] * tile_b[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[y * n + x] = sum;
}

kernel void reduction(int n, global const float *x, global float *sums) {
  local float slots[256];
  int i = get_global_id(0), t = get_local_id(0);
  slots[t] = i < n ? x[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 0; step < 8; step++) {
    int middle = 128 >> step;
    if (t < middle) slots[t] += slots[t + middle];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0) sums[get_group_id(0)] = slots[0];
}

kernel void softmax(int n, global const float *x, global float *y) {
  local float peaks[64], sums[64];
  int t = get_local_id(0), row = get_group_id(0) * n;
  float peak = -3.0e38f, sum = 0;
  for (int j = t; j < n; j += 64) peak = x[row + j] > peak ? x[row + j] : peak;
  peaks[t] = peak;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 0; step < 6; step++) {
    int middle = 32 >> step;
    if (t < middle) peaks[t] = peaks[t + middle] > peaks[t] ? peaks[t + middle] : peaks[t];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  peak = peaks[0];
  for (int j = t; j < n; j += 64) sum += y[row + j] = exp(x[row + j] - peak);
  sums[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = 0; step < 6; step++) {
    int middle = 32 >> step;
    if (t < middle) sums[t] += sums[t + middle];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  sum = sums[0];
  for (int j = t; j < n; j += 64) y[row + j] /= sum;
}

kernel void mandelbrot(int n, float pitch, global int *steps) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x < n && y < n) {
    float cr = x * pitch - 2.0f, ci = y * pitch - 1.25f, zr = 0, zi = 0;
    int k = 0;
    for (; zr * zr + zi * zi <= 4.0f && k < 256; k++) {
      float ri = zr * zi;
      zr = zr * zr - zi * zi + cr;
      zi = ri + ri + ci;
    }
    steps[y * n + x] = k;
  }
}
