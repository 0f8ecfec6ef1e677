#include "spatial/space/point_table.h"

#include <climits>

#include "base/parallel.h"

namespace zf::spatial {

PointTable::PointTable(const Points& like, size_t count) : points_{count, {}, like.space} {
  // No input is over this limit, so only an MPI process that receives the points of others can exceed it.
  if (count > INT_MAX) {
    throw MemoryError("This rank would work on " + std::to_string(count) +
                      " points, and one holds at most 2147483647. Use more ranks.");
  }
  values_ = HostArray<double>(count * like.space.columns());
  for (const double* column : columns_from(0)) points_.columns.push_back(column);
}

PointTable::PointTable(Context& context, const Points& from, Span<const uint32_t> rows, size_t more)
    : PointTable(from, rows.size() + more) {
  const std::vector<double*> columns = columns_from(0);
  parallel_each(context, rows.size(), [&](size_t at) {
    for (size_t column = 0; column < columns.size(); ++column) columns[column][at] = from.columns[column][rows[at]];
  });
  if (!from.space.has_groups()) return;
  groups_ = HostArray<int32_t>(rows.size());
  parallel_each(context, rows.size(), [&](size_t at) { groups_[at] = from.groups[rows[at]]; });
  points_.groups = groups_.data();
}

std::vector<double*> PointTable::columns_from(size_t row) const {
  std::vector<double*> columns(points_.space.columns());
  for (size_t column = 0; column < columns.size(); ++column) {
    columns[column] = values_.data() + column * points_.count + row;
  }
  return columns;
}

}  // namespace zf::spatial
