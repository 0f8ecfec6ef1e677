// Eight columns of a node at a time, one in each lane of a vector. Only for processors with AVX2.
#pragma once

#include <array>

#include "cpu/forest/node.h"
#include "cpu/simd.h"

namespace zf::cpu {

inline constexpr uint32_t kColumnLanes = 8;

struct alignas(32) ByLane : std::array<uint32_t, kColumnLanes> {};

// Where the columns lie in a row. Idle lanes read 0.
struct ColumnLanes {
  void add(uint32_t number, const forest::Field& field) {
    column[count] = number;
    word[count] = field.word;
    shift[count] = field.shift;
    mask[count] = field.mask;
    order_at[count] = field.order_at;
    missing[count] = field.distinct;
    is_factor[count] = field.is_factor() ? ~0U : 0;
    has_factor |= field.is_factor();
    first_word = smaller(first_word, field.word);
    last_word = larger(last_word, field.word);
    all_ranks |= field.distinct;
    ++count;
  }

  void prefetch(const uint32_t* row) const {
    __builtin_prefetch(row + first_word);
    __builtin_prefetch(row + last_word);
  }

  ByLane column{}, word{}, shift{}, mask{}, order_at{}, missing{}, is_factor{};
  uint32_t count = 0;
  uint32_t first_word = UINT32_MAX;
  uint32_t last_word = 0;
  uint32_t all_ranks = 0;
  bool has_factor = false;
};

// The ranks as one tree sees them: the table, and the tree's orders of the factors' levels.
struct TreeRanks {
  const forest::RankView& table;
  const uint32_t* orders;
};

using LaneRanges = std::array<forest::RankRange, kColumnLanes>;

// A forest::Binning in each lane. A bin's place is first + bin * stride.
struct LaneBinning {
  ByLane below, scale, first;
  uint32_t stride;
};

// Rows on their way to a node's children: those from `next` to `end` are still to go.
struct Parting {
  const forest::Entry* next;
  const forest::Entry* end;
  forest::Entry* left;
  forest::Entry* right;
  uint32_t highest_left = 0;
  uint32_t lowest_right = UINT32_MAX;
};

// Each column's range over the entries. It leaves `has_missing` unset.
ZF_TARGET_AVX2 LaneRanges find_lane_ranges(const ColumnLanes& lanes, const TreeRanks& ranked,
                                           Span<const forest::Entry> entries);
// Fills `places` with each entry's bins.
ZF_TARGET_AVX2 void find_lane_bins(const ColumnLanes& lanes, const LaneBinning& binning, const TreeRanks& ranked,
                                   Span<const forest::Entry> entries, ByLane* places);

// Parts eight rows at a time, one in each lane, and leaves the last few to the caller. The table must have under 2^31
// words.
ZF_TARGET_AVX2 void part_in_lanes(const TreeRanks& ranked, const forest::Cut& cut, Parting& parting);

#ifndef ZF_X86_SIMD
inline constexpr bool kWithLanes = false;
#else
inline constexpr bool kWithLanes = true;

using Words = uint32_t __attribute__((vector_size(32), may_alias));
using Integers = int32_t __attribute__((vector_size(32), may_alias));

ZF_TARGET_AVX2 inline Words& as_words(ByLane& lanes) { return reinterpret_cast<Words&>(lanes); }
ZF_TARGET_AVX2 inline const Words& as_words(const ByLane& lanes) { return reinterpret_cast<const Words&>(lanes); }
ZF_TARGET_AVX2 inline __m256i raw(Words words) { return reinterpret_cast<__m256i>(words); }
ZF_TARGET_AVX2 inline Words lower(Words a, Words b) { return a < b ? a : b; }
ZF_TARGET_AVX2 inline Words higher(Words a, Words b) { return a < b ? b : a; }

ZF_TARGET_AVX2 inline Words gather_words(const void* words, Words indices) {
  return reinterpret_cast<Words>(_mm256_i32gather_epi32(static_cast<const int*>(words), raw(indices), 4));
}

// Keeps a ColumnLanes in registers, over a loop.
class LaneReader {
 public:
  ZF_TARGET_AVX2 LaneReader(const ColumnLanes& lanes, const uint32_t* orders)
      : word_(as_words(lanes.word)),
        shift_(as_words(lanes.shift)),
        mask_(as_words(lanes.mask)),
        order_at_(as_words(lanes.order_at)),
        is_factor_(as_words(lanes.is_factor)),
        orders_(lanes.has_factor ? reinterpret_cast<const int*>(orders) : nullptr),
        in_one_load_(lanes.last_word < kColumnLanes) {}

  // Reads eight words even of a shorter row, for which the table has room after its last.
  ZF_TARGET_AVX2 Words ranks(const uint32_t* row) const {
    const Words words = in_one_load_ ? reinterpret_cast<Words>(_mm256_permutevar8x32_epi32(
                                           _mm256_loadu_si256(reinterpret_cast<const __m256i*>(row)), raw(word_)))
                                     : gather_words(row, word_);
    const Words cells = words >> shift_ & mask_;
    if (orders_ == nullptr) return cells;
    return reinterpret_cast<Words>(
        _mm256_mask_i32gather_epi32(raw(cells), orders_, raw(order_at_ + cells), raw(is_factor_), 4));
  }

 private:
  Words word_, shift_, mask_, order_at_, is_factor_;
  const int* orders_;
  bool in_one_load_;
};

#endif

}  // namespace zf::cpu
