// What a caller asks of the fast multipole method, and what it is told. field_on.h has the method.
#pragma once

#include <array>

#include "spatial/space/points.h"

namespace zf::field {

// All of it is in the host's memory. The points have three axes, in open space.
struct Request {
  const spatial::Points& points;
  const spatial::Points* queries;  // Null if each point is a query, which its own charge does not act on.
  const double* charges;
  double softening;
  double tolerance;
  std::array<double*, 4> results;  // By query: the potential, and the field along each axis.

  size_t query_count() const { return queries == nullptr ? points.count : queries->count; }

  // On request, for a tolerance that expansions cannot be relied on to meet, or because it is quick.
  bool sums_every_pair() const {
    return tolerance < 1e-8 || query_count() <= 256 || query_count() * points.count <= size_t{1} << 22;
  }
};

struct Report {
  // A query lies on a charge, or too near to one for double precision. There are no results then.
  bool is_singular = false;
  // The field's relative root-mean-square error in a sample of the queries, or 0 if every pair was summed.
  double error = 0;
  // That of the expansions, or 0 likewise.
  int order = 0;
};

}  // namespace zf::field
