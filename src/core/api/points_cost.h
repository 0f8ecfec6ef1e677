// What a spatial job is expected to take: its time on each kind of device, by which "auto" chooses one, and its memory
// on a GPU, which decides whether it runs there whole or in pieces. A wrong estimate changes no result.
#pragma once

#include <cmath>

#include "api/cost.h"
#include "api/points.h"

namespace zf::api {

// How many times as fast as one thread the context's threads are together.
inline double speedup_of_threads(const Context& context) { return std::pow(context.threads, 0.85); }

// The time to copy bytes to or from a GPU. Each thread moves about 4 GB a second, and the bus carries at most 25.
inline double copy_seconds(double bytes, double threads) { return 1e-9 * bytes / smaller(25.0, 4 * threads); }

Cost cost_of(Context& context, const SpatialJob& job);

// The bytes that a job takes on a GPU.
struct Footprint {
  size_t tree;        // For each point of a tree.
  size_t work;        // For each point, while a tree is built or its points are linked.
  size_t result;      // For each query.
  size_t spared = 0;  // In all: the part of the results that only a job in pieces needs.
};

Footprint footprint_of(const SpatialJob& job, const DeviceProfile& card);

// How many of the job's points and queries have no tree in the cache of a device.
size_t unbuilt_count(const SpatialJob& job, const spatial::Engine& engine, int device);

}  // namespace zf::api
