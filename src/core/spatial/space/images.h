// The periodic images of some points that lie near their cell, as points of open space. A search among those meets
// every image, however many cells its radius spans.
//
// Coordinates and translations are first rounded to a common power of two, about 2^-52 of the farthest image. Their
// sums are then exact, so that a pair has the same distance from either end, and is within a radius from both or
// neither.
#pragma once

#include "base/context.h"
#include "base/host_array.h"
#include "spatial/space/points.h"

namespace zf::spatial {

// Whether two images of one point can both lie within `reach` of another, or so nearly that rounding decides.
bool meets_several_images(const Space& space, double reach);

class Images {
 public:
  // Of each two opposite translations, one is the later. A point's images are in that order.
  enum Choice : uint8_t { kAll, kLaterThanThePoint };

  // Those of `points` within `reach` of the cell, and perhaps more. Throws ResultSizeError if they are too many.
  Images(Context& context, const Points& points, const Points* queries, double reach, Choice choice = kAll);

  // In the order of their rows.
  const Points& points() const { return images_.points; }
  // The queries, or the points themselves if there are none, wrapped into the cell.
  const Points& queries() const { return queries_.points; }
  // For each image, the row of its point.
  const uint32_t* rows() const { return rows_.data(); }
  // With kAll, for each point the image that is the point itself.
  const uint32_t* unmoved() const { return unmoved_.data(); }

 private:
  struct Table {
    HostArray<double> values;
    HostArray<int32_t> groups;
    Points points;

    Table() = default;
    Table(const Points& like, size_t count);
    double& at(size_t row, int column) const { return values[column * points.count + row]; }
  };
  class Tiling;

  static Table wrapped(Context& context, const Points& points, const Tiling& tiling);

  Table images_;
  Table queries_;
  HostArray<uint32_t> rows_;
  HostArray<uint32_t> unmoved_;
};

}  // namespace zf::spatial
