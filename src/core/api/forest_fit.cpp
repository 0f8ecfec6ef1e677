#include "api/forest_fit.h"

#include <cmath>

#include "api/dispatch.h"
#include "cpu/forest/grow.h"
#include "cpu/forest/ranks.h"

namespace zf::api {

void fit_forest(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
                const forest::GrowthOptions& options, const forest::FitOutput& output) {
  const forest::Plan plan(table, response, options);
  const forest::FitSums sums{output.oob_votes, output.oob_trees, output.importance};
  run_on_cpu(context, [&] {
    forest::TreeQueue queue({plan.first_tree, plan.trees});
    forest::Harvest harvest(context, plan, output);
    cpu::grow_trees(context, plan, table_key, queue, harvest, sums);
    harvest.deliver();
  });
  for (double& importance : output.importance) importance = std::ldexp(importance, plan.training.importance_exponent);
}

void prepare_table(Context& context, const forest::Table& table, CacheKey table_key) {
  forest::check_table(table);
  run_on_cpu(context, [&] { cpu::rank_table(context, table, table_key); });
}

}  // namespace zf::api
