// forest/grow/level_order.h on the CPU, for one tree on one thread.
#include "forest/grow/level_order.h"

#include <algorithm>

#include "cpu/forest/tree.h"

namespace zf::cpu {

void order_levels(const forest::Training& training, const std::vector<uint32_t>& factors, uint32_t number,
                  GrownTree& tree) {
  if (factors.empty()) return;
  const forest::RankView& table = training.table;
  std::vector<forest::LevelSums> sums(table.order_words);
  for (const forest::Entry entry : tree.entries) {
    const int64_t score = forest::order_score(training, number, entry);
    for (const uint32_t column : factors) {
      const forest::Field& field = table.fields[column];
      forest::LevelSums& level = sums[field.order_at + field.cell(table.row(entry.row))];
      level = {level.rows + 1, level.sum + score, level.squares + score * score};
    }
  }

  tree.orders.resize(table.order_words);
  std::vector<uint64_t> keys;
  for (const uint32_t column : factors) {
    const forest::Field& field = table.fields[column];
    const uint32_t first = field.order_at + 1;
    const uint32_t end = first + field.distinct;
    forest::FactorSums factor;
    for (uint32_t place = first; place < end; ++place) factor.add(sums[place]);
    keys.clear();
    for (uint32_t place = first; place < end; ++place) {
      keys.push_back(uint64_t{factor.key(sums[place], training.seed, number, place)} << 32 | place);
    }
    std::sort(keys.begin(), keys.end());
    tree.orders[field.order_at] = field.distinct;
    for (uint32_t position = 0; position < field.distinct; ++position) {
      tree.orders[static_cast<uint32_t>(keys[position])] = position;
    }
  }
}

}  // namespace zf::cpu
