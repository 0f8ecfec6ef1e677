#include "forest/model/draws.h"

#include <algorithm>

#include "base/host_array.h"
#include "base/parallel.h"

namespace zf::forest {
namespace {

// Draws the tree's bag again, and sends its rows down the tree.
std::vector<uint32_t> count_leaf_draws(Context& context, const Tree& tree, size_t number, const Table& table,
                                       const Bags& bags) {
  const HostArray<uint8_t> counts = bags.bag_of(number);
  std::vector<uint32_t> draws(size_t{tree.header.splits} + 1);
  for (int64_t row = 0; row < table.rows; ++row) {
    if (row % 65536 == 0) context.poll();
    if (draws_in(counts[row]) == 0) continue;
    const uint32_t leaf = tree.find_leaf(static_cast<uint32_t>(table.columns.size()),
                                         [&](uint32_t column) { return table.columns[column].value(row); });
    if (leaf == kDamaged) throw_damaged();
    draws[leaf] += counts[row];
  }
  if (std::count(draws.begin(), draws.end(), 0) > 0) throw_damaged(kDamagedBag);
  return draws;
}

std::vector<uint8_t> with_draws(const Tree& tree, const std::vector<uint32_t>& draws) {
  TreeHeader header = tree.header;
  header.draw_bytes = bytes_for_draws(*std::max_element(draws.begin(), draws.end()));
  std::vector<uint8_t> bytes(header.bytes());
  std::copy_n(tree.bytes, header.draws_at(), bytes.data());
  memcpy(bytes.data(), &header, sizeof header);
  for (uint32_t leaf = 0; leaf < draws.size(); ++leaf) {
    write_unsigned(bytes.data() + header.draws_at(), header.draw_bytes, leaf, draws[leaf]);
  }
  return bytes;
}

}  // namespace

std::vector<uint8_t> recover_draws(Context& context, const StoredForest& stored, const Table& table, const Bags& bags) {
  const FullView view = stored.full();
  std::vector<std::vector<uint8_t>> trees(view.shape.trees);
  parallel_for(context, trees.size(), 1, [&](size_t number, size_t, int) {
    const Tree tree = view.tree(static_cast<uint32_t>(number));
    trees[number] = tree.has_draws() ? std::vector<uint8_t>(tree.bytes, tree.bytes + tree.header.bytes())
                                     : with_draws(tree, count_leaf_draws(context, tree, number, table, bags));
    context.set_progress(static_cast<double>(number) / view.shape.trees);
  });
  std::vector<uint8_t> bytes;
  for (const std::vector<uint8_t>& tree : trees) bytes.insert(bytes.end(), tree.begin(), tree.end());
  return bytes;
}

}  // namespace zf::forest
