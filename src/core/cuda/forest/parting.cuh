// Moving a node's rows to its children. All threads of the block call these together.
#pragma once

#include "cuda/forest/survey.cuh"

namespace zf::cuda {

// The result of a node's search.
struct Found {
  forest::Cut cut;
  float gain;           // in thread 0
  CopiedColumn copy{};  // of the cut's column, in a search that makes one
};

// `neighbours` are the highest rank on the left of a cut and the lowest on its right, missing values aside.
__device__ __forceinline__ void note_neighbour(uint2& neighbours, uint32_t rank, const forest::Cut& cut,
                                               const forest::Field& field) {
  if (rank <= cut.last_left_rank) neighbours.x = larger(neighbours.x, rank);
  if (rank > cut.last_left_rank && rank != field.distinct) neighbours.y = smaller(neighbours.y, rank);
}

// Combines the threads' neighbours, and ends with a barrier.
__device__ __forceinline__ void describe_split(uint2 neighbours, const forest::Cut& cut, const forest::Field& field,
                                               forest::GrownSplit& split) {
  neighbours = over_block(neighbours, make_uint2(0, UINT32_MAX),
                          [](uint2 own) { return make_uint2(warp_max(own.x), warp_min(own.y)); });
  split.column_and_flags = forest::column_and_flags(cut, field);
  split.highest_left = neighbours.x;
  split.lowest_right = neighbours.y;
  __syncthreads();
}

// Moves the left rows to the front of `to` and the right ones to its back. Sums are integers, so their
// order does not matter. Returns the number on the left.
template <bool kCopies>
__device__ __forceinline__ uint32_t part_rows(const forest::RankView& table, const NodeRows& node, const Found& found,
                                              forest::Entry* to, double* responses_to, forest::GrownSplit& split) {
  const forest::Cut& cut = found.cut;
  constexpr int kAtOnce = 4;
  __shared__ uint32_t placed[2];
  if (threadIdx.x < 2) placed[threadIdx.x] = 0;
  __syncthreads();
  const forest::Field field = table.fields[cut.column];
  const uint32_t count = node.size();
  uint2 neighbours = make_uint2(0, UINT32_MAX);
  const uint32_t first = warp_in_block() * kWarpSize * kAtOnce;
  Handful<kAtOnce> next;
  next.load(node.entries, first + lane_index(), kWarpSize);
  for (uint32_t base = first; base < count; base += blockDim.x * kAtOnce) {
    const Handful<kAtOnce> entries = next;
    const uint32_t following = base + blockDim.x * kAtOnce;
    if (following < count) next.load(node.entries, following + lane_index(), kWarpSize);
    uint32_t ranks[kAtOnce];
    double responses[kAtOnce];
    if constexpr (kCopies) {
      found.copy.read(node, base + lane_index(), kWarpSize, ranks);
    } else {
      read_ranks(table, field, node.orders, entries, ranks);
    }
#pragma unroll
    for (int part = 0; part < kAtOnce && node.carries_responses; ++part) {
      responses[part] = node.responses[smaller(base + part * kWarpSize + lane_index(), count - 1)];
    }
    uint32_t left_lanes[kAtOnce];
    uint32_t lefts = 0;
#pragma unroll
    for (int part = 0; part < kAtOnce; ++part) {
      const uint32_t rank = ranks[part];
      note_neighbour(neighbours, rank, cut, field);
      left_lanes[part] =
          lanes_where(base + part * kWarpSize + lane_index() < count && cut.sends_left(rank, field.distinct));
      lefts += count_bits(left_lanes[part]);
    }
    const uint32_t rights = smaller<uint32_t>(count - base, kWarpSize * kAtOnce) - lefts;
    const uint32_t before = lane_index() < 2 ? atomicAdd(&placed[lane_index()], lane_index() == 0 ? lefts : rights) : 0;
    uint32_t next_left = from_lane(before, 0);
    uint32_t next_right = count - from_lane(before, 1) - rights;
#pragma unroll
    for (int part = 0; part < kAtOnce; ++part) {
      const uint32_t lefts_below = count_bits(left_lanes[part] & lanes_below());
      const uint32_t place =
          has_lane(left_lanes[part]) ? next_left + lefts_below : next_right + lane_index() - lefts_below;
      if (base + part * kWarpSize + lane_index() < count) {
        entries.store(part, to + place);
        if (node.carries_responses) responses_to[place] = responses[part];
      }
      next_left += count_bits(left_lanes[part]);
      next_right += count_bits(~left_lanes[part]);
    }
  }
  describe_split(neighbours, cut, field, split);
  return placed[0];
}

// The same, but each side keeps its order, which takes a second pass. A warp has a stretch of the rows.
__device__ __forceinline__ uint32_t part_rows_in_order(const forest::RankView& table, const NodeRows& node,
                                                       const forest::Cut& cut, forest::Entry* to,
                                                       forest::GrownSplit& split) {
  constexpr int kAtOnce = 4;
  __shared__ uint32_t lefts_by_warp[kWarpSize];
  const forest::Field field = table.fields[cut.column];
  const uint32_t warps = blockDim.x / kWarpSize;
  const uint32_t stretch = divide_up(node.size(), blockDim.x) * kWarpSize;
  const uint32_t begin = smaller(warp_in_block() * stretch, node.size());
  const uint32_t end = smaller(begin + stretch, node.size());
  // Calls visit(entry, its rank, its place, the lanes that go left) with the whole warp.
  const auto for_own_rows = [&](auto visit) {
    for (uint32_t first = begin; first < end; first += kAtOnce * kWarpSize) {
      Handful<kAtOnce> entries;
      entries.load(node.entries, first + lane_index(), kWarpSize);
      uint32_t ranks[kAtOnce];
      read_ranks(table, field, node.orders, entries, ranks);
#pragma unroll
      for (int part = 0; part < kAtOnce; ++part) {
        const uint32_t place = first + part * kWarpSize + lane_index();
        visit(entries[part], ranks[part], place,
              lanes_where(place < end && cut.sends_left(ranks[part], field.distinct)));
      }
    }
  };

  uint2 neighbours = make_uint2(0, UINT32_MAX);
  uint32_t lefts = 0;
  for_own_rows([&](forest::Entry /*entry*/, uint32_t rank, uint32_t /*place*/, uint32_t left_lanes) {
    note_neighbour(neighbours, rank, cut, field);
    lefts += count_bits(left_lanes);
  });
  if (lane_index() == 0) lefts_by_warp[warp_in_block()] = lefts;
  describe_split(neighbours, cut, field, split);
  lefts = threadIdx.x % kWarpSize < warps ? lefts_by_warp[lane_index()] : 0;
  const uint32_t all_lefts = warp_sum(lefts);
  uint32_t lefts_before = warp_sum(lane_index() < warp_in_block() ? lefts : 0);
  for_own_rows([&](forest::Entry entry, uint32_t /*rank*/, uint32_t place, uint32_t left_lanes) {
    const uint32_t below = lefts_before + count_bits(left_lanes & lanes_below());
    if (place < end) to[has_lane(left_lanes) ? below : all_lefts + place - below] = entry;
    lefts_before += count_bits(left_lanes);
  });
  __syncthreads();
  return all_lefts;
}

}  // namespace zf::cuda
