#include "api/points.h"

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
  const spatial::Points& queries = job.queries != nullptr ? *job.queries : points;
  constexpr size_t kSample = 64;
  if (points.count < 16 * kSample || queries.count == 0) return 1;
  const double radius = points.lonlat ? job.radius / spatial::kEarthRadius * 180 / spatial::kPi : job.radius;
  double near = 0;
  for (size_t pair = 0; pair < kSample * kSample; ++pair) {
    const size_t query = pair / kSample * queries.count / kSample;
    const size_t point = (2 * (pair % kSample) + 1) * points.count / (2 * kSample);
    double square = 0;
    for (size_t axis = 0; axis < points.columns.size(); ++axis) {
      const double difference = queries.columns[axis][query] - points.columns[axis][point];
      square += difference * difference;
    }
    near += square <= radius * radius ? 1 : 0;
  }
  return 1 + near / (kSample * kSample) * static_cast<double>(points.count);
}

// One thread's nanoseconds for one query, fitted to uniform points on a server of 2023.
double query_nanoseconds(const SpatialJob& job) {
  const int axes = job.points.axes();
  const auto count = static_cast<double>(job.points.count);
  const double scan = 0.1 * count * axes;
  const double breadth = std::pow(1.9, axes - 3);
  const auto walk = [&](double in_three_axes) { return std::min(in_three_axes * breadth, 100 + scan); };
  switch (job.task) {
    case SpatialTask::kBuild:
      return 0;
    case SpatialTask::kNearest:
      return 25.0 * job.k + (axes > spatial::kMaxTreeAxes ? scan : walk(350 + 15.0 * job.k));
    case SpatialTask::kFriends:
      return walk(100);
    case SpatialTask::kDbscan:
      return walk(500);
    case SpatialTask::kSpanningTree:
      return walk(2000);
    case SpatialTask::kCount:
      return walk(200 + 10 * std::pow(expected_neighbours(job), 0.67));
    case SpatialTask::kPairs:
      return walk(250 + 2 * expected_neighbours(job));
    case SpatialTask::kWithin:
      return walk(500) + 60 * expected_neighbours(job);
  }
  return 0;
}

Cost estimate(Context& context, const SpatialJob& job) {
  const auto unbuilt = [&](auto has_tree) {
    double count = 0;
    for (const spatial::Points* set : {&job.points, job.queries}) {
      if (set != nullptr && (set->key == 0 || !has_tree(set->key))) count += static_cast<double>(set->count);
    }
    return count;
  };
  const double cpu_unbuilt =
      unbuilt([&](CacheKey key) { return cpu::spatial_engine(context)->has_tree(key, kCpuDevice); });
  const double gpu_unbuilt = unbuilt([&]([[maybe_unused]] CacheKey key) {
    if constexpr (kWithCuda) return cuda::spatial_engine(context)->has_tree(key, warm_gpu());
    return false;
  });
  const auto queries = static_cast<double>((job.queries != nullptr ? *job.queries : job.points).count);
  const double search = queries * query_nanoseconds(job);
  const double threads = std::pow(context.threads, 0.85);
  const double result_bytes = queries * (job.task == SpatialTask::kNearest ? 12.0 * job.k : 8);
  const double copying = (gpu_unbuilt * 8 * job.points.axes() + result_bytes) / std::min(25.0, 4 * threads);
  const double launches = job.task == SpatialTask::kSpanningTree ? 3e6 : 6e5;
  return {1e-9 * (80 * cpu_unbuilt + search) / threads, 1e-9 * (launches + copying + 0.3 * gpu_unbuilt + search / 600)};
}

}  // namespace

void run_spatial(Context& context, const SpatialJob& job, const std::function<void(spatial::Engine&)>& work) {
  dispatch(
      context, context.device == kAutoDevice ? estimate(context, job) : Cost{},
      [&] { work(*cpu::spatial_engine(context)); }, [&] { work(*cuda::spatial_engine(context)); });
}

}  // namespace zf::api
