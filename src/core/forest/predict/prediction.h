// From the leaves that a row reaches to what predict() returns.
#pragma once

#include <type_traits>

#include "forest/model/stored.h"
#include "forest/targets/target.h"

namespace zf::forest {

// The kinds of result that a walk down the trees can give for a row.
enum class Wanted : int32_t {
  response,  // one class from 1, or a value for each output
  shares,    // one probability per class
  leaves,    // per tree, the leaf from 0
  nodes,     // per tree, the leaf's node_number()
  trees,     // per tree, its own response; with several outputs, all trees' first ones come first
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

  bool has_predictions() const { return wanted == Wanted::response || wanted == Wanted::trees; }

  bool holds_reals(const Shape& shape) const {
    return wanted == Wanted::shares || (has_predictions() && !holds_shares(shape.target));
  }

  size_t columns(const Shape& shape) const {
    if (wanted == Wanted::shares) return shape.outputs;
    const size_t each = has_predictions() && !holds_shares(shape.target) ? shape.outputs : 1;
    return sums_votes() ? each : each * shape.trees;
  }

  template <class T>
  ZF_HD T& at(size_t row, size_t column) const {
    return static_cast<T*>(cells)[column * rows + row];
  }
};

// Stores what one tree says of a row, or passes its votes to add(total's index, vote). False if the leaf is damaged.
template <class AnyTree, class Add>
ZF_HD bool record_leaf(const Predictions& out, const Shape& shape, const AnyTree& tree, uint32_t tree_index,
                       uint32_t leaf, size_t row, const Add& add) {
  if (out.sums_votes()) return cast_votes(tree, leaf, shape, add);
  if (out.wanted != Wanted::trees) {
    const uint32_t number = out.wanted == Wanted::leaves ? leaf : node_number({0, leaf, 0}, tree.header.splits);
    out.at<uint32_t>(row, tree_index) = number;
    return true;
  }
  return with_leaves(shape.target, [&](auto leaves) {
    using Cell = typename decltype(leaves)::Cell;
    for (uint32_t index = 0; index < leaves.predictions(shape.outputs); ++index) {
      const double value = leaves.of_leaf(tree, leaf, shape, index);
      if (!(fabs(value) < kInfinity)) return false;
      out.at<Cell>(row, size_t{index} * shape.trees + tree_index) = static_cast<Cell>(value);
    }
    return true;
  });
}

// Stores a row's response or shares, from total(index) over `voters` trees. With no voter they are missing.
template <class Total>
ZF_HD void finish_row(const Predictions& out, const Shape& shape, size_t row, uint32_t voters, const Total& total) {
  if (out.wanted == Wanted::shares) {
    double sum = 0;
    for (uint32_t label = 0; label < shape.outputs; ++label) sum += total(label);
    for (uint32_t label = 0; label < shape.outputs; ++label) {
      out.at<double>(row, label) = voters == 0 ? ValueLeaves::missing() : total(label) / sum;
    }
    return;
  }
  with_leaves(shape.target, [&](auto leaves) {
    for (uint32_t index = 0; index < leaves.predictions(shape.outputs); ++index) {
      out.at<typename decltype(leaves)::Cell>(row, index) =
          voters == 0 ? leaves.missing() : leaves.of_votes(total, voters, shape, index);
    }
  });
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
