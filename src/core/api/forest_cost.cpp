#include "api/forest_cost.h"

#include <algorithm>
#include <cmath>

#include "cpu/forest/ranks.h"
#include "cuda/forest/grow.h"
#include "cuda/forest/predict.h"

namespace zf::api {
namespace {

// Seconds for a step down a tree.
constexpr double kCpuStep = 3e-9;
constexpr double kGpuStep = 8e-12;

bool gpu_holds_ranks([[maybe_unused]] CacheKey key) {
  if constexpr (kWithCuda) return warm_gpu() != kAnyGpu && cuda::holds_ranks(key, warm_gpu());
  return false;
}

// Seconds, or 0 if the GPU holds the forest.
double forest_upload(const forest::StoredForest& stored, size_t extra_bytes) {
  if constexpr (kWithCuda) {
    if (cuda::holds_forest(stored.key(), warm_gpu())) return 0;
  }
  return static_cast<double>(stored.bytes().size() + extra_bytes) * kCopyByte;
}

// The warp instructions in double precision for one visit, which is one entry in one column of one node. The criteria
// that have no rough scores on a GPU score every cut and class in double.
double doubles_per_visit(const forest::Training& training) {
  if (training.relabels()) return 0.02 * training.relabelled_channels();
  if (!training.has_labels()) return training.scoring.uses_squares() ? 0.05 * training.numbers() : 0.25;
  if (training.scoring.uses_squares()) return 0.01;
  return (training.scoring.uses_logarithms() ? 0.025 : 0.15) * training.labels();
}

}  // namespace

// The constants are fitted to the parts "forests-auto" and "cards-doubles" of inst/bench, on an H100 and its host.
GrowthCost growth_cost(const forest::Plan& plan, CacheKey table_key, int threads) {
  const forest::Training& training = plan.training;
  const auto columns = static_cast<double>(plan.table.columns.size());
  const double cells = cell_count(plan.table);
  const double entries = plan.bags.expected_entries();
  const double leaves = smaller<double>(training.max_leaves, entries / training.min_leaf_size);
  const double levels = smaller<double>(training.max_depth, larger(1.0, std::log2(leaves)));
  // Counting classes is the quickest work, and Gini's trees are the smallest.
  const double effort =
      training.has_labels() && training.is_plain() ? 1 : 2.5 + 0.6 * (larger(training.fixed_channels(), 1U) - 1);
  const double visits = entries * levels * (training.mtry + 3.0) * effort;
  const bool on_host = is_cached<cpu::RankTable>(table_key, kCpuDevice);
  return {on_host ? 0 : cells * 2e-8 / smaller<double>(threads, columns),
          5e-6 + visits * 5e-9,
          1.5e-3 + (gpu_holds_ranks(table_key) ? 0 : cells * 5e-10),
          {0, visits * 8e-12, visits * doubles_per_visit(training)}};
}

double cell_count(const forest::Table& table) {
  return static_cast<double>(table.rows) * static_cast<double>(table.columns.size());
}

GpuWork call_with_table(const forest::Table& table, CacheKey key) {
  GpuWork work{kGpuCall};
  if constexpr (kWithCuda) {
    if (cuda::holds_rows(key, warm_gpu())) return work;
  }
  (key != 0 ? work.once : work.overhead) += 8 * cell_count(table) * kCopyByte;
  return work;
}

Cost walk_cost(const Context& context, const forest::StoredForest& stored, const forest::Table& table,
               CacheKey table_key, double walks, size_t extra_bytes) {
  const double steps = static_cast<double>(table.rows) * stored.shape().trees * stored.depth() * walks;
  const auto threads = static_cast<double>(std::clamp<int64_t>(table.rows / 16, 1, context.threads));
  GpuWork gpu = call_with_table(table, table_key);
  gpu.once += forest_upload(stored, extra_bytes);
  gpu.compute = steps * kGpuStep;
  // A full forest compares doubles at each step.
  gpu.doubles = steps / 10;
  return {(steps * kCpuStep + cell_count(table) * kCpuCell) / threads, gpu};
}

}  // namespace zf::api
