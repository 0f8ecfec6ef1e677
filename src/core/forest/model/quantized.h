// The quantised forest: 8-bit thresholds and leaf values, in about a third of the bytes.
//
//   CodebookHeader | double palette[] | double cuts[] | uint32 cut_starts[columns + 1] | trees
//
// A row's values are first ranked among their column's cuts, on a scale of 255 x 16 positions. A
// threshold is one byte, and tree t can reach the positions 16 * byte + t % 16. Trees thus round
// their thresholds differently, and the forest as a whole resolves 4,080 values of a column.
//
// A tree has the shape of forest/model/tree.h, and is
//
//   QuantizedHeader | uint32 words[splits] | QuantizedShare[shares] | LevelTable[factors] |
//   uint16 high_words[splits, if wide] | leaves[splits + 1] | uint8 level_codes[]
#pragma once

#include "forest/model/tree.h"
#include "forest/table.h"

namespace zf::forest {

inline constexpr uint32_t kPhases = 16;
// The threshold that sends every known value left.
inline constexpr uint32_t kTopCode = 255;
inline constexpr uint32_t kMaxCuts = kTopCode * kPhases;
inline constexpr uint32_t kMissingPosition = (kTopCode + 1) * kPhases;
inline constexpr uint32_t kMissingLevel = 0;

struct CodebookHeader {
  uint32_t columns;
  uint32_t cuts;
  uint32_t palette;  // the distinct leaf means
  int32_t exponent;  // every mean is below 2^exponent in size

  ZF_HD size_t cuts_at() const { return sizeof(CodebookHeader) + sizeof(double) * palette; }
  ZF_HD size_t starts_at() const { return cuts_at() + sizeof(double) * cuts; }
  ZF_HD size_t bytes() const { return starts_at() + sizeof(uint32_t) * (size_t{columns} + 1); }
};

// One column's thresholds, ascending.
struct Cuts {
  const double* values;
  uint32_t count;

  // The number of cuts that the scale of positions is divided among. It is at least 255, so that a column with fewer
  // has them 16 positions apart, where every tree reaches each of them.
  ZF_HD uint32_t spread() const { return larger(count, uint32_t{kTopCode}); }

  ZF_HD uint32_t position(double value) const {
    uint32_t below = 0;
    for (uint32_t above = count; below < above;) {
      const uint32_t middle = (below + above) / 2;
      const bool is_below = values[middle] < value;
      below = is_below ? middle + 1 : below;
      above = is_below ? above : middle;
    }
    return below * kMaxCuts / spread();
  }

  // The greatest value whose position is at most `limit`.
  double threshold(uint32_t limit) const {
    const uint32_t index = ((limit + 1) * spread() - 1) / kMaxCuts;
    return index < count ? values[index] : kInfinity;
  }
};

// What all the trees share: each column's cuts, and the palette of leaf means.
struct Codebook {
  const uint8_t* bytes;
  CodebookHeader header;

  ZF_HD const double* palette() const { return reinterpret_cast<const double*>(bytes + sizeof(CodebookHeader)); }
  ZF_HD const uint32_t* starts() const { return reinterpret_cast<const uint32_t*>(bytes + header.starts_at()); }
  ZF_HD Cuts cuts(uint32_t column) const {
    return {reinterpret_cast<const double*>(bytes + header.cuts_at()) + starts()[column],
            starts()[column + 1] - starts()[column]};
  }
};

struct QuantizedShare {
  uint16_t label;
  uint8_t last;   // 1 on the leaf's last share
  uint8_t share;  // 256ths, less one
};

// A factor's levels in one tree. Those whose code is at most the threshold go left.
struct LevelTable {
  uint32_t column;
  uint32_t levels;
  uint32_t first_code;
};

struct QuantizedHeader {
  uint32_t splits;
  uint32_t shares;
  uint32_t factors;
  uint32_t level_codes;
  uint8_t column_bits;
  uint8_t wide;        // 1 if splits take 48 bits rather than 32
  uint8_t leaf_bytes;  // 1, 2 or 4: an index into the palette, a class, or `classes` plus the first share's index
  uint8_t phase;

  ZF_HD size_t shares_at() const { return sizeof(QuantizedHeader) + sizeof(uint32_t) * splits; }
  ZF_HD size_t factors_at() const { return shares_at() + sizeof(QuantizedShare) * shares; }
  ZF_HD size_t high_words_at() const { return factors_at() + sizeof(LevelTable) * factors; }
  ZF_HD size_t leaves_at() const { return (high_words_at() + size_t{2} * wide * splits + 3) / 4 * 4; }
  ZF_HD size_t level_codes_at() const { return leaves_at() + leaf_bytes * (size_t{splits} + 1); }
  ZF_HD size_t bytes() const { return (level_codes_at() + level_codes + 3) / 4 * 4; }
};

static_assert(sizeof(CodebookHeader) == 16 && sizeof(QuantizedHeader) == 20);

// From the lowest bit: the threshold, two flags, the column (for a factor, its LevelTable) and left_splits.
struct QuantizedSplit {
  static constexpr uint32_t kMissingLeft = 1U << 8;
  static constexpr uint32_t kFactor = 1U << 9;
  static constexpr int kColumnShift = 10;

  uint64_t word;
  int column_bits;

  ZF_HD uint32_t code() const { return word & 0xFF; }
  ZF_HD bool missing_left() const { return (word & kMissingLeft) != 0; }
  ZF_HD bool is_factor() const { return (word & kFactor) != 0; }
  ZF_HD uint32_t index() const { return static_cast<uint32_t>(word >> kColumnShift) & ((1U << column_bits) - 1); }
  ZF_HD uint32_t left_splits() const { return static_cast<uint32_t>(word >> (kColumnShift + column_bits)); }
};

// Has the members of Tree that prediction uses, and trusts its bytes as little.
struct QuantizedTree {
  const uint8_t* bytes;
  QuantizedHeader header;
  Span<const double> palette;

  template <class T>
  ZF_HD const T* part(size_t offset) const {
    return reinterpret_cast<const T*>(bytes + offset);
  }

  ZF_HD Node root() const { return {0, 0, header.splits}; }

  ZF_HD const uint32_t* split_address(uint32_t index) const { return part<uint32_t>(sizeof(QuantizedHeader)) + index; }

  ZF_HD QuantizedSplit split(uint32_t index) const {
    uint64_t word = *split_address(index);
    if (header.wide != 0) word |= uint64_t{part<uint16_t>(header.high_words_at())[index]} << 32;
    return {word, header.column_bits};
  }

  ZF_HD uint32_t last_left_position(const QuantizedSplit& rule) const { return rule.code() * kPhases + header.phase; }

  // A walk on a GPU is bound by its number of instructions, so a step is one comparison. The split's flag for missing
  // values is the bit above its threshold, and is copied onto the row's position, where it changes nothing. A missing
  // value's position is that bit alone: it is at most the threshold exactly when the split has the flag.
  ZF_HD bool goes_left(uint32_t word, uint32_t position) const {
    constexpr uint32_t kFlag = 1U << 31;
    constexpr uint32_t kPositionUnit = kFlag / kMissingPosition;
    const uint32_t limit = word * (kFlag / QuantizedSplit::kMissingLeft) + header.phase * kPositionUnit;
    return (position * kPositionUnit | (limit & kFlag)) <= limit;
  }

  // Whether every split is one word about a number. On a GPU, unpacking the others costs more than their size saves.
  ZF_HD bool is_plain() const { return header.wide == 0 && header.factors == 0 && header.column_bits < 22; }

  // The leaf that step() would reach in a plain tree, or kDamaged. The subtree's splits run from `split` to `end`.
  template <class CellOf>
  ZF_HD uint32_t descend_plainly(Node node, uint32_t columns, const CellOf& cell_of) const {
    const uint32_t* words = split_address(0);
    const uint32_t column_mask = (1U << header.column_bits) - 1;
    const int size_shift = QuantizedSplit::kColumnShift + header.column_bits;
    uint32_t split = node.split;
    uint32_t left_turns = node.split - node.leaf;
    uint32_t flags = 0;
    for (uint32_t end = split + node.splits; split < end;) {
      const uint32_t word = words[split];
      const uint32_t column = word >> QuantizedSplit::kColumnShift & column_mask;
      const uint32_t right = split + 1 + (word >> size_shift);
      if (right > end || column >= columns) return kDamaged;
      flags |= word;
      const bool left = goes_left(word, cell_of(column));
      split = left ? split + 1 : right;
      end = left ? right : end;
      left_turns += left ? 1 : 0;
    }
    return (flags & QuantizedSplit::kFactor) != 0 ? kDamaged : split - left_turns;
  }

  template <class CellOf>
  ZF_HD bool step(Node& node, uint32_t columns, const CellOf& cell_of) const {
    const QuantizedSplit rule = split(node.split);
    if (rule.left_splits() >= node.splits) return false;
    bool left = rule.missing_left();
    if (!rule.is_factor()) {
      if (rule.index() >= columns) return false;
      left = goes_left(static_cast<uint32_t>(rule.word), cell_of(rule.index()));
    } else {
      if (rule.index() >= header.factors) return false;
      const LevelTable table = part<LevelTable>(header.factors_at())[rule.index()];
      if (table.column >= columns || size_t{table.first_code} + table.levels > header.level_codes) return false;
      const uint32_t level = cell_of(table.column) - 1;
      if (level < table.levels) left = part<uint8_t>(header.level_codes_at())[table.first_code + level] <= rule.code();
    }
    node = node.child(left, rule.left_splits());
    return true;
  }

  ZF_HD uint32_t leaf_code(uint32_t leaf) const {
    return read_unsigned(bytes + header.leaves_at(), header.leaf_bytes, leaf);
  }

  // A quantised leaf has one value. NaN if it is damaged.
  ZF_HD double value(size_t leaf) const {
    const uint32_t code = leaf_code(static_cast<uint32_t>(leaf));
    return code < palette.size() ? palette[code] : double{kMissing};
  }

  template <class Visit>
  ZF_HD bool for_each_share(uint32_t leaf, uint32_t classes, const Visit& visit) const {
    const uint32_t code = leaf_code(leaf);
    if (code < classes) {
      visit(code, kWholeShare);
      return true;
    }
    for (uint32_t index = code - classes; index < header.shares; ++index) {
      const QuantizedShare entry = part<QuantizedShare>(header.shares_at())[index];
      if (entry.label >= classes) return false;
      visit(uint32_t{entry.label}, (entry.share + 1U) * (kWholeShare / 256));
      if (entry.last != 0) return true;
    }
    return false;
  }
};

}  // namespace zf::forest
