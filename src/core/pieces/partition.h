// Cuts a job into pieces of space. They are halved at medians, which makes them equal and their borders small.
#pragma once

#include "pieces/patch.h"
#include "spatial/engine.h"

namespace zf::pieces {

// One piece's box, which holds its points and its queries. No other piece reaches into its interior.
struct Region {
  std::vector<double> low;
  std::vector<double> high;

  operator spatial::BoxView() const { return {low.data(), high.data()}; }
};

// Where the rows of one set have gone. Each piece has its rows in order, so counting them gives their places.
struct RowOrder {
  size_t chunk = 1;
  HostArray<uint16_t> piece_of_row;
  std::vector<std::vector<uint32_t>> starts;  // By chunk of rows and piece.

  size_t chunks() const { return starts.size(); }

  // Calls make_body(chunk)(row, slot) for each chunk's rows in order. A piece's slots start at first_slots[piece].
  template <class MakeBody>
  void each_row(Context& context, const std::vector<uint32_t>& first_slots, MakeBody make_body) const {
    parallel_for(context, piece_of_row.size(), chunk, [&](size_t begin, size_t end, int) {
      std::vector<uint32_t> next = starts[begin / chunk];
      std::transform(next.begin(), next.end(), first_slots.begin(), next.begin(), std::plus<>());
      const auto body = make_body(begin / chunk);
      for (size_t row = begin; row < end; ++row) body(row, next[piece_of_row[row]]++);
    });
  }
};

// A job's points and queries, copied out into a patch for each piece.
struct Partition {
  size_t capacity = 0;   // No piece has more points, or more queries.
  spatial::Space space;  // That of the patches, which are embedded and scaled.
  spatial::Ruler ruler{};
  std::vector<Region> regions;
  std::vector<Patch> points;
  RowOrder order;              // Of the points.
  std::vector<Patch> queries;  // None if the points are their own queries.

  const std::vector<Patch>& asking() const { return queries.empty() ? points : queries; }
  size_t query_count() const {
    size_t count = 0;
    for (const Patch& patch : asking()) count += patch.size();
    return count;
  }

  // A patch, or a stretch of it, as an engine takes it. All lengths in such a job are squares.
  spatial::Points view(const Patch& patch, size_t begin, size_t end) const;
  spatial::Points view(const Patch& patch) const { return view(patch, 0, patch.size()); }
};

// Throws MemoryError if the capacity would take too many pieces.
Partition make_partition(Context& context, const spatial::Points& points, const spatial::Points* queries,
                         size_t capacity);

}  // namespace zf::pieces
