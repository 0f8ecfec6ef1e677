// How long growing trees takes on each kind of device.
#pragma once

#include "api/dispatch.h"
#include "base/cache.h"
#include "forest/grow/plan.h"

namespace zf::api {

// Seconds, unless they depend on the card.
struct GrowthCost {
  double cpu_setup;
  double cpu_tree;  // on one thread
  double gpu_setup;
  GpuWork gpu_tree;

  double on_cpu(uint32_t trees, int threads) const { return cpu_setup + cpu_tree * divide_up(trees, threads); }
  GpuWork on_gpu(uint32_t trees) const { return {gpu_setup, gpu_tree.compute * trees, gpu_tree.doubles * trees}; }
};

GrowthCost growth_cost(const forest::Plan& plan, CacheKey table_key, int threads);

}  // namespace zf::api
