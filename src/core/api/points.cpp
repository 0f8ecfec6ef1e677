#include "api/points.h"

#include <algorithm>
#include <cmath>

#include "api/dispatch.h"
#include "cpu/spatial/backend.h"
#include "cpu/spatial/engine.h"
#include "cuda/spatial/engine.h"
#include "pieces/engine.h"
#include "spatial/queries/pair_lists.h"

namespace zf::api {
namespace {

// About how many points lie within the radius of a query, from the pairs of a small sample.
double expected_neighbours(const SpatialJob& job) {
  const spatial::Points& points = job.points;
  const spatial::Points& queries = job.queries != nullptr ? *job.queries : points;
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
    const double radius = points.space.straight(job.radii.each != nullptr ? job.radii.each[query] : job.radii.common);
    for (size_t at = 0; at < size; ++at) near += metric.square(asking, &sample[at * axes]) <= radius * radius ? 1 : 0;
  }
  return 1 + near / static_cast<double>(size * size) * static_cast<double>(points.count);
}

size_t query_count(const SpatialJob& job) { return (job.queries != nullptr ? *job.queries : job.points).count; }

bool is_wide(const SpatialJob& job) { return job.points.axes() > spatial::kMaxTreeAxes; }

bool spans(const SpatialJob& job) {
  return job.task == SpatialTask::kSpanningTree || job.task == SpatialTask::kHdbscan;
}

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
    return in_three_axes * (4 + axes / 10.0) + screened * (spans(job) ? 4 : 1);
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

// How many of the job's points and queries have no tree on a device.
size_t unbuilt_count(const SpatialJob& job, const spatial::Engine& engine, int device) {
  size_t count = 0;
  for (const spatial::Points* set : {&job.points, job.queries}) {
    if (set != nullptr && (set->key == 0 || !engine.has_tree(set->key, device))) count += set->count;
  }
  return count;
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

Cost estimate(Context& context, const SpatialJob& job) {
  const auto cpu_unbuilt = static_cast<double>(unbuilt_count(job, *cpu::spatial_engine(context), kCpuDevice));
  const auto queries = static_cast<double>(query_count(job));
  const double each_query = query_nanoseconds(job);
  const double threads = std::pow(context.threads, 0.85);
  const double copy_byte = 1e-9 / std::min(25.0, 4 * threads);
  const double result_bytes =
      queries * static_cast<double>(job.task == SpatialTask::kNearest ? 12 * size_t{job.k}
                                                                      : larger<size_t>(Demands(job).column_bytes, 8));
  // However few the queries, one block may read all the points of an atlas, and one warp all those of brute force.
  const double values = is_wide(job) ? static_cast<double>(job.points.count) * job.points.axes() : 0;
  const double alone = job.points.space.wraps() ? values : smaller(values, 2e6 + values / 4);
  GpuWork gpu{(spans(job) ? 3e-3 : 6e-4) + result_bytes * copy_byte, 1e-9 * std::max(queries * each_query / 500, alone),
              queries * query_doubles(job, each_query)};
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

// A GPU's bytes for each point of a tree, for the work of building or linking it, and for each query's result.
struct Footprint {
  size_t tree;
  size_t work;
  size_t result;
  size_t spared = 0;  // Bytes of all the results that only a job in pieces needs.
};

[[maybe_unused]] Footprint footprint_of(const SpatialJob& job, const DeviceProfile& card) {
  const size_t coordinates = sizeof(double) * job.points.space.padded_axes();
  Footprint footprint{coordinates + coordinates / 8 + 8, larger<size_t>(coordinates + 8, 32), 0};
  // An atlas has the points in half precision too, with some empty slots, and tables that grow with its hubs.
  if (is_wide(job)) footprint.tree = coordinates + coordinates / 3 + 48 + smaller<size_t>(job.points.count / 4096, 128);
  if (job.task == SpatialTask::kNearest) footprint.result = size_t{12} * job.k + 4;
  // Under a watchdog, a brute-force search keeps its lists between launches.
  if (is_wide(job) && card.has_watchdog) footprint.result += size_t{8} * job.k;
  if (job.task == SpatialTask::kWithin) footprint.result = job.radii.each != nullptr ? 20 : 12;
  if (job.task == SpatialTask::kPairs) footprint.result += job.weight_bytes;
  if (spans(job)) footprint.result = job.k > 1 ? 72 : 56;
  if (job.task == SpatialTask::kDbscan && !is_wide(job)) footprint.work += coordinates + 16;
  if (job.task != SpatialTask::kReduce) return footprint;
  const Demands demands(job);
  if (job.k > 0) {
    // The whole job holds the lists of only one batch of queries at a time.
    const size_t pairs = job.k * query_count(job);
    footprint.result = demands.column_bytes + size_t{12} * job.k + 4;
    footprint.spared = 12 * (pairs - smaller(pairs, spatial::kMostListedPairs));
  } else {
    // Radii and their squares; two padded trees; and states, which pieces return and a watchdog keeps between launches.
    const size_t padded_coordinates = sizeof(double) * (job.points.axes() < 3 ? 3 : spatial::kMaxTreeAxes);
    const bool pads = demands.pads_trees && !is_wide(job) && padded_coordinates != coordinates;
    footprint.result = demands.column_bytes + (job.radii.each != nullptr ? 16 : 0) +
                       (pads ? 2 * (padded_coordinates + padded_coordinates / 8) : 0) +
                       demands.state_bytes * (card.has_watchdog ? 2 : 1);
    footprint.spared = demands.state_bytes * query_count(job);
  }
  return footprint;
}

// Under "auto", pieces smaller than this are slower than the CPU.
constexpr size_t kSmallestUsefulPiece = 100000;

[[maybe_unused]] void refuse_for_memory([[maybe_unused]] const std::string& what_for, [[maybe_unused]] size_t whole) {
  if constexpr (kWithCuda) {
    throw MemoryError("The GPU has too little memory" + what_for + ": " +
                      format_bytes(static_cast<double>(cuda::available_bytes())) +
                      " is free or allowed, and the whole takes " + format_bytes(static_cast<double>(whole)) +
                      ". Free some, raise options(zforest.gpu_memory), or use device = \"cpu\".");
  }
}

[[maybe_unused]] void run_on_gpu(Context& context, const SpatialJob& job,
                                 const std::function<void(spatial::Engine&)>& work) {
  if constexpr (kWithCuda) {
    const auto engine = cuda::spatial_engine(context);
    const Footprint footprint = footprint_of(job, gpu_profile(cuda::Session::current().device()));
    const size_t unbuilt = unbuilt_count(job, *engine, cuda::Session::current().device());
    const size_t worked = job.task == SpatialTask::kFriends ? job.points.count : unbuilt;
    const size_t results = footprint.result * query_count(job) - footprint.spared;
    const size_t whole = footprint.tree * unbuilt + larger(footprint.work * worked, results);
    try {
      if (cuda::can_allocate(whole)) return work(*engine);
    } catch (const MemoryError&) {
      if (spans(job)) throw;
    }
    if (spans(job)) refuse_for_memory(" for a spanning tree, which cannot be made in pieces", whole);
    // Two trees meet in every search but that for friends. The pairs within a radius get half of the memory.
    const size_t bytes = cuda::available_bytes() / (job.task == SpatialTask::kWithin ? 2 : 1);
    const size_t trees = job.task == SpatialTask::kFriends ? 1 : 2;
    constexpr size_t kPadding = 128;
    const size_t fitting = bytes / (trees * footprint.tree + larger(footprint.work, footprint.result));
    const size_t capacity = fitting - smaller(fitting, kPadding);
    if (capacity < (context.device == kAutoDevice ? kSmallestUsefulPiece : kPadding / 4)) {
      refuse_for_memory(", even for pieces of this job", whole);
    }
    work(*pieces::engine_in_pieces(context, *engine, {capacity, bytes / 32}));
  }
}

}  // namespace

void run_spatial(Context& context, const SpatialJob& job, const std::function<void(spatial::Engine&)>& work) {
  dispatch(
      context, context.device == kAutoDevice ? estimate(context, job) : Cost{},
      [&] { work(*cpu::spatial_engine(context)); }, [&] { run_on_gpu(context, job, work); });
}

void reduce(Context& context, const spatial::Subjects& subjects, const spatial::Reduction& reduction) {
  run_spatial(context,
              {SpatialTask::kReduce,
               subjects.points,
               subjects.queries,
               reduction.k,
               {reduction.radius, reduction.radii},
               &reduction},
              [&](spatial::Engine& engine) { engine.reduce(subjects, reduction); });
}

void find_vectors(Context& context, const spatial::Subjects& subjects, const spatial::PairColumns& pairs,
                  size_t count) {
  if (count == 0) return;
  const Stopwatch stopwatch;
  cpu::SpatialBackend host(context);
  spatial::Displacements(host, subjects)
      .write(pairs.from, count / subjects.query_count(), pairs.to, count, pairs.vector);
  context.record.compute_seconds += stopwatch.seconds();
}

}  // namespace zf::api
