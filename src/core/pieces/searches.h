// The searches of a partitioned job. Each gives an engine one piece at a time, and then the piece's borders.
#pragma once

#include "pieces/borders.h"
#include "spatial/queries/pairs.h"

namespace zf::pieces {

// Results go by the rows of the whole job. A Reduction and a PairRequest come with lengths; all other limits are
// squares.
class PieceSearches {
 public:
  PieceSearches(Context& context, spatial::Engine& engine, const Partition& partition)
      : context_(context), engine_(engine), partition_(partition) {}

  // Gets a piece's queries and their finished lists, k for each: rows from 1, and squares.
  using SeeLists = std::function<void(const Patch& queries, const int32_t* to, const double* squares)>;

  // `queries` may be `points` itself.
  void nearest(const std::vector<Patch>& points, const std::vector<Patch>& queries,
               const spatial::NearestSearch& search, const SeeLists& see_lists = {}) const;
  void within(const spatial::RadiusSearch& search, size_t most_pairs) const;
  void reduce(const spatial::Reduction& reduction, spatial::OwnRow own_row) const;
  spatial::PairTotals count_pairs(const spatial::PairRequest& request) const;

 private:
  template <class Reducer>
  void fold(const spatial::Fold<Reducer>& search) const;

  // Calls body(piece) for each piece that has queries, and reports progress.
  template <class Body>
  void each_piece(const std::vector<Patch>& queries, Body body) const {
    for (size_t piece = 0; piece < queries.size(); ++piece) {
      context_.set_progress(static_cast<double>(piece) / static_cast<double>(queries.size()));
      if (queries[piece].size() > 0) body(piece);
    }
  }

  // The greatest limit of a piece's queries.
  template <class Search>
  double reach_of(size_t piece, const Search& search) const {
    if (search.limits == nullptr) return search.limit;
    double reach = 0;
    for (const uint32_t row : partition_.asking()[piece].rows) reach = larger(reach, search.limits[row]);
    return reach;
  }

  // Calls body(points, queries) for the piece's own points, and then for each border and the queries that face it. The
  // borders come from the pieces from `first_source` on.
  void each_meeting(Borders& borders, size_t piece, size_t first_source, double limit,
                    const std::function<void(const Patch&, const Patch&)>& body) const;

  Context& context_;
  spatial::Engine& engine_;
  const Partition& partition_;
};

}  // namespace zf::pieces
