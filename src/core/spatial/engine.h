// An Engine offers the spatial functions on one device. It reads the caller's points and writes to the caller's memory,
// so nothing above it knows which device that is. engine_on.h implements it for both backends, and pieces/engine.h for
// a job that a GPU cannot hold whole.
//
// Distances here are lengths, as the user sees them, and rows in results count from 1.
#pragma once

#include <functional>

#include "base/host_array.h"
#include "spatial/cluster/condensed.h"
#include "spatial/queries/reduction.h"

namespace zf::spatial {

// The points, and the queries if they are others. `self` puts each point first among its own neighbours.
struct Subjects {
  const Points& points;
  const Points* queries;
  bool self;

  const Points& asking() const { return queries != nullptr ? *queries : points; }
  size_t query_count() const { return asking().count; }
  OwnRow own_row() const {
    if (queries != nullptr) return OwnRow::kNotAmongPoints;
    return self ? OwnRow::kFirst : OwnRow::kLeftOut;
  }
};

// How lists of the nearest lie in a result. kLong has one query's list after another. kWide is an R matrix with a row
// for each query. kLastOrdinal has only each query's distance to its k-th neighbour.
enum class NeighbourLayout : uint8_t { kLong, kWide, kLastOrdinal };

struct NearestRequest {
  uint32_t k;
  double max_length;
  NeighbourLayout layout;
  int32_t* to;  // Null for kLastOrdinal.
  double* dist;

  uint32_t written_ordinals() const { return layout == NeighbourLayout::kLastOrdinal ? 1 : k; }
};

// A list of pairs: the row of a query, the row of a point, and the distance between them.
struct PairColumns {
  int32_t* from;
  int32_t* to;
  double* dist;
  double* vector = nullptr;  // Unless null, within() writes each pair's displacement here, as the rows of an R matrix.
};

// Owns such columns in the host's memory, for lists that the caller never sees.
struct HostPairs {
  HostArray<int32_t> from;
  HostArray<int32_t> to;
  HostArray<double> dist;

  PairColumns resize(uint64_t count) {
    from = HostArray<int32_t>(count);
    to = HostArray<int32_t>(count);
    dist = HostArray<double>(count);
    return {from.data(), to.data(), dist.data()};
  }
};

// Which of the pairs within a radius are wanted, if not all.
struct PairListing {
  bool half = false;  // Only those that lead to the query itself or a later point.
  // Where the points are periodic images: each query's own among them, if it has one, and the row to report for each.
  const uint32_t* own = nullptr;
  const uint32_t* rows = nullptr;
  // With `half` or `own`, all pairs are listed before some are dropped. This is first called with the number of them
  // all, and throws if there is no room for so many.
  std::function<void(uint64_t)> check_unselected{};
};

// Gives room for a number of pairs, or throws.
using AllocatePairs = std::function<PairColumns(uint64_t)>;

// By row: the number of its group, counted from the largest, and that group's size.
struct GroupColumns {
  int32_t* group;
  int32_t* size;
};

// What makes a place dense: so many points, itself included.
struct Crowd {
  uint32_t min_points = 1;
  const int32_t* weights = nullptr;  // Unless null, how many points each row counts as. They add up to under 2^31.
};

struct HdbscanRequest {
  Crowd crowd;
  uint32_t min_size;
  ClusterSelection selection;
  GroupColumns groups;
  double* probability;
  double* outlier;
  double* core;
};

// See spatial/queries/pairs.h.
struct PairRequest;
struct PairTotals;

class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // Whether the cache holds a tree or an atlas of the points with this key. keep_tree() builds one and puts it there.
  virtual bool has_tree(CacheKey key, int device) const = 0;
  virtual void keep_tree(const Points& points) = 0;
  virtual void nearest(const Subjects& subjects, const NearestRequest& request) = 0;
  virtual void reduce(const Subjects& subjects, const Reduction& reduction) = 0;
  // Lists each query's neighbours within its radius, nearest first.
  virtual void within(const Subjects& subjects, Radii radii, const PairListing& listing,
                      const AllocatePairs& allocate) = 0;
  virtual PairTotals count_pairs(const Subjects& subjects, const PairRequest& request) = 0;
  // Friends-of-friends: points within `length` of each other are in one group. A group under `min_size` is numbered NA.
  virtual void friends(const Points& points, double length, uint32_t min_size, GroupColumns result) = 0;
  // For each row, the first row of its friends-of-friends group, counted from 0. Unless `sizes` is null, it gets each
  // group's size at that first row, and 0 at the others.
  virtual void leaders(const Points& points, double length, uint32_t* first_rows, uint32_t* sizes) = 0;
  // Weights decide the cores, but the groups are numbered and sized by their rows.
  virtual void dbscan(const Points& points, double length, Crowd crowd, GroupColumns result, int32_t* core) = 0;
  // The minimum spanning tree, or one for each group of `by`. An edge counts as no shorter than the distance within
  // which either of its ends has a crowd.
  virtual void spanning_tree(const Points& points, Crowd crowd, const AllocatePairs& allocate) = 0;
  virtual CondensedTree hdbscan(const Points& points, const HdbscanRequest& request) = 0;
};

}  // namespace zf::spatial
