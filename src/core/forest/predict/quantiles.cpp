#include "forest/predict/quantiles.h"

#include "base/parallel.h"

namespace zf::forest {
namespace {

void accumulate_weights(const LeafSample& sample, Span<const double> weights, uint32_t* running) {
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

std::shared_ptr<QuantileIndex> open_leaf_lists(Context& context, const StoredForest& stored, const StoredLists& given) {
  std::vector<TreeLists> trees = locate_lists(stored, given.ends, given.members.size());
  const bool weights_fit = given.weights.empty() || given.weights.size() == given.responses.size();
  if (given.responses.empty() || !weights_fit) throw_damaged(kDamagedLists);
  // Without weights there is nothing worth keeping.
  if (given.weights.empty()) return std::make_shared<QuantileIndex>(QuantileIndex{trees, {}});
  return cached<QuantileIndex>(stored.key(), kCpuDevice, host_cache_limit(), [&] {
    QuantileIndex index{trees, HostArray<uint32_t>(given.members.size())};
    const LeafLists lists{trees.data(), given.ends.data(), given.members.data(), nullptr};
    parallel_for(context, trees.size(), 1, [&](size_t first, size_t, int) {
      const auto tree = static_cast<uint32_t>(first);
      for (uint32_t leaf = 0, last = stored.splits(tree); leaf <= last; ++leaf) {
        const LeafSample sample = lists.sample(tree, leaf);
        if (sample.size == 0) throw_damaged(kDamagedLists);
        accumulate_weights(sample, given.weights, &index.running[sample.positions - lists.members]);
      }
    });
    return index;
  });
}

}  // namespace zf::forest
