#version 450
// Each subgroup is a whole workgroup, on any device whose subgroups have at least four lanes.
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Result { uvec4 items[]; };
void main() {
  uint i = gl_GlobalInvocationID.x, lane = gl_SubgroupInvocationID, x = i * 7 % 5 + 1;
  uvec4 odd = subgroupBallot(x % 2 == 1);
  uint up = subgroupShuffleUp(x, 1), down = subgroupShuffleDown(x, 1);
  i *= 8;
  items[i] = uvec4(subgroupAdd(x), subgroupInclusiveMul(x), subgroupExclusiveAdd(x), subgroupClusteredMax(x, 2));
  items[i + 1] = uvec4(subgroupAll(x > 1), subgroupAny(x > 4), subgroupAllEqual(uvec2(1, i / 32)), subgroupElect());
  items[i + 2] = uvec4(subgroupShuffle(x, 3 - lane), subgroupShuffleXor(x, 1), lane > 0 ? up : 0, lane < 3 ? down : 0);
  items[i + 3] = uvec4(odd.x, subgroupBallotBitCount(odd), subgroupBallotExclusiveBitCount(odd), subgroupInverseBallot(odd));
  items[i + 4] = uvec4(subgroupBallotFindLSB(odd), subgroupBallotFindMSB(odd), subgroupBallotBitExtract(odd, 2), subgroupBroadcast(x, 2));
  items[i + 5] = uvec4(gl_SubgroupEqMask.x, gl_SubgroupGeMask.x, gl_SubgroupGtMask.x, gl_SubgroupLeMask.x ^ gl_SubgroupLtMask.x << 1) & 15;
  items[i + 6] = uvec4(subgroupQuadBroadcast(x, 1), subgroupQuadSwapHorizontal(x), subgroupQuadSwapVertical(x), subgroupQuadSwapDiagonal(x));
  if (lane > 0) items[i + 7].x = subgroupBroadcastFirst(x);
}
