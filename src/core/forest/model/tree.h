// The stored forest, and the walk down one of its trees.
//
// A forest is self-contained trees laid end to end, so forests merge by concatenation. A tree is
//
//   TreeHeader | Split[splits] | leaves[splits + 1] | Share[shares] | uint32[order_words]
//
// with the leaves padded to 8 bytes and the whole to 16. Splits are in preorder and leaves run from
// left to right, so the size of its left subtree is all that a split needs to find both children.
// A change to this layout needs a new forest_format in R/forest-format.R.
#pragma once

#include <vector>

#include "base/portable.h"
#include "base/span.h"

namespace zf::forest {

// The value is the width of a leaf in bytes.
enum class LeafKind : uint16_t {
  small_class = 1,  // every leaf is pure: its class
  class_code = 4,   // a class, or kMixedLeaf plus the index of the leaf's first Share
  mean = 8,         // a double
};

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
  uint32_t shares;
  // For each factor: its number of levels, then each level's position in this tree's order.
  uint32_t order_words;
  LeafKind leaf_kind;
  int16_t exponent;  // every mean is below 2^exponent in size

  ZF_HD size_t leaves_at() const { return sizeof(TreeHeader) + sizeof(Split) * splits; }
  ZF_HD size_t shares_at() const {
    return (leaves_at() + static_cast<size_t>(leaf_kind) * (size_t{splits} + 1) + 7) / 8 * 8;
  }
  ZF_HD size_t orders_at() const { return shares_at() + sizeof(Share) * shares; }
  ZF_HD size_t bytes() const { return (orders_at() + size_t{4} * order_words + 15) / 16 * 16; }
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

// A tree in host or device memory, whose length tree_offsets() has checked. Nothing else about it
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

  ZF_HD double mean(uint32_t leaf) const { return part<double>(header.leaves_at())[leaf]; }

  // Calls visit(class, share out of kWholeShare) for each class in a leaf. False if it is damaged.
  template <class Visit>
  ZF_HD bool for_each_share(uint32_t leaf, uint32_t classes, const Visit& visit) const {
    const uint32_t code = header.leaf_kind == LeafKind::small_class ? part<uint8_t>(header.leaves_at())[leaf]
                                                                    : part<uint32_t>(header.leaves_at())[leaf];
    if (code < classes) {
      visit(code, kWholeShare);
      return true;
    }
    if (code < kMixedLeaf) return false;
    for (uint32_t index = code - kMixedLeaf; index < header.shares; ++index) {
      const Share entry = part<Share>(header.shares_at())[index];
      if (entry.label >= classes) return false;
      visit(uint32_t{entry.label}, entry.share);
      if (entry.last != 0) return true;
    }
    return false;
  }
};

// Where each tree starts, and last the forest's length. `classes` is 0 for regression. Throws an
// input error unless the bytes are exactly `trees` trees with leaves of that sort.
std::vector<size_t> tree_offsets(Span<const uint8_t> forest, int64_t trees, int classes);

}  // namespace zf::forest
