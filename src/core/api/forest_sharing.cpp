#include "api/forest_sharing.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "api/forest_cost.h"
#include "base/parallel.h"

namespace zf::api {
namespace {

// A device at work, with sums of its own unless it is the first.
struct Sharer {
  Sharer(int device, forest::TreeQueue& queue, uint32_t bite, uint32_t allowance)
      : device(device), supply(queue, bite, allowance) {}

  int device;
  forest::TreeSupply supply;
  RunRecord record;
  HostArray<double> votes;
  HostArray<int32_t> trees;
  HostArray<double> importance;

  forest::FitSums sums_like(const forest::FitSums& sums) {
    votes = HostArray<double>(sums.oob_votes.size());
    trees = HostArray<int32_t>(sums.oob_trees.size());
    importance = HostArray<double>(sums.importance.size());
    return {votes.span(), trees.span(), importance.span()};
  }
};

std::vector<int> distinct_gpus(const Context& context, const std::vector<int>& devices) {
  std::vector<int> gpus;
  for (const int device : devices) {
    if (device == kAutoDevice) throw InputError("`device` cannot have \"auto\" among several devices.");
    if (device == kCpuDevice) continue;
    Context request;
    request.device = device;
    request.gpu_turn = context.gpu_turn;
    request.on_notice = context.on_notice;
    const int gpu = choose_device(request, {});
    if (std::find(gpus.begin(), gpus.end(), gpu) == gpus.end()) gpus.push_back(gpu);
  }
  return gpus;
}

// The most trees that the CPU may take. A tree that it has begun cannot be handed over, so it gets only what it should
// finish well before the GPUs do, and none unless that outweighs the merging.
uint32_t cpu_allowance(const GrowthCost& cost, uint32_t trees, int threads, const std::vector<int>& gpus) {
  double trees_per_second = 0;
  for (const int gpu : gpus) trees_per_second += 1 / cost.gpu_tree.seconds(gpu_profile(gpu));
  const double gpu_tree = 1 / trees_per_second;
  const double alone = cost.gpu_setup + gpu_tree * trees;
  const double rounds = (alone - 2 * cost.cpu_setup) / (2 * cost.cpu_tree + threads * gpu_tree);
  const auto allowance = static_cast<uint32_t>(std::clamp<double>(std::floor(rounds) * threads, 0, trees));
  return allowance == trees || allowance * gpu_tree > 0.2 * alone ? allowance : 0;
}

void check_split(const Sharing& sharing, uint32_t trees, bool has_gpu, bool has_cpu) {
  if (sharing.gpu_trees > trees) throw InputError("`gpu_trees` must be at most `trees`.");
  if (sharing.gpu_trees > 0 && !has_gpu) throw InputError("`gpu_trees` needs a GPU in `device`.");
  if (sharing.gpu_trees >= 0 && sharing.gpu_trees < trees && !has_cpu) {
    throw InputError("`gpu_trees` below `trees` needs \"cpu\" in `device`.");
  }
}

// Stops a sharer's own threads. They would take Cancelled to mean that one of them had seen to that.
struct Stopped {};

void run_sharer(Context& whole, int threads, Sharer& sharer, const forest::FitSums& sums, const SharedWork& work) {
  Context context;
  context.device = sharer.device;
  context.threads = threads;
  context.gpu_memory_cap = whole.gpu_memory_cap;
  context.on_poll = [&](double /*share*/) {
    try {
      whole.poll();
    } catch (const Cancelled&) {
      throw Stopped{};
    }
  };
  try {
    work(context, sharer.supply, sums);
  } catch (const Stopped&) {
    throw Cancelled{};
  }
  sharer.record = context.record;
}

template <class T>
void add_to(Context& context, Span<T> total, const HostArray<T>& part) {
  parallel_each(context, part.size(), [&](size_t index) { total[index] += part[index]; });
}

}  // namespace

void share_trees(Context& context, const forest::Plan& plan, CacheKey table_key, const Sharing& sharing,
                 const forest::FitSums& sums, const SharedWork& work) {
  const std::vector<int> gpus = distinct_gpus(context, sharing.devices);
  const auto gpu_count = static_cast<uint32_t>(gpus.size());
  const bool has_cpu = std::count(sharing.devices.begin(), sharing.devices.end(), kCpuDevice) > 0;
  check_split(sharing, plan.trees, !gpus.empty(), has_cpu);
  const Stopwatch stopwatch;

  // Each GPU keeps one thread busy.
  const int spare_threads = larger(context.threads - static_cast<int>(gpu_count), 1);
  const bool fixed = sharing.gpu_trees >= 0;
  uint32_t cpu_trees = gpus.empty() ? plan.trees : 0;
  if (fixed) {
    cpu_trees = plan.trees - static_cast<uint32_t>(sharing.gpu_trees);
  } else if (has_cpu && !gpus.empty()) {
    cpu_trees = cpu_allowance(growth_cost(plan, table_key, spare_threads), plan.trees, spare_threads, gpus);
  }
  const uint32_t gpu_trees = plan.trees - cpu_trees;
  forest::TreeQueue queue({plan.first_tree, fixed ? gpu_trees : plan.trees});
  forest::TreeQueue cpu_queue({plan.first_tree + gpu_trees, cpu_trees});

  // Several GPUs come back for more, so that a quicker one grows more.
  std::deque<Sharer> sharers;
  for (uint32_t index = 0; index < smaller(gpu_count, gpu_trees); ++index) {
    sharers.emplace_back(gpus[index], queue, divide_up(gpu_trees, 2 * gpu_count - 1), plan.trees);
  }
  if (cpu_trees > 0) sharers.emplace_back(kCpuDevice, fixed ? cpu_queue : queue, 1, cpu_trees);
  run_together(context, static_cast<int>(sharers.size()), [&](int index) {
    Sharer& sharer = sharers[index];
    const bool spares = sharer.device == kCpuDevice && gpu_trees > 0;
    run_sharer(context, spares ? spare_threads : context.threads, sharer, index == 0 ? sums : sharer.sums_like(sums),
               work);
  });

  for (const Sharer& sharer : sharers) {
    add_to(context, sums.oob_votes, sharer.votes);
    add_to(context, sums.oob_trees, sharer.trees);
    add_to(context, sums.importance, sharer.importance);
  }
  RunRecord& record = context.record;
  record = sharers.front().record;
  record.compute_seconds = stopwatch.seconds() - record.upload_seconds - record.download_seconds;
}

}  // namespace zf::api
