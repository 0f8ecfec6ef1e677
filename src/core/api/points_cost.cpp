#include "api/points_cost.h"

#include <algorithm>
#include <cmath>

#include "api/dispatch.h"
#include "cpu/spatial/engine.h"
#include "cuda/spatial/engine.h"

namespace zf::api {
namespace {

// About how many points lie within the radius of a query, from the pairs of a small sample.
double expected_neighbours(const SpatialJob& job) {
  const spatial::Points& points = job.points;
  const spatial::Points& queries = job.asking();
  const int axes = points.axes();
  const size_t size = axes > spatial::kMaxTreeAxes ? 16 : 64;
  if (points.count < 16 * size || queries.count == 0) return 1;
  std::vector<double> sample((size + 1) * axes);
  for (size_t at = 0; at < size; ++at) points.embed((2 * at + 1) * points.count / (2 * size), &sample[at * axes]);
  double* asking = &sample[size * axes];
  const spatial::Metric metric = points.space.host_metric();
  double near = 0;
  for (size_t turn = 0; turn < size; ++turn) {
    const size_t query = turn * queries.count / size;
    queries.embed(query, asking);
    const double radius = points.space.straight(job.radii.of(query));
    for (size_t at = 0; at < size; ++at) near += metric.square(asking, &sample[at * axes]) <= radius * radius ? 1 : 0;
  }
  return 1 + near / static_cast<double>(size * size) * static_cast<double>(points.count);
}

bool is_wide(const SpatialJob& job) { return job.points.axes() > spatial::kMaxTreeAxes; }

// What a job's reducers say of themselves, added up.
struct Demands {
  double pair_nanoseconds = 0;
  size_t column_bytes = 0;  // For a point and a query.
  size_t state_bytes = 0;
  bool pads_trees = false;

  explicit Demands(const SpatialJob& job) {
    if (job.reduction == nullptr) return;
    const auto add = [&](auto reducer) {
      pair_nanoseconds += reducer.pair_nanoseconds();
      for (const spatial::Column& column : reducer.columns()) column_bytes += column.cell_bytes;
      state_bytes = larger(state_bytes, sizeof(typename decltype(reducer)::State));
      pads_trees = pads_trees || !reducer.kHasKernelForEachWidth;
    };
    for (const spatial::AnyReducer& reducer : job.reduction->reducers) std::visit(add, reducer);
  }
};

// One thread's nanoseconds for one query, fitted to uniform points on a server of 2023.
double query_nanoseconds(const SpatialJob& job) {
  const int axes = job.points.axes();
  const auto count = static_cast<double>(job.points.count);
  const double brute_force = 0.1 * count * axes;
  const double breadth = std::pow(1.9, axes - 3);
  // The screen takes a tenth of brute force's time, and real data lets an atlas skip half of that or more.
  const double screened = job.points.space.wraps() ? brute_force : brute_force / 20;
  const auto walk = [&](double in_three_axes) {
    if (!is_wide(job)) return std::min(in_three_axes * breadth, 100 + brute_force);
    return in_three_axes * (4 + axes / 10.0) + screened * (job.needs_spanning_tree() ? 4 : 1);
  };
  const double nearest = 25.0 * job.k + walk(200 + 12.0 * job.k);
  switch (job.task) {
    case SpatialTask::kBuild:
      return 0;
    case SpatialTask::kNearest:
      return nearest;
    case SpatialTask::kFriends:
      return walk(200);
    case SpatialTask::kDbscan:
      return walk(500);
    case SpatialTask::kSpanningTree:
    case SpatialTask::kHdbscan:
      return walk(2000) + (job.k > 1 ? nearest : 0);
    case SpatialTask::kReduce: {
      const double neighbours = job.k > 0 ? job.k : expected_neighbours(job);
      const double walks =
          static_cast<double>(job.reduction->reducers.size()) * walk(200 + 10 * std::pow(neighbours, 0.67));
      return (job.k > 0 ? nearest : walks) + neighbours * Demands(job).pair_nanoseconds;
    }
    case SpatialTask::kPairs:
      return walk(250 + job.pair_nanoseconds * expected_neighbours(job));
    case SpatialTask::kWithin:
      return walk(500) + 60 * expected_neighbours(job);
  }
  return 0;
}

bool gpu_has_tree([[maybe_unused]] Context& context, [[maybe_unused]] CacheKey key) {
  if constexpr (kWithCuda) return cuda::spatial_engine(context)->has_tree(key, warm_gpu());
  return false;
}

// The warp instructions in double precision for each query, fitted to the part "cards-doubles" of inst/bench.
double query_doubles(const SpatialJob& job, double nanoseconds) {
  const int axes = job.points.axes();
  if (is_wide(job)) {
    if (!job.points.space.wraps()) return (12 + job.k) * axes;
    return static_cast<double>(job.points.count) * axes / (job.task == SpatialTask::kNearest ? 512 : 6) +
           10.0 * job.k * axes;
  }
  return nanoseconds / (job.task == SpatialTask::kWithin || job.k > 64 ? 20 : 50);
}

}  // namespace

size_t unbuilt_count(const SpatialJob& job, const spatial::Engine& engine, int device) {
  size_t count = 0;
  for (const spatial::Points* set : {&job.points, job.queries}) {
    if (set != nullptr && (set->key == 0 || !engine.has_tree(set->key, device))) count += set->count;
  }
  return count;
}

Cost cost_of(Context& context, const SpatialJob& job) {
  const auto cpu_unbuilt = static_cast<double>(unbuilt_count(job, *cpu::spatial_engine(context), kCpuDevice));
  const auto queries = static_cast<double>(job.asking().count);
  const double each_query = query_nanoseconds(job);
  const double threads = speedup_of_threads(context);
  const double copy_byte = copy_seconds(1, threads);
  const double result_bytes =
      queries * static_cast<double>(job.task == SpatialTask::kNearest ? 12 * size_t{job.k}
                                                                      : larger<size_t>(Demands(job).column_bytes, 8));
  // However few the queries, one block may read all the points of an atlas, and one warp all those of brute force.
  const double values = is_wide(job) ? static_cast<double>(job.points.count) * job.points.axes() : 0;
  const double alone = job.points.space.wraps() ? values : smaller(values, 2e6 + values / 4);
  GpuWork gpu{(job.needs_spanning_tree() ? 3e-3 : 6e-4) + result_bytes * copy_byte,
              1e-9 * std::max(queries * each_query / 500, alone), queries * query_doubles(job, each_query)};
  for (const spatial::Points* set : {&job.points, job.queries}) {
    if (set == nullptr) continue;
    const auto count = static_cast<double>(set->count);
    const double upload = count * 8 * set->axes() * copy_byte;
    if (set->key == 0) {
      gpu.overhead += upload;
      gpu.compute += 0.3e-9 * count;
    } else if (!gpu_has_tree(context, set->key)) {
      gpu.once += upload + 0.3e-9 * count;
    }
  }
  const double each_build = is_wide(job) ? 100 + 8 * job.points.axes() : 200;
  return {1e-9 * (each_build * cpu_unbuilt + queries * each_query) / threads, gpu};
}

Footprint footprint_of(const SpatialJob& job, const DeviceProfile& card) {
  const size_t coordinates = sizeof(double) * job.points.space.padded_axes();
  Footprint footprint{coordinates + coordinates / 8 + 8, larger<size_t>(coordinates + 8, 32), 0};
  // An atlas has the points in half precision too, with some empty slots, and tables that grow with its hubs.
  if (is_wide(job)) footprint.tree = coordinates + coordinates / 3 + 48 + smaller<size_t>(job.points.count / 4096, 128);
  if (job.task == SpatialTask::kNearest) footprint.result = size_t{12} * job.k + 4;
  // Under a watchdog, a brute-force search keeps its lists between launches.
  if (is_wide(job) && card.has_watchdog) footprint.result += size_t{8} * job.k;
  if (job.task == SpatialTask::kWithin) footprint.result = job.radii.each != nullptr ? 20 : 12;
  if (job.task == SpatialTask::kPairs) footprint.result += job.weight_bytes;
  if (job.needs_spanning_tree()) footprint.result = job.k > 1 ? 72 : 56;
  if (job.task == SpatialTask::kDbscan && !is_wide(job)) footprint.work += coordinates + 16;
  if (job.task != SpatialTask::kReduce) return footprint;
  const Demands demands(job);
  if (job.k > 0) {
    // The whole job holds the lists of only one batch of queries at a time.
    const size_t pairs = job.k * job.asking().count;
    footprint.result = demands.column_bytes + size_t{12} * job.k + 4;
    footprint.spared = 12 * (pairs - smaller(pairs, spatial::kMostListedPairs));
  } else {
    // Radii and their squares; two padded trees; and states, which pieces return and a watchdog keeps between launches.
    const size_t padded_coordinates = sizeof(double) * (job.points.axes() < 3 ? 3 : spatial::kMaxTreeAxes);
    const bool pads = demands.pads_trees && !is_wide(job) && padded_coordinates != coordinates;
    footprint.result = demands.column_bytes + (job.radii.each != nullptr ? 16 : 0) +
                       (pads ? 2 * (padded_coordinates + padded_coordinates / 8) : 0) +
                       demands.state_bytes * (card.has_watchdog ? 2 : 1);
    footprint.spared = demands.state_bytes * job.asking().count;
  }
  return footprint;
}

}  // namespace zf::api
