#include "cpu/forest/lanes.h"

#ifdef ZF_X86_SIMD

namespace zf::cpu {
namespace {

using forest::Entry;

ZF_TARGET_AVX2 Words high_products(Words a, Words b) {
  const __m256i even = _mm256_mul_epu32(raw(a), raw(b));
  const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(raw(a), 32), _mm256_srli_epi64(raw(b), 32));
  return reinterpret_cast<Words>(_mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xAA));
}

// Writes four entries, the chosen ones first, and returns the end of those.
ZF_TARGET_AVX2 Entry* append(Entry* to, __m256i four, uint32_t chosen) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), chosen_first(four, chosen));
  return to + count_bits(chosen);
}

}  // namespace

ZF_TARGET_AVX2 LaneRanges find_lane_ranges(const ColumnLanes& lanes, const TreeRanks& ranked,
                                           Span<const Entry> entries) {
  const LaneReader reader(lanes, ranked.orders);
  const forest::RankView table = ranked.table;
  const Words missing = as_words(lanes.missing);
  Words lowest = ~Words{};
  Words highest{};
  for (size_t index = 0; index < entries.size(); ++index) {
    lanes.prefetch(table.row(entries[smaller(index + kPrefetchDistance, entries.size() - 1)].row));
    const Words ranks = reader.ranks(table.row(entries[index].row));
    const auto is_missing = reinterpret_cast<Words>(ranks == missing);
    lowest = lower(lowest, ranks);
    highest = higher(highest, ranks & ~is_missing);
  }
  LaneRanges ranges;
  for (uint32_t lane = 0; lane < kColumnLanes; ++lane) ranges[lane] = {lowest[lane], highest[lane]};
  return ranges;
}

ZF_TARGET_AVX2 void find_lane_bins(const ColumnLanes& lanes, const LaneBinning& binning, const TreeRanks& ranked,
                                   Span<const Entry> entries, ByLane* places) {
  const LaneReader reader(lanes, ranked.orders);
  const forest::RankView table = ranked.table;
  const Words missing = as_words(lanes.missing);
  const Words below = as_words(binning.below);
  const Words scale = as_words(binning.scale);
  const Words first = as_words(binning.first);
  const uint32_t stride = binning.stride;
  for (const Entry entry : entries) {
    const Words ranks = reader.ranks(table.row(entry.row));
    const Words bins = ranks == missing ? forest::kBins : high_products(ranks - below, scale);
    as_words(*places++) = first + bins * stride;
  }
}

ZF_TARGET_AVX2 void part_in_lanes(const TreeRanks& ranked, const forest::Cut& cut, Parting& parting) {
  const forest::Field field = ranked.table.fields[cut.column];
  const uint32_t* words = ranked.table.words + field.word;
  const uint32_t stride = ranked.table.stride;
  const uint32_t last_left = cut.last_left_rank;
  const uint32_t missing_left = cut.missing_left ? ~0U : 0;
  Parting own = parting;
  Words highest_left{};
  Words lowest_right = ~Words{};
  for (; own.end - own.next >= kColumnLanes; own.next += kColumnLanes) {
    const __m256i first = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(own.next));
    const __m256i second = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(own.next + 4));
    const __m256 mixed = _mm256_shuffle_ps(_mm256_castsi256_ps(first), _mm256_castsi256_ps(second), 0x88);
    const auto rows = reinterpret_cast<Words>(_mm256_permute4x64_epi64(_mm256_castps_si256(mixed), 0xD8));
    Words ranks = gather_words(words, rows * stride) >> field.shift & field.mask;
    if (field.is_factor()) ranks = gather_words(ranked.orders + field.order_at, ranks);
    const auto is_low = reinterpret_cast<Words>(ranks <= last_left);
    const auto is_missing = reinterpret_cast<Words>(ranks == field.distinct);
    highest_left = higher(highest_left, ranks & is_low);
    lowest_right = lower(lowest_right, ranks | is_low | is_missing);
    const uint32_t lefts = _mm256_movemask_ps(_mm256_castsi256_ps(raw(is_low | (is_missing & missing_left))));
    own.left = append(append(own.left, first, lefts % 16), second, lefts / 16);
    own.right = append(append(own.right, first, 15 - lefts % 16), second, 15 - lefts / 16);
  }
  for (uint32_t lane = 0; lane < kColumnLanes; ++lane) {
    own.highest_left = larger<uint32_t>(own.highest_left, highest_left[lane]);
    own.lowest_right = smaller<uint32_t>(own.lowest_right, lowest_right[lane]);
  }
  parting = own;
}

}  // namespace zf::cpu

#endif
