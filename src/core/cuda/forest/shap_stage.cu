// A block fills in the steps of each pass, and a warp walks one pass for 32 rows. A tree has many tours, so even one
// row keeps the whole card busy. On an H100 the walk is bound by loading the steps' numbers into every lane.
#include "cuda/forest/shap_stage.cuh"

#include <algorithm>

#include "cuda/watchdog.cuh"
#include "forest/shap/walk.h"

namespace zf::cuda {
namespace {

constexpr unsigned kWalkThreads = 128;

// The Lanes of a walk: one row, as the warp's other threads hold the rest.
struct WarpLanes {
  using Real = double;
  using Mask = int32_t;

  const double* values;
  uint64_t* totals;

  __device__ void read(uint32_t column, double& x) const { x = __ldg(values + size_t{column} * kWarpSize); }

  __device__ static void to_positions(const uint32_t* order, double& x) { x = shap::position_in(order, x); }

  __device__ static void test(double x, shap::Interval interval, bool missing, Mask& inside) {
    inside = (x <= kInfinity ? !(x <= interval.above) && x <= interval.up_to : missing) ? -1 : 0;
  }

  __device__ static void choose(Mask mask, double yes, double no, double& result) { result = mask != 0 ? yes : no; }

  template <uint32_t kPoints>
  __device__ static void choose(Mask mask, const shap::Line<kPoints>& yes, const shap::Line<kPoints>& no,
                                double (&result)[kPoints]) {
    const shap::Line<kPoints> chosen = *(mask != 0 ? &yes : &no);
    ZF_EACH_POINT
    for (uint32_t point = 0; point < kPoints; ++point) result[point] = chosen.at[point];
  }

  __device__ static void clear_unless(Mask mask, double& x) { x = mask != 0 ? x : 0; }

  template <class Step>
  __device__ static void prefetch([[maybe_unused]] const Step* step) {
#ifdef __CUDACC__
    const size_t sector = smaller<size_t>(32 * lane_index(), sizeof(Step) - 1);
    asm volatile("prefetch.global.L1 [%0];" ::"l"(reinterpret_cast<const char*>(step) + sector));
#endif
  }

  __device__ void add(size_t cell, Mask mask, double amount, int shift) const {
    if (mask != 0) atomic_add(totals + cell * kWarpSize, static_cast<uint64_t>(static_cast<int64_t>(amount)) << shift);
  }
};

// Some adjacent passes, whose steps are in memory together.
struct Passes {
  const shap::Pass* passes;
  const size_t* step_offsets;  // from the first pass of the stage
  const shap::Edge* edges;
  const uint32_t* orders;
  uint8_t* steps;
  uint32_t count;

  template <uint32_t kPoints>
  __device__ shap::Step<kPoints>* steps_of(uint32_t pass) const {
    return reinterpret_cast<shap::Step<kPoints>*>(steps + (step_offsets[pass] - step_offsets[0]));
  }
};

__global__ void fill_steps(Passes all) {
  const shap::Pass& pass = all.passes[blockIdx.x];
  shap::with_points(pass.points, [&](auto points) {
    for (uint32_t edge = threadIdx.x; edge < pass.edges; edge += blockDim.x) {
      shap::Step<points> step;
      fill_step(pass, all.edges + pass.first_edge, edge, step);
      all.steps_of<points>(blockIdx.x)[edge] = step;
    }
  });
}

// Adjacent warps take the same pass, so that they share its steps in the cache.
template <bool kInteractions>
__global__ void __launch_bounds__(kWalkThreads) walk_tours(Passes all, ShapRows rows, Shift shift) {
  const uint32_t item = shift.take(static_cast<uint32_t>(thread_index() / kWarpSize));
  if (item >= all.count * rows.tiles) return;
  const uint32_t tile = item % rows.tiles;
  const shap::Pass& pass = all.passes[item / rows.tiles];
  shap::Forks<double> forks;
  const size_t copy = item / rows.tiles % rows.copies;
  const WarpLanes lanes{rows.values + rows.layout.values_at(tile) + lane_index(),
                        rows.totals + rows.layout.totals_at(copy * rows.tiles + tile, pass.output) + lane_index()};
  shap::with_points(pass.points, [&](auto points) {
    shap::Walk<WarpLanes, points, kInteractions>(lanes, pass, all.steps_of<points>(item / rows.tiles),
                                                 all.orders + pass.first_order)
        .run(forks);
  });
}

}  // namespace

Stage::Stage(const std::vector<shap::Tours>& planned, double share_of_forest) : share_of_forest_(share_of_forest) {
  size_t edges = 0;
  size_t orders = 0;
  for (const shap::Tours& tours : planned) {
    edges += tours.edges.size();
    orders += tours.orders.size();
  }
  edges_ = DeviceArray<shap::Edge>(edges);
  orders_ = DeviceArray<uint32_t>(orders);
  std::vector<shap::Pass> passes;
  std::vector<Copy> copies;
  edges = orders = 0;
  for (const shap::Tours& tours : planned) {
    for (shap::Pass pass : tours.passes) {
      pass.first_edge += edges;
      pass.first_order += orders;
      passes.push_back(pass);
      offsets_.push_back(offsets_.back() + pass.edges * shap::step_bytes(pass.points));
    }
    copies.push_back(copy_of(edges_.data() + edges, tours.edges.data(), tours.edges.size()));
    copies.push_back(copy_of(orders_.data() + orders, tours.orders.data(), tours.orders.size()));
    edges += tours.edges.size();
    orders += tours.orders.size();
  }
  passes_ = DeviceArray<shap::Pass>(passes.size());
  copies.push_back(copy_of(passes_.data(), passes.data(), passes.size()));
  upload(copies);
  device_offsets_ = to_device(offsets_);
}

void Stage::walk(const ShapRows& rows, size_t most_step_bytes, const std::function<void(double)>& report) const {
  for (size_t first = 0, end = 0; first < passes_.size(); first = end) {
    const auto past = std::upper_bound(offsets_.begin(), offsets_.end(), offsets_[first] + most_step_bytes);
    end = larger<size_t>(past - offsets_.begin() - 1, first + 1);
    const DeviceArray<uint8_t> steps(offsets_[end] - offsets_[first]);
    const Passes some{passes_.data() + first, device_offsets_.data() + first,    edges_.data(), orders_.data(),
                      steps.data(),           static_cast<uint32_t>(end - first)};
    const uint32_t items = some.count * rows.tiles;
    // The host stays one launch ahead at most, so that what it reports is true.
    synchronize();
    launch(fill_steps, {some.count, kWalkThreads}, some);
    launch_in_shifts(rows.layout.interactions ? walk_tours<true> : walk_tours<false>,
                     grid_for(size_t{items} * kWarpSize, kWalkThreads), items, some, rows);
    report(share_of_forest_ * static_cast<double>(steps.size()) / static_cast<double>(offsets_.back()));
  }
}

}  // namespace zf::cuda
