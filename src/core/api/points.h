// The spatial entry point: picks a device for a job, and lends it that device's engine.
#pragma once

#include "base/context.h"
#include "spatial/engine.h"

namespace zf::api {

enum class SpatialTask : uint8_t {
  kBuild,
  kNearest,
  kReduce,
  kWithin,
  kPairs,
  kFriends,
  kDbscan,
  kSpanningTree,
  kHdbscan
};

// Describes a job well enough to estimate its time and its memory: see points_cost.h.
struct SpatialJob {
  SpatialTask task;
  const spatial::Points& points;
  const spatial::Points* queries = nullptr;
  uint32_t k = 1;  // For a spanning tree or HDBSCAN, the points in a crowd.
  spatial::Radii radii{0};
  const spatial::Reduction* reduction = nullptr;  // For kReduce. Its `k` and `radii` are repeated above.
  // For kPairs: one thread's time for each neighbour of a query, and the bytes for the weights of a point and a query.
  double pair_nanoseconds = 0;
  size_t weight_bytes = 0;

  const spatial::Points& asking() const { return queries != nullptr ? *queries : points; }
  bool needs_spanning_tree() const { return task == SpatialTask::kSpanningTree || task == SpatialTask::kHdbscan; }
};

// After a MemoryError, `work` may be called again: with an engine that works in pieces, or under "auto" the CPU's.
void run_spatial(Context& context, const SpatialJob& job, const std::function<void(spatial::Engine&)>& work);

// run_spatial() for the two most common jobs.
void find_nearest(Context& context, const spatial::Subjects& subjects, const spatial::NearestRequest& request);
void reduce(Context& context, const spatial::Subjects& subjects, const spatial::Reduction& reduction);

// Writes the displacements of pairs that are in the caller's memory already, as spatial::Displacements does. The host
// gathers them about as fast as a GPU could deliver them.
void find_vectors(Context& context, const spatial::Subjects& subjects, const spatial::PairColumns& pairs, size_t count);

}  // namespace zf::api
