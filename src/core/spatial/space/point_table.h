// Points that own their columns, in the space of some others: a sample, a batch of queries, or what an MPI process has
// received.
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
  // Where each column can be written, from this row on.
  std::vector<double*> columns_from(size_t row) const;

 private:
  HostArray<double> values_;
  HostArray<int32_t> groups_;
  Points points_;
};

}  // namespace zf::spatial
