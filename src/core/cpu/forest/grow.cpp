#include "cpu/forest/grow.h"

#include "base/parallel.h"
#include "cpu/forest/layout.h"
#include "cpu/forest/oob.h"
#include "cpu/forest/ranks.h"

namespace zf::cpu {

void grow_trees(Context& context, const forest::Plan& plan, CacheKey table_key, forest::TreeSource& queue,
                forest::Harvest& harvest, const forest::FitSums& sums) {
  const std::shared_ptr<RankTable> table = rank_table(context, plan.table, table_key);
  forest::Training training = plan.training;
  training.table = table->view();
  OutOfBag out_of_bag(context, training, sums);
  std::vector<std::atomic<int64_t>> importance(training.table.columns);

  run_together(context, static_cast<int>(smaller<uint32_t>(context.threads, queue.left())), [&](int /*member*/) {
    const auto grower = std::make_unique<TreeGrower>(context, training, plan.bags, table->factors());
    TreeWriter writer(training);
    std::vector<int64_t> own_importance(importance.size());
    for (forest::TreeRange range = queue.take(1); range.count > 0; range = queue.take(1)) {
      const GrownTree& grown = grower->grow(range.first);
      const forest::Tree tree = writer.write(grown, range.first, harvest);
      out_of_bag.add(grown, writer.rank_splits().data(), tree, harvest.trace_of(range.first));
      for (const PlacedSplit& placed : grown.splits) {
        own_importance[placed.split.column_and_flags >> forest::Split::kColumnShift] +=
            forest::importance_units(placed.split.gain);
      }
    }
    for (size_t column = 0; column < importance.size(); ++column) importance[column] += own_importance[column];
  });
  for (size_t column = 0; column < importance.size(); ++column) {
    sums.importance[column] = static_cast<double>(importance[column]);
  }
}

}  // namespace zf::cpu
