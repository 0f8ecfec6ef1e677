// The stored forest, and the walk down one of its trees.
//
// A forest is self-contained trees laid end to end, so forests merge by concatenation. A tree is a TreeHeader, which
// gives the length of each section, and then the sections:
//
//   splits   Split[splits], in preorder. Leaves run from left to right, so the size of its left subtree is all that a
//            split needs to find both children.
//   leaves   splits + 1 numbers of leaf_bytes each, padded to 8 bytes. See below.
//   extras   words of 8 bytes, for what does not fit there.
//   orders   uint32[order_words]. For each factor: its number of levels, then each level's position in this tree.
//   draws    for each leaf, how many of the tree's draws are in it, in draw_bytes each. The whole is padded to 16.
//
// A leaf of shares is a class, in 1 byte if the whole tree allows it. In 4 bytes it may also be kMixedLeaf plus the
// index of its first Share among the extras. Leaves of K values are K doubles each, which run on from `leaves` into
// `extras`. In a survival tree the rows in each leaf follow them there: see cohorts.h. For quantiles, those are an
// optional part beside the trees: see members.h.
//
// This is format 2. A tree of format 1 is one whose draw_bytes is 0, so it is read as it stands, and a forest may mix
// the two; draws.h fills in what it lacks. A change to this layout needs a new forest_format in R/forest-format.R.
#pragma once

#include "base/portable.h"

namespace zf::forest {

// What all the trees of a forest have in common.
struct Shape {
  uint32_t trees = 0;
  uint32_t columns = 0;
  uint32_t target = 0;   // its place in Targets
  uint32_t outputs = 1;  // the classes, or the values in a leaf
  int exponent = 0;      // every value is below 2^exponent in size
};

// Element `index` of an array of unsigned integers that are `width` bytes wide: 1, 2 or 4.
ZF_HD uint32_t read_unsigned(const uint8_t* array, uint32_t width, uint32_t index) {
  if (width == 1) return array[index];
  return width == 2 ? reinterpret_cast<const uint16_t*>(array)[index] : reinterpret_cast<const uint32_t*>(array)[index];
}

ZF_HD void write_unsigned(uint8_t* array, uint32_t width, uint32_t index, uint32_t value) {
  if (width == 1) array[index] = static_cast<uint8_t>(value);
  if (width == 2) reinterpret_cast<uint16_t*>(array)[index] = static_cast<uint16_t>(value);
  if (width == 4) reinterpret_cast<uint32_t*>(array)[index] = value;
}

// The draw_bytes of a tree whose fullest leaf has so many draws.
ZF_HD uint8_t bytes_for_draws(uint32_t most) { return most <= UINT8_MAX ? 1 : most <= UINT16_MAX ? 2 : 4; }

inline constexpr uint32_t kMixedLeaf = 1U << 31;
inline constexpr uint32_t kWholeShare = 1U << 31;

// One class of a mixed leaf. A leaf's shares are adjacent, in class order.
struct Share {
  uint16_t label;
  uint16_t last;   // 1 on the leaf's last share
  uint32_t share;  // out of kWholeShare
};

struct Split {
  static constexpr uint32_t kMissingLeft = 1;
  static constexpr uint32_t kFactor = 2;
  static constexpr int kColumnShift = 2;

  // A double's bits: values up to it go left. For a factor the high word locates the tree's order
  // of the levels, and the levels at positions up to the low word go left.
  uint64_t rule;
  uint32_t column_and_flags;
  uint32_t left_splits;

  ZF_HD uint32_t column() const { return column_and_flags >> kColumnShift; }
  ZF_HD bool missing_left() const { return (column_and_flags & kMissingLeft) != 0; }
  ZF_HD bool is_factor() const { return (column_and_flags & kFactor) != 0; }
  ZF_HD uint32_t order_offset() const { return static_cast<uint32_t>(rule >> 32); }
  ZF_HD uint32_t last_left_position() const { return static_cast<uint32_t>(rule); }
  ZF_HD double threshold() const { return bit_cast<double>(rule); }
};

struct TreeHeader {
  uint32_t splits;
  uint32_t extras;
  uint32_t order_words;
  uint8_t leaf_bytes;
  uint8_t draw_bytes;
  int16_t exponent;  // every value is below 2^exponent in size

  ZF_HD size_t leaves() const { return size_t{splits} + 1; }
  ZF_HD size_t leaves_at() const { return sizeof(TreeHeader) + sizeof(Split) * splits; }
  ZF_HD size_t extras_at() const { return (leaves_at() + leaf_bytes * leaves() + 7) / 8 * 8; }
  ZF_HD size_t orders_at() const { return extras_at() + size_t{8} * extras; }
  ZF_HD size_t draws_at() const { return orders_at() + size_t{4} * order_words; }
  ZF_HD size_t bytes() const { return (draws_at() + draw_bytes * leaves() + 15) / 16 * 16; }
};

static_assert(sizeof(TreeHeader) == 16 && sizeof(Split) == 16 && sizeof(Share) == 8);

// A subtree: its first split, its first leaf and its number of splits.
struct Node {
  uint32_t split;
  uint32_t leaf;
  uint32_t splits;

  ZF_HD bool is_leaf() const { return splits == 0; }
  ZF_HD Node child(bool left, uint32_t left_splits) const {
    // Masks rather than branches, because a CPU cannot predict the direction.
    const uint32_t right = static_cast<uint32_t>(left) - 1;
    const uint32_t skipped = left_splits & right;
    return {split + 1 + skipped, leaf + skipped - right, (left_splits & ~right) | ((splits - 1 - left_splits) & right)};
  }
};

inline constexpr uint32_t kDamaged = UINT32_MAX;

// A tree in host or device memory, whose header StoredForest has checked. Nothing else about it
// is trusted: every index is checked where it is used.
struct Tree {
  const uint8_t* bytes;
  TreeHeader header;

  ZF_HD static Tree at(const uint8_t* start) { return {start, *reinterpret_cast<const TreeHeader*>(start)}; }

  template <class T>
  ZF_HD const T* part(size_t offset) const {
    return reinterpret_cast<const T*>(bytes + offset);
  }

  ZF_HD Node root() const { return {0, 0, header.splits}; }

  ZF_HD const Split* split_address(uint32_t index) const { return part<Split>(sizeof(TreeHeader)) + index; }

  ZF_HD Split split(uint32_t index) const {
    const Split* stored = split_address(index);
#ifdef __CUDA_ARCH__
    // Device copies are aligned, which makes this one load.
    const uint4 words = __ldg(reinterpret_cast<const uint4*>(stored));
    return {words.x | uint64_t{words.y} << 32, words.z, words.w};
#else
    return *stored;
#endif
  }

  // Sets `left` for a value of the split's column. False if the split is damaged.
  ZF_HD bool route(const Split& rule, double value, bool& left) const {
    left = rule.missing_left();
    if (!rule.is_factor()) {
      const bool at_most = value <= rule.threshold();
      const bool not_above = !(value > rule.threshold());
      left = at_most | (left & not_above);
      return true;
    }
    const uint32_t offset = rule.order_offset();
    if (offset >= header.order_words) return false;
    const uint32_t* order = part<uint32_t>(header.orders_at()) + offset;
    if (order[0] >= header.order_words - offset) return false;
    // A level that this tree does not know counts as missing.
    if (value >= 1 && value <= order[0]) {
      left = order[static_cast<uint32_t>(value)] <= rule.last_left_position();
    }
    return true;
  }

  // Moves from a split to the child that `value_of(column)` selects. False if the split is damaged.
  // The subtree shrinks at every step, so no damage can make a walk loop or leave the tree.
  template <class ValueOf>
  ZF_HD bool step(Node& node, uint32_t columns, const ValueOf& value_of) const {
    const Split rule = split(node.split);
    if (rule.left_splits >= node.splits || rule.column() >= columns) return false;
    bool left = false;
    if (!route(rule, value_of(rule.column()), left)) return false;
    node = node.child(left, rule.left_splits);
    return true;
  }

  // The leaf that a row reaches, counted from 0, or kDamaged.
  template <class ValueOf>
  ZF_HD uint32_t find_leaf(uint32_t columns, const ValueOf& value_of) const {
    Node node = root();
    while (!node.is_leaf()) {
      if (!step(node, columns, value_of)) return kDamaged;
    }
    return node.leaf;
  }

  ZF_HD double value(size_t index) const { return part<double>(header.leaves_at())[index]; }

  ZF_HD bool has_draws() const { return header.draw_bytes != 0; }
  ZF_HD uint32_t draws(uint32_t leaf) const {
    return read_unsigned(bytes + header.draws_at(), header.draw_bytes, leaf);
  }

  // Calls visit(class, share out of kWholeShare) for each class in a leaf. False if it is damaged.
  template <class Visit>
  ZF_HD bool for_each_share(uint32_t leaf, uint32_t classes, const Visit& visit) const {
    const uint32_t code =
        header.leaf_bytes == 1 ? part<uint8_t>(header.leaves_at())[leaf] : part<uint32_t>(header.leaves_at())[leaf];
    if (code < classes) {
      visit(code, kWholeShare);
      return true;
    }
    if (code < kMixedLeaf) return false;
    for (uint32_t index = code - kMixedLeaf; index < header.extras; ++index) {
      const Share entry = part<Share>(header.extras_at())[index];
      if (entry.label >= classes) return false;
      visit(uint32_t{entry.label}, entry.share);
      if (entry.last != 0) return true;
    }
    return false;
  }
};

}  // namespace zf::forest
