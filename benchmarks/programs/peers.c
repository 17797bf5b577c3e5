/* The benchmark's kernels as plain loops. Each does its float operations in the order that the kernel does. */
#include <math.h>
#include <stdint.h>

void axpy(int n, float a, const float *x, float *y) {
  for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

void stencil(int n, const float *in, float *out) {
  for (int y = 1; y < n - 1; y++)
    for (int x = 1; x < n - 1; x++) {
      int at = y * n + x;
      out[at] = (in[at] + in[at - 1] + in[at + 1] + in[at - n] + in[at + n]) * 0.2f;
    }
}

void matmul(int n, const float *a, const float *b, float *c) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
      c[y * n + x] = sum;
    }
}

void tiled_matmul(int n, const float *a, const float *b, float *c) {
  for (int top = 0; top < n; top += 16)
    for (int left = 0; left < n; left += 16) {
      float tile_a[16][16], tile_b[16][16], sums[16][16] = {0};
      for (int t = 0; t < n; t += 16) {
        for (int y = 0; y < 16; y++)
          for (int x = 0; x < 16; x++) {
            tile_a[y][x] = a[(top + y) * n + t + x];
            tile_b[y][x] = b[(t + y) * n + left + x];
          }
        for (int y = 0; y < 16; y++)
          for (int x = 0; x < 16; x++)
            for (int k = 0; k < 16; k++) sums[y][x] += tile_a[y][k] * tile_b[k][x];
      }
      for (int y = 0; y < 16; y++)
        for (int x = 0; x < 16; x++) c[(top + y) * n + left + x] = sums[y][x];
    }
}

void reduction(int n, const float *x, float *sums) {
  for (int first = 0; first < n; first += 256) {
    float slots[256];
    for (int t = 0; t < 256; t++) slots[t] = first + t < n ? x[first + t] : 0;
    for (int half = 128; half; half /= 2)
      for (int t = 0; t < half; t++) slots[t] += slots[t + half];
    sums[first / 256] = slots[0];
  }
}

/* There are as many rows as columns. The loop over a workgroup is innermost, where clang can vectorise it. */
void softmax(int n, const float *x, float *y) {
  for (int row = 0; row < n; row++, x += n, y += n) {
    float peaks[64], sums[64] = {0};
    for (int t = 0; t < 64; t++) peaks[t] = -3.0e38f;
    for (int j = 0; j < n; j += 64)
      for (int t = 0, left = n - j < 64 ? n - j : 64; t < left; t++)
        peaks[t] = x[j + t] > peaks[t] ? x[j + t] : peaks[t];
    for (int half = 32; half; half /= 2)
      for (int t = 0; t < half; t++) peaks[t] = peaks[t + half] > peaks[t] ? peaks[t + half] : peaks[t];
    for (int j = 0; j < n; j += 64)
      for (int t = 0, left = n - j < 64 ? n - j : 64; t < left; t++) sums[t] += y[j + t] = expf(x[j + t] - peaks[0]);
    for (int half = 32; half; half /= 2)
      for (int t = 0; t < half; t++) sums[t] += sums[t + half];
    for (int j = 0; j < n; j++) y[j] /= sums[0];
  }
}

void mandelbrot(int n, float pitch, int *steps) {
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) {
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

/* There are `blocks` in each row, and 16 times as many rows. */
void quantised_matvec(int blocks, const uint32_t (*weights)[4], const _Float16 *scales, const _Float16 *x, float *y) {
  for (int row = 0; row < 16 * blocks; row++, weights += blocks, scales += blocks) {
    float sums[32] = {0}, total = 0;
    for (int block = 0; block < blocks; block++) {
      float parts[4] = {0};
      for (int k = 0; k < 8; k++)
        for (int i = 0; i < 4; i++)
          parts[i] = fmaf((int)(weights[block][i] >> 4 * k & 15) - 8, x[32 * block + 4 * k + i], parts[i]);
      sums[block % 32] = fmaf(parts[0] + parts[1] + parts[2] + parts[3], scales[block], sums[block % 32]);
    }
    for (int t = 0; t < 32; t++) total += sums[t];
    y[row] = total;
  }
}

/* As a subgroup of one lane does it, which is the least work. */
void attention(int n, const _Float16 (*queries)[64], const _Float16 (*keys)[64], const _Float16 (*values)[64],
               float (*out)[64]) {
  for (int i = 0; i < n; i++) {
    float query[64], mix[64] = {0}, peak = -3.0e38f, mass = 0;
    for (int d = 0; d < 64; d++) query[d] = queries[i][d];
    for (int j = 0; j < n; j++) {
      float dot = 0;
      for (int d = 0; d < 64; d++) dot += query[d] * keys[j][d];
      float score = dot * 0.125f, next = fmaxf(peak, score), decay = expf(peak - next), weight = expf(score - next);
      peak = next;
      mass = fmaf(mass, decay, weight);
      for (int d = 0; d < 64; d++) mix[d] = fmaf(weight, values[j][d], mix[d] * decay);
    }
    for (int d = 0; d < 64; d++) out[i][d] = mix[d] * (1 / mass);
  }
}
