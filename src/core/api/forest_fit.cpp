#include "api/forest_fit.h"

#include <cmath>

#include "api/forest_cost.h"
#include "api/forest_sharing.h"
#include "cpu/forest/grow.h"
#include "cpu/forest/ranks.h"
#include "cuda/forest/grow.h"

namespace zf::api {

void fit_forest(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
                const forest::GrowthOptions& options, const forest::FitOutput& output, const Sharing& sharing) {
  const forest::Plan plan(context, table, response, options);
  const forest::FitSums sums{output.oob_votes, output.oob_trees, output.importance};
  const auto grow_alone = [&](auto grow) {
    forest::TreeQueue queue({plan.first_tree, plan.trees});
    forest::TreeSource source(queue, plan.trees, plan.trees);
    forest::Harvest harvest(context, plan, output);
    grow(source, harvest);
    harvest.deliver();
  };
  if (sharing.devices.empty()) {
    const GrowthCost cost = growth_cost(plan, table_key, context.threads);
    dispatch(
        context, {cost.on_cpu(plan.trees, context.threads), cost.on_gpu(plan.trees)},
        [&] { grow_alone([&](auto& from, auto& to) { cpu::grow_trees(context, plan, table_key, from, to, sums); }); },
        [&] { grow_alone([&](auto& from, auto& to) { cuda::grow_trees(plan, table_key, from, to, sums); }); });
  } else {
    forest::Harvest harvest(context, plan, output);
    grow_shared(context, plan, table_key, sharing, harvest, sums);
    harvest.deliver();
  }
  for (double& importance : output.importance) importance = std::ldexp(importance, plan.training.importance_exponent);
}

void prepare_table(Context& context, const forest::Table& table, CacheKey table_key) {
  forest::check_table(table);
  // The device to prepare is the one that a default fit would take.
  const double cells = static_cast<double>(table.rows) * static_cast<double>(table.columns.size());
  dispatch(
      context, {cells * 1e-5 / context.threads, {1.5e-3, cells * 2e-8}},
      [&] { cpu::rank_table(context, table, table_key); }, [&] { cuda::prepare_table(table, table_key); });
}

}  // namespace zf::api
