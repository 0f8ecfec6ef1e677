// Finds the borders of a piece: the points of other pieces that lie within its reach, which its queries must meet too.
#pragma once

#include <functional>

#include "pieces/partition.h"
#include "spatial/queries/searches.h"

namespace zf::pieces {

// At most a piece's worth of such points, and the pieces that they come from.
struct Border {
  Patch points;
  std::vector<size_t> sources;
};

class Borders {
 public:
  // `points` has a patch for each piece of the partition.
  Borders(Context& context, const Partition& partition, const std::vector<Patch>& points);

  // Visits every point of the pieces from `first_source` on that may come before `reach` for a query of `piece`,
  // nearest pieces first. A visit may lower the reach.
  void each(size_t piece, size_t first_source, const spatial::Neighbour& reach,
            const std::function<void(const Border&)>& visit);

  // The piece's own points that another piece may lie within `limit` of.
  Selection outer(size_t piece, double limit) const;

  // Those of a piece's `queries` whose limit_of(place) reaches a source of the border.
  template <class LimitOf>
  Selection facing(size_t piece, const Patch& queries, const Border& border, LimitOf limit_of) const {
    return select(context_, queries, [&](size_t place, const double* point) {
      const double limit = limit_of(place);
      return !is_deep(piece, point, limit) &&
             std::any_of(border.sources.begin(), border.sources.end(), [&](size_t source) {
               return metric_.least_square({point, point}, partition_.regions[source]) <= limit;
             });
    });
  }

 private:
  // A copy of the piece's outer() points and perhaps more, which is kept for the next piece that asks.
  const Patch& shell(size_t piece, double limit);

  // Whether no other piece is within the limit, since every way out of the piece's box, or a skewed cell, is longer.
  bool is_deep(size_t piece, const double* point, double limit) const {
    const Region& region = partition_.regions[piece];
    double depth = lattice_.clearance(point, 1, metric_.axes);
    for (int axis = 0; axis < metric_.axes; ++axis) {
      depth = smaller(depth, smaller(point[axis] - region.low[axis], region.high[axis] - point[axis]));
    }
    depth -= wrap_error_;
    return depth > 0 && depth * depth > limit;
  }

  struct Shell {
    double limit = -1;
    Patch points;
  };

  Context& context_;
  const Partition& partition_;
  const std::vector<Patch>& points_;
  spatial::Metric metric_ = partition_.space.host_metric();
  spatial::Lattice lattice_ = partition_.space.lattice();
  double wrap_error_ = partition_.space.wrap_error();
  std::vector<Shell> shells_;
};

}  // namespace zf::pieces
