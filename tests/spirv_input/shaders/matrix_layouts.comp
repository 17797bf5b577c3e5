#version 450
// Whole matrices, columns and elements, in both orders and with both kinds of stride.
layout(local_size_x = 4) in;
layout(std140, binding = 0) uniform Uniforms { mat2 small; layout(row_major) mat3x2 wide[2]; mat3 square; } u;
struct Item { mat2x3 tall; vec2 column; mat3 product; float element; };
layout(std430, row_major, binding = 1) buffer Rows { Item items[]; } rows;
layout(std430, column_major, binding = 2) buffer Columns { Item items[]; } columns;
void main() {
  uint i = gl_GlobalInvocationID.x;
  Item item = rows.items[i];
  item.column = u.wide[i & 1][i % 3] * u.small;
  item.element = rows.items[i].tall[i & 1][i % 3];
  item.product = item.tall * u.wide[1] + u.square;
  columns.items[i] = item;
  rows.items[i].product[i % 3] = u.square * item.tall[1];
  rows.items[i].tall = transpose(u.wide[0]) * 2.0;
}
