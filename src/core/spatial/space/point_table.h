// Points in columns of their own, with the geometry of some others.
#pragma once

#include "base/context.h"
#include "base/host_array.h"
#include "spatial/space/points.h"

namespace zf::spatial {

class PointTable {
 public:
  PointTable(const Points& like, size_t count);
  // Some rows of `from`, and then room for `more`, which cannot have groups.
  PointTable(Context& context, const Points& from, Span<const uint32_t> rows, size_t more = 0);

  const Points& points() const { return points_; }
  std::vector<double*> columns_from(size_t row) const;

 private:
  HostArray<double> values_;
  HostArray<int32_t> groups_;
  Points points_;
};

}  // namespace zf::spatial
