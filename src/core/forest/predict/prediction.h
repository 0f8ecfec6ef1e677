// From the leaves that a row reaches to what predict() returns.
#pragma once

#include <type_traits>

#include "forest/model/stored.h"
#include "forest/targets/leaves.h"

namespace zf::forest {

enum class Wanted : int32_t {
  response,  // one class from 1, or one mean
  shares,    // one probability per class
  leaves,    // per tree, the leaf from 0
  nodes,     // per tree, the leaf's node_number()
  trees,     // per tree, its class from 1 or its mean
};

// Splits are numbered from 1 in preorder, and the leaves follow from left to right.
ZF_HD uint32_t node_number(const Node& node, uint32_t tree_splits) {
  return 1 + (node.is_leaf() ? tree_splits + node.leaf : node.split);
}

// A column-major matrix with one row per row predicted, in the caller's memory.
struct Predictions {
  Wanted wanted;
  void* cells;
  size_t rows;

  ZF_HD bool sums_votes() const { return wanted == Wanted::response || wanted == Wanted::shares; }

  bool holds_reals(const Shape& shape) const {
    return wanted == Wanted::shares || (shape.classes == 0 && (wanted == Wanted::response || wanted == Wanted::trees));
  }

  size_t columns(const Shape& shape) const {
    if (!sums_votes()) return shape.trees;
    return wanted == Wanted::shares ? shape.classes : 1;
  }

  template <class T>
  ZF_HD T& at(size_t row, size_t column) const {
    return static_cast<T*>(cells)[column * rows + row];
  }
};

// A leaf's likeliest class from 1, ties to the first, or its mean. NaN if the leaf is damaged.
template <class AnyTree>
ZF_HD double leaf_prediction(const AnyTree& tree, uint32_t leaf, int classes) {
  if (classes == 0) return tree.mean(leaf);
  uint32_t best = 0;
  uint32_t most = 0;
  const bool sound = tree.for_each_share(leaf, classes, [&](uint32_t label, uint32_t share) {
    if (share > most) best = label;
    most = larger(most, share);
  });
  return sound ? best + 1.0 : double{kMissing};
}

// Stores what one tree says of a row, or passes its votes to add(total's index, vote). False if the leaf is damaged.
template <class AnyTree, class Add>
ZF_HD bool record_leaf(const Predictions& out, const Shape& shape, const AnyTree& tree, uint32_t tree_index,
                       uint32_t leaf, size_t row, const Add& add) {
  if (out.sums_votes()) return cast_votes(tree, leaf, shape.classes, shape.exponent, add);
  if (out.wanted != Wanted::trees) {
    const uint32_t number = out.wanted == Wanted::leaves ? leaf : node_number({0, leaf, 0}, tree.header.splits);
    out.at<uint32_t>(row, tree_index) = number;
    return true;
  }
  const double value = leaf_prediction(tree, leaf, shape.classes);
  if (!(fabs(value) < kInfinity)) return false;
  if (shape.classes == 0) {
    out.at<double>(row, tree_index) = value;
  } else {
    out.at<int32_t>(row, tree_index) = static_cast<int32_t>(value);
  }
  return true;
}

// Stores a row's response or shares, from total(index) over `voters` trees. With no voter they are missing.
template <class Total>
ZF_HD void finish_row(const Predictions& out, const Shape& shape, size_t row, uint32_t voters, const Total& total) {
  const auto missing = bit_cast<double>(uint64_t{kMissingRealBits});
  if (shape.classes == 0) {
    out.at<double>(row, 0) =
        voters == 0 ? missing : mean_of_votes(total(0), total(1), total(2), voters, shape.exponent);
    return;
  }
  int best = 0;
  double most = 0;
  double sum = 0;
  for (int label = 0; label < shape.classes; ++label) {
    const double votes = total(label);
    if (votes > most) best = label;
    most = larger(most, votes);
    sum += votes;
  }
  if (out.wanted == Wanted::response) {
    out.at<int32_t>(row, 0) = voters == 0 ? int32_t{kMissingInteger} : best + 1;
    return;
  }
  for (int label = 0; label < shape.classes; ++label) {
    out.at<double>(row, label) = voters == 0 ? missing : total(label) / sum;
  }
}

// The leaf that a row reaches from `node`, or kDamaged.
template <class AnyTree, class CellOf>
ZF_HD uint32_t descend(const AnyTree& tree, Node node, uint32_t columns, const CellOf& cell_of) {
  if constexpr (std::is_same_v<AnyTree, QuantizedTree>) {
    if (tree.is_plain()) return tree.descend_plainly(node, columns, cell_of);
  }
  while (!node.is_leaf()) {
    if (!tree.step(node, columns, cell_of)) return kDamaged;
  }
  return node.leaf;
}

}  // namespace zf::forest
