#include "across/share.h"

namespace zf::across {

PointTable::PointTable(const spatial::Points& like, size_t count) : points_{count, {}, like.period, like.lonlat} {
  if (count > INT_MAX) {
    throw MemoryError("This rank would work on " + std::to_string(count) +
                      " points, and one holds at most 2147483647. Use more ranks.");
  }
  values_ = HostArray<double>(count * like.period.size());
  for (const double* column : columns_from(0)) points_.columns.push_back(column);
}

PointTable::PointTable(Context& context, const spatial::Points& from, Span<const uint32_t> rows, size_t more)
    : PointTable(from, rows.size() + more) {
  const std::vector<double*> columns = columns_from(0);
  parallel_each(context, rows.size(), [&](size_t at) {
    for (size_t column = 0; column < columns.size(); ++column) columns[column][at] = from.columns[column][rows[at]];
  });
}

std::vector<double*> PointTable::columns_from(size_t row) const {
  std::vector<double*> columns(points_.period.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    columns[column] = values_.data() + column * points_.count + row;
  }
  return columns;
}

Share::Share(Team& team, const TopTree& top, const RankPoints& input, double border_length)
    : Share(team, top, input, border_length, HostArray<uint8_t>(border_length >= 0 ? input.points.count : 0)) {}

Share::Share(Team& team, const TopTree& top, const RankPoints& input, double border_length,
             const HostArray<uint8_t>& near_edge)
    : context_(team.context()),
      offsets_(input.offsets),
      route_(team, top.assign(input.points, border_length, border_length >= 0 ? near_edge.data() : nullptr)),
      table_(input.points, route_.received()) {
  route_.send_columns(input.points.columns, nullptr, table_.columns_from(0));
  rows_ = route_.send([rows = input.rows, flags = near_edge.span()](size_t point) {
    const auto row = static_cast<uint32_t>(rows != nullptr ? rows[point] : point + 1);
    return flags.empty() ? row : row | flags[point] * kBorderBit;
  });
  team.count("points_held", static_cast<double>(route_.received()));
}

HostArray<uint32_t> Share::border() const {
  return indices_where(context_, rows_.size(),
                       [rows = rows_.data()](size_t point) { return rows[point] >= kBorderBit; });
}

}  // namespace zf::across
