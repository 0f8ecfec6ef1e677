// The points that a rank works on, once all are sorted in z-order.
#pragma once

#include "across/top_tree.h"

namespace zf::across {

// Points in columns of their own, with the geometry of some others.
class PointTable {
 public:
  PointTable(const spatial::Points& like, size_t count);
  // Some rows of `from`, and then room for `more`.
  PointTable(Context& context, const spatial::Points& from, Span<const uint32_t> rows, size_t more = 0);

  const spatial::Points& points() const { return points_; }
  std::vector<double*> columns_from(size_t row) const;

 private:
  HostArray<double> values_;
  spatial::Points points_;
};

// A rank's share, in the order of the rows of all ranks, so that the search breaks ties as one process would.
class Share {
 public:
  // The route flags the points within `border_length` of another cell, unless that is negative.
  Share(Team& team, const TopTree& top, const spatial::Points& input, double border_length = -1);

  // From the input's points to the share's.
  const Route& route() const { return route_; }
  const spatial::Points& points() const { return table_.points(); }
  void free_coordinates() { table_ = PointTable(points(), 0); }

 private:
  Route route_;
  PointTable table_;
};

// The indices below `count` that pass a test, ascending.
template <class Test>
HostArray<uint32_t> indices_where(Context& context, size_t count, Test test) {
  constexpr size_t kChunk = size_t{1} << 18;
  std::vector<std::vector<uint32_t>> parts(divide_up(count, kChunk));
  parallel_for(context, count, kChunk, [&](size_t begin, size_t end, int) {
    std::vector<uint32_t> part;
    for (size_t index = begin; index < end; ++index) {
      if (test(index)) part.push_back(static_cast<uint32_t>(index));
    }
    parts[begin / kChunk] = std::move(part);
  });
  size_t found = 0;
  for (const std::vector<uint32_t>& part : parts) found += part.size();
  HostArray<uint32_t> indices(found);
  uint32_t* next = indices.data();
  for (const std::vector<uint32_t>& part : parts) next = std::copy(part.begin(), part.end(), next);
  return indices;
}

}  // namespace zf::across
