#include "spatial/space/separation.h"

#include <cmath>

#include "base/parallel.h"
#include "spatial/space/scale.h"

namespace zf::spatial {
namespace {

// Under this, the places of 2^31 groups are finite.
constexpr double kGreatestDiameter = 1e290;

// No two points are farther apart than this, once they are embedded.
double diameter_of(Context& context, const Points& points, const Points* queries) {
  if (points.space.surface() != Surface::kFlat) return 2;
  const int axes = points.axes();
  std::vector<Extent> parts(static_cast<size_t>(context.threads) * axes);
  for (const Points* set : {&points, queries}) {
    if (set == nullptr) continue;
    parallel_for(context, set->count, divide_up(size_t{1} << 17, axes), [&](size_t begin, size_t end, int worker) {
      for (int axis = 0; axis < axes; ++axis) {
        parts[worker * axes + axis].add(extent_of(set->columns[axis] + begin, end - begin));
      }
    });
  }
  const std::vector<Extent> extents = join_extents(parts, axes);
  double diameter = 0;
  for (int axis = 0; axis < axes; ++axis) {
    const Axis along = points.space.along()[axis];
    const Extent extent = extents[axis];
    if (extent.low == -kInfinity || extent.high == kInfinity) throw_bad_coordinate();
    diameter = std::hypot(diameter, along.wraps() ? along.at_turns(0.5) : larger(extent.high - extent.low, 0.0));
  }
  // The nearest image is no farther than the point as it was given. With no open direction it is nearer than the cell
  // is long too, however far outside the points lie.
  const Lattice lattice = points.space.lattice();
  if (lattice.rank == 0) return diameter;
  return lattice.rank == axes ? lattice.longest : diameter + lattice.longest;
}

}  // namespace

void separate_groups(Context& context, Points& points, Points* queries, uint32_t group_count) {
  const double diameter = diameter_of(context, points, queries);
  if (diameter > kGreatestDiameter) {
    throw InputError("With `by`, the points may be at most 1e290 apart. Rescale the coordinates.");
  }
  Separation separation{1, group_count, 1.5 * (diameter > 0 ? larger(diameter, 0x1p-1000) : 1), group_count};
  // An atlas rounds coordinates to a share of their size, so there the groups fill a small cube rather than a long row.
  if (points.axes() >= kMaxTreeAxes) {
    separation.axes = 3;
    separation.base = static_cast<uint32_t>(std::cbrt(group_count - 0.5)) + 1;
  }
  points.space = points.space.separated(separation);
  if (queries != nullptr) queries->space = points.space;
}

}  // namespace zf::spatial
