#include "api/forest_fit.h"

#include <cmath>

#include "api/dispatch.h"
#include "cpu/forest/grow.h"
#include "cpu/forest/ranks.h"
#include "cuda/forest/grow.h"

namespace zf::api {
namespace {

// Fitted to inst/bench/forests.R on an H100 and its host.
Cost fit_cost(const Context& context, const forest::Plan& plan) {
  const forest::Training& training = plan.training;
  const double cells = static_cast<double>(plan.table.rows) * static_cast<double>(plan.table.columns.size());
  const double entries = 0.63 * plan.bags.bagger().draws();
  const double levels = smaller<double>(training.max_depth, larger(1.0, std::log2(entries / training.min_leaf_size)));
  const double visits = entries * levels * (training.mtry + 3.0) * plan.trees;
  const double threads = smaller<double>(context.threads, plan.trees);
  return {visits * 6e-9 / threads + cells * 2e-8 / context.threads, 1.5e-3 + visits * 1e-11 + cells * 5e-10};
}

}  // namespace

void fit_forest(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
                const forest::GrowthOptions& options, const forest::FitOutput& output) {
  const forest::Plan plan(table, response, options);
  const forest::FitSums sums{output.oob_votes, output.oob_trees, output.importance};
  const auto grow_with = [&](auto grow) {
    forest::TreeQueue queue({plan.first_tree, plan.trees});
    forest::Harvest harvest(context, plan, output);
    grow(queue, harvest);
    harvest.deliver();
  };
  dispatch(
      context, fit_cost(context, plan),
      [&] {
        grow_with([&](auto& queue, auto& harvest) { cpu::grow_trees(context, plan, table_key, queue, harvest, sums); });
      },
      [&] { grow_with([&](auto& queue, auto& harvest) { cuda::grow_trees(plan, table_key, queue, harvest, sums); }); });
  for (double& importance : output.importance) importance = std::ldexp(importance, plan.training.importance_exponent);
}

void prepare_table(Context& context, const forest::Table& table, CacheKey table_key) {
  forest::check_table(table);
  // The device to prepare is the one that a default fit would take.
  const double cells = static_cast<double>(table.rows) * static_cast<double>(table.columns.size());
  dispatch(
      context, {cells * 1e-5 / context.threads, 1.5e-3 + cells * 2e-8},
      [&] { cpu::rank_table(context, table, table_key); }, [&] { cuda::prepare_table(table, table_key); });
}

}  // namespace zf::api
