#version 450
// Approximate.
layout(local_size_x = 4) in;
layout(binding = 0) buffer Source { vec4 items[]; } source;
layout(binding = 1) buffer Result { vec4 items[]; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  vec4 a = source.items[i], b = source.items[i + 8], positive = abs(a) + 0.5, whole;
  ivec4 exponent;
  i *= 24;
  items[i++] = vec4(length(a), distance(a, b), dot(a, b), length(a.x));
  items[i++] = vec4(cross(a.xyz, b.xyz), degrees(a.x) + radians(b.x));
  items[i++] = normalize(a);
  items[i++] = reflect(a, normalize(b));
  items[i++] = refract(normalize(a), normalize(b), positive.x);
  items[i++] = faceforward(a, b, a.wzyx);
  items[i++] = mix(a, b, 0.25) + smoothstep(-1.0, 1.5, a) + step(a, b);
  items[i++] = clamp(a, -0.5, 0.75) + sign(b) + fract(a) + mod(a, 0.75) + fma(a, b, a);
  items[i++] = floor(a) + 4.0 * ceil(a) + 16.0 * trunc(a) + 64.0 * roundEven(a);
  items[i++] = modf(a, whole);
  items[i++] = whole;
  items[i++] = frexp(a * 100.0, exponent);
  items[i++] = vec4(exponent);
  items[i++] = ldexp(b, exponent - 3);
  items[i++] = vec4(sin(a.x), cos(a.y), tan(a.z * 0.5), atan(a.w, positive.x));
  items[i++] = vec4(asin(a.x * 0.4), acos(a.y * 0.4), atan(a.z), tanh(a.w));
  items[i++] = vec4(exp(a.x), exp2(a.y), log(positive.z), log2(positive.w));
  items[i++] = vec4(pow(positive.x, b.x), sqrt(positive.y), inversesqrt(positive.z), sinh(a.w) + cosh(b.w));
  items[i++] = vec4(asinh(a.x), acosh(positive.y + 1.0), atanh(a.z * 0.4), min(a.w, b.w) - max(a.x, b.x));
  items[i++] = unpackUnorm4x8(floatBitsToUint(a.x) * 0x9E3779B9u + i) + unpackSnorm4x8(i * 0x85EBCA6Bu);
  items[i++] = vec4(unpackUnorm2x16(i * 0x9E3779B9u), unpackSnorm2x16(i * 0x85EBCA6Bu));
}
