// How long growing trees and walking them take on each kind of device. `device = "auto"` chooses by these estimates,
// and so does the sharing of a fit. They never change a result.
#pragma once

#include "api/dispatch.h"
#include "base/cache.h"
#include "forest/grow/plan.h"
#include "forest/model/stored.h"

namespace zf::api {

// Seconds, as measured on an H100 and its host: for the CPU to read one cell of a table, for a call to the GPU however
// small, and for copying one byte there.
inline constexpr double kCpuCell = 1.5e-9;
inline constexpr double kGpuCall = 2e-4;
inline constexpr double kCopyByte = 1 / 15e9;

// The setup is encoding the table, unless the device holds it. Plain numbers are seconds, and a GpuWork becomes seconds
// once the card is known.
struct GrowthCost {
  double cpu_setup;
  double cpu_tree;  // on one thread
  double gpu_setup;
  GpuWork gpu_tree;

  double on_cpu(uint32_t trees, int threads) const { return cpu_setup + cpu_tree * divide_up(trees, threads); }
  GpuWork on_gpu(uint32_t trees) const { return {gpu_setup, gpu_tree.compute * trees, gpu_tree.doubles * trees}; }
};

GrowthCost growth_cost(const forest::Plan& plan, CacheKey table_key, int threads);

double cell_count(const forest::Table& table);

// A call that sends a table to the GPU, where it stays if it has a key.
GpuWork call_with_table(const forest::Table& table, CacheKey key);

// The cost of `walks` trips down every tree for each row. A GPU that lacks the forest must first be sent it, with
// `extra_bytes` that go with it.
Cost walk_cost(const Context& context, const forest::StoredForest& stored, const forest::Table& table,
               CacheKey table_key, double walks, size_t extra_bytes = 0);

}  // namespace zf::api
