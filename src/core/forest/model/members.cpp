#include "forest/model/members.h"

#include <algorithm>
#include <utility>

#include "base/host_array.h"
#include "base/parallel.h"

namespace zf::forest {

std::vector<TreeLists> locate_lists(const StoredForest& stored, Span<const uint32_t> ends, size_t all_members) {
  std::vector<TreeLists> trees;
  size_t leaves = 0;
  size_t members = 0;
  for (uint32_t tree = 0; tree < stored.shape().trees; ++tree) {
    const size_t last_leaf = leaves + stored.splits(tree);
    if (last_leaf >= ends.size()) throw_damaged(kDamagedLists);
    trees.push_back({leaves, members, ends[last_leaf]});
    leaves = last_leaf + 1;
    members += trees.back().members;
  }
  if (leaves != ends.size() || members != all_members) throw_damaged(kDamagedLists);
  return trees;
}

void build_leaf_lists(Context& context, const StoredForest& stored, Span<const int32_t> order, Span<uint32_t> members,
                      Span<uint32_t> ends) {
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

}  // namespace zf::forest
