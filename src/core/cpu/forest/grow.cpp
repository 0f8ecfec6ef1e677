#include "cpu/forest/grow.h"

#include "base/parallel.h"
#include "cpu/forest/ranks.h"
#include "cpu/forest/sizes.h"

namespace zf::cpu {
namespace {

// A plan with its table encoded, which is all that the threads of a fit grow trees from.
struct Nursery {
  Nursery(Context& context, const forest::Plan& plan, CacheKey table_key)
      : context(context), plan(plan), table(rank_table(context, plan.table, table_key)), training(plan.training) {
    training.table = table->view();
  }

  std::unique_ptr<TreeGrower> new_grower() const {
    return std::make_unique<TreeGrower>(context, training, plan.bags, table->factors());
  }

  int threads_for(const forest::TreeSupply& supply) const {
    return static_cast<int>(smaller<uint32_t>(context.threads, supply.left()));
  }

  Context& context;
  const forest::Plan& plan;
  std::shared_ptr<RankTable> table;
  forest::Training training;
};

// Stores the supply's trees and adds up their votes and importances. Each thread calls new_tree_of() for a function
// that gives it a grown tree by its number.
template <class NewTreeOf>
void deliver_trees(const Nursery& nursery, forest::TreeSupply& supply, forest::Harvest& harvest,
                   const forest::FitSums& sums, const NewTreeOf& new_tree_of) {
  OutOfBag out_of_bag(nursery.context, nursery.training, sums);
  std::vector<std::atomic<int64_t>> importance(nursery.training.table.columns);
  run_together(nursery.context, nursery.threads_for(supply), [&](int /*member*/) {
    auto tree_of = new_tree_of();
    TreeWriter writer(nursery.training);
    std::vector<int64_t> own_importance(importance.size());
    for (forest::TreeRange range = supply.take(1); range.count > 0; range = supply.take(1)) {
      const GrownTree& grown = tree_of(range.first);
      const forest::Tree tree = writer.write(grown, [&](size_t bytes) { return harvest.reserve(range, bytes); });
      out_of_bag.add(grown, writer.rank_splits().data(), {{&tree, 1}, nullptr}, harvest.trace_of(range.first));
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

// Whether half the free memory holds all the trees, even if every entry became a leaf.
bool has_room_for_trees(const forest::Plan& plan) {
  const double each = plan.bags.expected_entries() * (sizeof(forest::Entry) + sizeof(PlacedSplit)) +
                      static_cast<double>(plan.table.rows);
  constexpr double kAlwaysFits = 64e6;
  return each * plan.trees < kAlwaysFits || 2 * each * plan.trees < static_cast<double>(available_host_memory());
}

}  // namespace

void grow_trees(Context& context, const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply,
                forest::Harvest& harvest, const forest::FitSums& sums) {
  const Nursery nursery(context, plan, table_key);
  deliver_trees(nursery, supply, harvest, sums, [&] {
    return [grower = nursery.new_grower()](uint32_t number) -> const GrownTree& { return grower->grow(number); };
  });
}

forest::Finisher try_sizes(Context& context, const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply,
                           const forest::FitSums& sums, bool may_keep) {
  const Nursery nursery(context, plan, table_key);
  const auto kept = std::make_shared<std::vector<GrownTree>>(may_keep && has_room_for_trees(plan) ? plan.trees : 0);
  OutOfBag out_of_bag(context, nursery.training, sums);
  run_together(context, nursery.threads_for(supply), [&](int /*member*/) {
    const auto grower = nursery.new_grower();
    SizeVoter voter(nursery.training);
    for (forest::TreeRange range = supply.take(1); range.count > 0; range = supply.take(1)) {
      const GrownTree& grown = grower->grow(range.first);
      voter.vote(grown, out_of_bag);
      if (!kept->empty()) (*kept)[range.first - plan.first_tree] = grown;
      context.set_progress(1 - static_cast<double>(supply.left()) / plan.trees);
    }
  });
  if (kept->empty()) return {};
  return [nursery, kept](uint32_t size_index, forest::Harvest& harvest, const forest::FitSums& final_sums) {
    const forest::Plan& whole = nursery.plan;
    forest::AllTrees all(whole);
    deliver_trees(nursery, all.supply, harvest, final_sums, [&] {
      return [&](uint32_t number) {
        GrownTree tree = std::move((*kept)[number - whole.first_tree]);
        cut_short(tree, forest::trial_size(size_index));
        return tree;
      };
    });
    return true;
  };
}

}  // namespace zf::cpu
