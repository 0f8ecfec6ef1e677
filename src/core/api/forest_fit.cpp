#include "api/forest_fit.h"

#include <cmath>

#include "api/forest_cost.h"
#include "api/forest_sharing.h"
#include "cpu/forest/grow.h"
#include "cpu/forest/ranks.h"
#include "cuda/forest/grow.h"
#include "forest/grow/checks.h"

namespace zf::api {
namespace {

// The two backends under the same names.
struct OnCpu {
  Context& context;

  template <class... Arguments>
  void grow_trees(Arguments&&... arguments) const {
    cpu::grow_trees(context, arguments...);
  }
  template <class... Arguments>
  forest::Finisher try_sizes(Arguments&&... arguments) const {
    return cpu::try_sizes(context, arguments...);
  }
};

struct OnGpu {
  template <class... Arguments>
  void grow_trees(Arguments&&... arguments) const {
    cuda::grow_trees(arguments...);
  }
  template <class... Arguments>
  forest::Finisher try_sizes(Arguments&&... arguments) const {
    return cuda::try_sizes(arguments...);
  }
};

// Calls work(backend) on the device that suits the plan.
template <class Work>
void on_one_device(Context& context, const forest::Plan& plan, CacheKey table_key, const Work& work) {
  const GrowthCost cost = growth_cost(plan, table_key, context.threads);
  dispatch(
      context, {cost.on_cpu(plan.trees, context.threads), cost.on_gpu(plan.trees)}, [&] { work(OnCpu{context}); },
      [&] { work(OnGpu{}); });
}

// Calls work(backend, its trees, its sums) on each device that shares the plan.
template <class Work>
void on_shared_devices(Context& context, const forest::Plan& plan, CacheKey table_key, const Sharing& sharing,
                       const forest::FitSums& sums, const Work& work) {
  share_trees(context, plan, table_key, sharing, sums,
              [&](Context& own, forest::TreeSupply& trees, const forest::FitSums& own_sums) {
                dispatch(own, {}, [&] { work(OnCpu{own}, trees, own_sums); }, [&] { work(OnGpu{}, trees, own_sums); });
              });
}

forest::FitSums sums_of(const forest::FitOutput& output) {
  return {output.oob_votes, output.oob_trees, output.importance};
}

template <class Backend>
void grow_all(Context& context, Backend backend, const forest::Plan& plan, CacheKey table_key,
              const forest::FitOutput& output) {
  forest::Harvest harvest(context, plan, output);
  backend.grow_trees(plan, table_key, forest::AllTrees(plan).supply, harvest, sums_of(output));
  harvest.deliver();
}

// Trees that are cut short would need their leaves filled again, and no row has a loss of its own.
void require_trial(const forest::Plan& plan) {
  if (plan.training.relabels()) throw InputError("This response has no trial of node sizes in one growth.");
}

void scale_importance(const forest::Plan& plan, Span<double> importance) {
  for (double& sum : importance) sum = std::ldexp(sum, plan.training.importance_exponent);
}

}  // namespace

void fit_forest(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
                const forest::GrowthOptions& options, const forest::FitOutput& output, const Sharing& sharing) {
  const forest::Plan plan(context, table, response, options);
  if (sharing.devices.empty()) {
    on_one_device(context, plan, table_key, [&](auto backend) { grow_all(context, backend, plan, table_key, output); });
  } else {
    forest::Harvest harvest(context, plan, output);
    on_shared_devices(context, plan, table_key, sharing, sums_of(output), [&](auto backend, auto& trees, auto& sums) {
      backend.grow_trees(plan, table_key, trees, harvest, sums);
    });
    harvest.deliver();
  }
  scale_importance(plan, output.importance);
}

forest::SizeChoice fit_best_size(Context& context, const forest::Table& table, CacheKey table_key,
                                 const forest::Response& response, const forest::GrowthOptions& options,
                                 const forest::FitOutput& output) {
  forest::Plan plan(context, table, response, options);
  require_trial(plan);
  const HostArray<double> votes(forest::kSizes * output.oob_votes.size());
  const forest::FitSums trial{votes.span(), output.oob_trees, {}};
  forest::SizeChoice choice{};
  on_one_device(context, plan, table_key, [&](auto backend) {
    plan.training.set_min_node_size(forest::trial_size(0));
    forest::Finisher finish = backend.try_sizes(plan, table_key, forest::AllTrees(plan).supply, trial, true);
    choice = forest::choose_size(context, plan, response, trial.oob_votes, trial.oob_trees);
    if (forest::Harvest kept(context, plan, output); finish && finish(choice.best, kept, sums_of(output))) {
      return kept.deliver();
    }
    finish = nullptr;
    plan.training.set_min_node_size(forest::trial_size(choice.best));
    grow_all(context, backend, plan, table_key, output);
  });
  scale_importance(plan, output.importance);
  return choice;
}

void try_sizes(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
               const forest::GrowthOptions& options, const forest::FitSums& trial, const Sharing& sharing) {
  forest::Plan plan(context, table, response, options);
  require_trial(plan);
  plan.training.set_min_node_size(forest::trial_size(0));
  const auto work = [&](auto backend, auto& trees, auto& sums) {
    backend.try_sizes(plan, table_key, trees, sums, false);
  };
  if (!sharing.devices.empty()) return on_shared_devices(context, plan, table_key, sharing, trial, work);
  on_one_device(context, plan, table_key, [&](auto backend) {
    forest::AllTrees trees(plan);
    work(backend, trees.supply, trial);
  });
}

void prepare_table(Context& context, const forest::Table& table, CacheKey table_key) {
  forest::check_table(table);
  // The device to prepare is the one that a default fit would take.
  const double cells = cell_count(table);
  dispatch(
      context, {cells * 1e-5 / context.threads, {1.5e-3, cells * 2e-8}},
      [&] { cpu::rank_table(context, table, table_key); }, [&] { cuda::prepare_table(table, table_key); });
}

}  // namespace zf::api
