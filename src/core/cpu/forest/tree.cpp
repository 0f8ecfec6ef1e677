#include "cpu/forest/tree.h"

#include <algorithm>
#include <queue>
#include <tuple>

namespace zf::cpu {

using forest::Entry;

TreeGrower::TreeGrower(Context& context, const forest::Training& training, const forest::Bags& bags,
                       const std::vector<uint32_t>& factors)
    : context_(context),
      training_(training),
      bags_(bags),
      factors_(factors),
      survey_(training),
      exact_(context, training),
      binned_(context, training),
      parts_in_lanes_(simd_level() != Simd::kBaseline &&
                      size_t{training.table.rows} * training.table.stride <= INT32_MAX) {
  tree_.counts.resize(training.table.rows);
}

const GrownTree& TreeGrower::grow(uint32_t tree) {
  number_ = tree;
  draw_bag();
  order_levels(training_, factors_, tree, tree_);
  tree_.splits.clear();
  const Node root{0, static_cast<uint32_t>(tree_.entries.size()), 0, 0, 0};
  if (training_.max_leaves < root.end) {
    grow_best_first(root);
  } else {
    grow_depth_first(root);
  }
  return tree_;
}

void TreeGrower::draw_bag() {
  bags_.count_draws(number_, tree_.counts);
  const size_t size =
      std::count_if(tree_.counts.begin(), tree_.counts.end(), [](uint8_t cell) { return forest::draws_in(cell) != 0; });
  tree_.entries.resize(size);
  right_.resize(size);
  for (uint32_t position = 0, filled = 0; filled < size; ++position) {
    const uint32_t row = training_.response.row_at(position);
    const uint32_t draws = forest::draws_in(tree_.counts[row]);
    tree_.entries[filled] = training_.entry(row, draws);
    filled += draws != 0 ? 1 : 0;
  }
}

TreeGrower::Node TreeGrower::Parted::child(bool left) const {
  return {left ? node.begin : placed.middle, left ? placed.middle : node.end, node.depth + 1,
          node.left_turns + (left ? 1 : 0), forest::child_path(node.path, left)};
}

bool TreeGrower::split(const Node& node, Parted& parted) {
  const Span<const Entry> entries(&tree_.entries[node.begin], node.end - node.begin);
  if (entries.size() < 2) return false;
  if (entries.size() > 64 || training_.table.columns > 1000) context_.poll();
  survey_.survey(entries);
  if (!training_.may_split(survey_.extent, survey_.channels(), node.depth)) return false;
  if (training_.relabels() && !survey_.relabel(node.depth)) return false;
  ColumnDraws draws(training_.table, training_.column_order(number_, node.path), entries);
  const BestCut best = entries.size() <= forest::kExactRows ? exact_.search(survey_, draws, tree_.orders.data())
                                                            : binned_.search(survey_, draws, tree_.orders.data());
  if (!best.cut.found()) return false;
  parted = {node, part(node, best)};
  return true;
}

// Keeps the rows in order, so that large nodes read the table forwards.
PlacedSplit TreeGrower::part(const Node& node, const BestCut& best) {
  const forest::RankView table = training_.table;
  const forest::Field field = table.fields[best.cut.column];
  const forest::Cut cut = best.cut;
  const uint32_t* orders = tree_.orders.data();
  Entry* entries = tree_.entries.data();
  Parting rows{entries + node.begin, entries + node.end, entries + node.begin, right_.data()};
  if constexpr (kWithLanes) {
    if (parts_in_lanes_ && node.end - node.begin >= 2 * kColumnLanes) {
      Parting begun = rows;
      part_in_lanes({training_.table, orders}, cut, begun);
      rows = begun;
    }
  }
  for (; rows.next < rows.end; ++rows.next) {
    const Entry entry = *rows.next;
    const uint32_t rank = field.rank(table.row(entry.row), orders);
    // Masks in place of branches, which would be guessed wrong half the time.
    const uint32_t if_low = -static_cast<uint32_t>(rank <= cut.last_left_rank);
    const uint32_t if_missing = -static_cast<uint32_t>(rank == field.distinct);
    rows.highest_left = larger(rows.highest_left, rank & if_low);
    rows.lowest_right = smaller(rows.lowest_right, rank | if_low | if_missing);
    const uint32_t goes_left = (if_low & 1) | (if_missing & static_cast<uint32_t>(cut.missing_left));
    *rows.left = *rows.right = entry;
    rows.left += goes_left;
    rows.right += 1 - goes_left;
  }
  std::copy(right_.data(), rows.right, rows.left);
  return {{node.begin, node.left_turns, column_and_flags(cut, field), rows.highest_left, rows.lowest_right, best.gain},
          static_cast<uint32_t>(rows.left - entries)};
}

void TreeGrower::grow_depth_first(const Node& root) {
  std::vector<Node> waiting{root};
  Parted parted{};
  while (!waiting.empty()) {
    const Node node = waiting.back();
    waiting.pop_back();
    if (!split(node, parted)) continue;
    tree_.splits.push_back(parted.placed);
    waiting.push_back(parted.child(false));
    waiting.push_back(parted.child(true));
  }
}

// The greatest gain first, and of equal gains the leftmost.
void TreeGrower::grow_best_first(const Node& root) {
  const auto worse = [](const Parted& a, const Parted& b) {
    return std::tie(a.placed.split.gain, b.node.begin) < std::tie(b.placed.split.gain, a.node.begin);
  };
  std::priority_queue<Parted, std::vector<Parted>, decltype(worse)> waiting(worse);
  const auto offer = [&](const Node& node) {
    Parted parted{};
    if (tree_.splits.size() + 1 < training_.max_leaves && split(node, parted)) waiting.push(parted);
  };
  offer(root);
  while (!waiting.empty() && tree_.splits.size() + 1 < training_.max_leaves) {
    const Parted best = waiting.top();
    waiting.pop();
    tree_.splits.push_back(best.placed);
    offer(best.child(true));
    offer(best.child(false));
  }
  std::sort(tree_.splits.begin(), tree_.splits.end(), [](const PlacedSplit& a, const PlacedSplit& b) {
    return std::tie(a.split.begin, a.split.left_turns) < std::tie(b.split.begin, b.split.left_turns);
  });
}

}  // namespace zf::cpu
