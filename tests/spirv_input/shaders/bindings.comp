#version 450
// Gaps between bindings, a second set, two views of one binding, and the lengths of runtime arrays.
layout(local_size_x = 4) in;
layout(set = 1, binding = 2) buffer Later { vec2 head; vec4 tail[]; } later;
layout(binding = 3) buffer Floats { float floats[]; };
layout(binding = 3) buffer Words { uvec2 words[]; };
layout(binding = 1) uniform Unread { float nothing; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  floats[i] = later.tail[later.tail.length() - 1 - i].y + later.head.x;
  words[i + 8] = uvec2(words.length(), later.tail.length());
}
