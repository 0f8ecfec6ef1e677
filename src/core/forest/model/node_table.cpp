#include "forest/model/node_table.h"

#include <numeric>

#include "forest/predict/prediction.h"

namespace zf::forest {
namespace {

double threshold_of(const FullView& /*view*/, const Tree& tree, uint32_t split, uint32_t /*column*/) {
  return tree.split(split).threshold();
}

double threshold_of(const QuantizedView& view, const QuantizedTree& tree, uint32_t split, uint32_t column) {
  return view.codebook.cuts(column).threshold(tree.last_left_position(tree.split(split)));
}

// The levels that the nearest split above on the same column sends towards a node, or else all.
std::vector<int32_t> levels_reaching(const std::vector<NodeRow>& rows, uint32_t number, int32_t levels) {
  const uint32_t column = rows[number - 1].column;
  for (; rows[number - 1].parent != 0; number = rows[number - 1].parent) {
    const NodeRow& parent = rows[rows[number - 1].parent - 1];
    if (parent.column == column) return parent.left == number ? parent.left_levels : parent.right_levels;
  }
  std::vector<int32_t> all(levels);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

template <class AnyTree>
void describe_leaf(const AnyTree& tree, uint32_t leaf, const Shape& shape, NodeRow& row) {
  with_leaves(shape.target, [&](auto leaves) {
    const uint32_t count = leaves.predictions(shape.outputs);
    for (uint32_t index = 0; index < count; ++index) {
      const double prediction = leaves.of_leaf(tree, leaf, shape, index);
      if (!std::isfinite(prediction)) throw_damaged();
      if (count == 1) row.prediction = prediction;
      if (count > 1) row.outputs.emplace_back(index, prediction);
    }
  });
  if (!holds_shares(shape.target)) return;
  tree.for_each_share(leaf, shape.outputs, [&](uint32_t label, uint32_t share) {
    row.outputs.emplace_back(label, 1.0 * share / kWholeShare);
  });
}

// For each leaf, and one more, the draws in the leaves before it. All are 0 if the tree does not have them.
template <class AnyTree>
std::vector<uint32_t> draws_before(const AnyTree& tree) {
  std::vector<uint32_t> before(size_t{tree.header.splits} + 2);
  if constexpr (std::is_same_v<AnyTree, Tree>) {
    for (uint32_t leaf = 0; tree.has_draws() && leaf <= tree.header.splits; ++leaf) {
      before[leaf + 1] = before[leaf] + tree.draws(leaf);
    }
  }
  return before;
}

// Asks the walk itself where values go, so that the table cannot disagree with prediction.
template <class View>
std::vector<NodeRow> describe_tree(const View& view, uint32_t index, Span<const int32_t> levels, uint32_t max_depth) {
  const auto tree = view.tree(index);
  const uint32_t splits = tree.header.splits;
  std::vector<NodeRow> rows(size_t{2} * splits + 1);
  const std::vector<uint32_t> before = draws_before(tree);
  for (std::vector<Node> pending{tree.root()}; !pending.empty();) {
    const Node node = pending.back();
    pending.pop_back();
    const uint32_t number = node_number(node, splits);
    NodeRow& row = rows[number - 1];
    row.draws = before[node.leaf + node.splits + 1] - before[node.leaf];
    if (node.is_leaf()) {
      describe_leaf(tree, node.leaf, view.shape, row);
      continue;
    }
    const auto child_for = [&](double value) {
      Node child = node;
      const bool sound = tree.step(child, view.shape.columns, [&](uint32_t column) {
        row.column = column + 1;
        return view.cell(column, {&value, Storage::real, levels[column]}, 0);
      });
      if (!sound) throw_damaged();
      return child;
    };
    const Node missing = child_for(kMissing);
    const uint32_t left_splits = missing.leaf == node.leaf ? missing.splits : missing.leaf - node.leaf - 1;
    row.missing = node_number(missing, splits);
    for (const bool left : {false, true}) {
      const Node child = node.child(left, left_splits);
      (left ? row.left : row.right) = node_number(child, splits);
      NodeRow& below = rows[left ? row.left - 1 : row.right - 1];
      below.parent = number;
      below.depth = row.depth + 1;
      if (row.depth < max_depth) pending.push_back(child);
    }
    if (row.depth == max_depth) continue;
    const int32_t count = levels[row.column - 1];
    if (count == 0) {
      row.threshold = threshold_of(view, tree, node.split, row.column - 1);
      continue;
    }
    for (const int32_t level : levels_reaching(rows, number, count)) {
      (child_for(level).leaf == node.leaf ? row.left_levels : row.right_levels).push_back(level);
    }
  }
  return rows;
}

}  // namespace

std::vector<NodeRow> node_table(const StoredForest& stored, uint32_t tree, Span<const int32_t> levels,
                                uint32_t max_depth) {
  return stored.visit([&](const auto& view) { return describe_tree(view, tree, levels, max_depth); });
}

}  // namespace zf::forest
