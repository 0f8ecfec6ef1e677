#include "cpu/forest/quantile_lists.h"

#include <algorithm>

#include "base/parallel.h"

namespace zf::cpu {
namespace {

using forest::kDamagedLists;
using forest::throw_damaged;

std::vector<forest::TreeLists> locate_trees(const forest::StoredForest& stored, const forest::QuantileSource& source) {
  std::vector<forest::TreeLists> trees;
  size_t leaves = 0;
  size_t members = 0;
  for (uint32_t tree = 0; tree < stored.shape().trees; ++tree) {
    const size_t last_leaf = leaves + stored.splits(tree);
    if (last_leaf >= source.ends.size()) throw_damaged(kDamagedLists);
    trees.push_back({leaves, members, source.ends[last_leaf]});
    leaves = last_leaf + 1;
    members += trees.back().members;
  }
  const bool weights_fit = source.weights.empty() || source.weights.size() == source.responses.size();
  if (leaves != source.ends.size() || members != source.members.size() || source.responses.empty() || !weights_fit) {
    throw_damaged(kDamagedLists);
  }
  return trees;
}

void accumulate_weights(const forest::LeafSample& sample, Span<const double> weights, uint32_t* running) {
  const Span<const uint32_t> positions(sample.positions, sample.size);
  double largest = 0;
  for (const uint32_t position : positions) {
    if (position >= weights.size() || !(weights[position] >= 0)) throw_damaged(kDamagedLists);
    largest = larger(largest, weights[position]);
  }
  if (!(largest > 0 && largest < kInfinity)) throw_damaged(kDamagedLists);
  double total = 0;
  for (const uint32_t position : positions) total += weights[position] / largest;
  // Shares are rounded one by one, so that equal weights stay equal.
  uint32_t sum = 0;
  for (const uint32_t position : positions) {
    sum += static_cast<uint32_t>(weights[position] / largest / total * 0x1p31);
    *running++ = sum;
  }
}

}  // namespace

void build_leaf_lists(Context& context, const forest::StoredForest& stored, Span<const int32_t> order,
                      Span<uint32_t> members, Span<uint32_t> ends) {
  const size_t rows = order.size();
  std::vector<size_t> first_leaf{0};
  for (uint32_t tree = 0; tree < stored.shape().trees; ++tree) {
    first_leaf.push_back(first_leaf.back() + stored.splits(tree) + 1);
  }
  parallel_for(context, stored.shape().trees, 1, [&](size_t tree, size_t, int) {
    const Span<uint32_t> own = members.slice(tree * rows, rows);
    const Span<uint32_t> cursors = ends.slice(first_leaf[tree], first_leaf[tree + 1] - first_leaf[tree]);
    const HostArray<uint32_t> leaves(rows);
    std::fill(cursors.begin(), cursors.end(), 0);
    for (size_t position = 0; position < rows; ++position) leaves[position] = own[order[position] - 1];
    for (const uint32_t leaf : leaves) ++cursors[leaf];
    uint32_t start = 0;
    for (uint32_t& cursor : cursors) start += std::exchange(cursor, start);
    for (uint32_t position = 0; position < rows; ++position) own[cursors[leaves[position]]++] = position;
  });
}

std::shared_ptr<forest::QuantileIndex> open_leaf_lists(Context& context, const forest::StoredForest& stored,
                                                       const forest::QuantileSource& source) {
  std::vector<forest::TreeLists> trees = locate_trees(stored, source);
  // Without weights there is nothing worth keeping.
  if (source.weights.empty()) return std::make_shared<forest::QuantileIndex>(forest::QuantileIndex{trees, {}});
  return cached<forest::QuantileIndex>(stored.key(), kCpuDevice, host_cache_limit(), [&] {
    forest::QuantileIndex index{trees, HostArray<uint32_t>(source.members.size())};
    const forest::LeafLists lists{trees.data(), source.ends.data(), source.members.data(), nullptr};
    parallel_for(context, trees.size(), 1, [&](size_t first, size_t, int) {
      const auto tree = static_cast<uint32_t>(first);
      for (uint32_t leaf = 0, last = stored.splits(tree); leaf <= last; ++leaf) {
        const forest::LeafSample sample = lists.sample(tree, leaf);
        if (sample.size == 0) throw_damaged(kDamagedLists);
        accumulate_weights(sample, source.weights, &index.running[sample.positions - lists.members]);
      }
    });
    return index;
  });
}

}  // namespace zf::cpu
