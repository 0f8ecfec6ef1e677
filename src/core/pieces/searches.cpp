// Reducers and counts of pairs in pieces. The lists of neighbours are in neighbours.cpp.
#include "pieces/searches.h"

#include "cpu/spatial/backend.h"
#include "spatial/queries/reduction_on.h"

namespace zf::pieces {

using spatial::Column;
using spatial::kNoRow;

namespace {

// Points a column of the whole job at a copy of a patch's rows, and returns that copy.
HostArray<char> gather(Context& context, const Column& column, const Patch& patch) {
  const size_t bytes = column.role == Column::kResult ? 0 : column.cell_bytes;
  HostArray<char> cells(patch.size() * bytes);
  if (bytes == 0) return cells;
  parallel_each(context, patch.size(),
                [&](size_t place) { memcpy(&cells[place * bytes], column.cells + patch.rows[place] * bytes, bytes); });
  column.point_at(cells.data());
  return cells;
}

}  // namespace

void PieceSearches::each_meeting(Borders& borders, size_t piece, size_t first_source, double limit,
                                 const std::function<void(const Patch&, const Patch&)>& body) const {
  const Patch& queries = partition_.asking()[piece];
  body(partition_.points[piece], queries);
  borders.each(piece, first_source, {limit, kNoRow}, [&](const Border& border) {
    body(border.points, copy_selected(context_, borders.facing(piece, queries, border, [=](size_t) { return limit; })));
  });
}

// The engine gives a query one state for its own piece and one for each border that it faces. They are merged here.
template <class Reducer>
void PieceSearches::fold(const spatial::Fold<Reducer>& search) const {
  Borders borders(context_, partition_, partition_.points);
  each_piece(partition_.asking(), [&](size_t piece) {
    const Patch& asking = partition_.asking()[piece];
    HostArray<typename Reducer::State> states;
    each_meeting(borders, piece, 0, reach_of(piece, search), [&](const Patch& points, const Patch& queries) {
      HostArray<typename Reducer::State> found(queries.size());
      spatial::Reduction part{{search.reducer}, {search.limit, search.limits}, 0, &search.ruler, found.data()};
      std::vector<HostArray<char>> copies;
      copies.push_back(gather(context_, {Column::kOfQueries, part.radii.each}, queries));
      for (const Column& column : std::get<Reducer>(part.reducers[0]).columns()) {
        copies.push_back(gather(context_, column, column.role == Column::kOfPoints ? points : queries));
      }
      const spatial::Points others = partition_.view(queries);
      engine_.reduce({partition_.view(points), &points == &queries ? nullptr : &others, !search.skips_own}, part);
      if (&queries == &asking) return std::swap(states, found);
      parallel_each(context_, queries.size(), [&](size_t query) {
        const uint32_t* row = std::lower_bound(asking.rows.begin(), asking.rows.end(), queries.rows[query]);
        search.reducer.merge(states[row - asking.rows.begin()], found[query]);
      });
    });
    parallel_each(context_, asking.size(), [&](size_t query) { search.end(asking.rows[query], states[query]); });
  });
}

void PieceSearches::reduce(const spatial::Reduction& reduction, spatial::OwnRow own_row) const {
  const spatial::Ruler& ruler = partition_.ruler;
  cpu::SpatialBackend host(context_);
  const uint32_t k = reduction.k;
  if (k == 0) {
    const auto limits = spatial::squares_within(host, ruler, reduction.radii, partition_.query_count());
    const auto run = [&](auto reducer) {
      fold<decltype(reducer)>({reducer, limits.common, own_row == spatial::OwnRow::kLeftOut, ruler, limits.each()});
    };
    for (const spatial::AnyReducer& reducer : reduction.reducers) std::visit(run, reducer);
    return;
  }
  // Which points are a query's k nearest is known only once the host has merged its lists, so the host folds them.
  nearest(partition_.points, partition_.asking(), {k, k, own_row, ruler.ceiling, {}, 0, 0},
          [&](const Patch& queries, const int32_t* to, const double* squares) {
            const auto run = [&](const auto& reducer) {
              host.for_each_task(queries.size(), [&](size_t query) {
                spatial::fold_list(reducer, ruler, queries.rows[query], {to + query * k, k}, squares + query * k);
              });
            };
            for (const spatial::AnyReducer& reducer : reduction.reducers) std::visit(run, reducer);
          });
}

spatial::PairTotals PieceSearches::count_pairs(const spatial::PairRequest& request) const {
  const bool same_points = partition_.queries.empty();
  const double* query_weights = same_points ? request.weights : request.query_weights;
  spatial::PairRequest part = request.in_squares(partition_.ruler);
  const double reach = smaller(part.reach(), partition_.ruler.ceiling);
  spatial::PairTotals totals{std::vector<uint64_t>(part.bins())};
  Borders borders(context_, partition_, partition_.points);
  each_piece(partition_.asking(), [&](size_t piece) {
    // Among one set of points, each two pieces must meet only once.
    each_meeting(borders, piece, same_points ? piece : 0, reach, [&](const Patch& points, const Patch& queries) {
      const bool is_own = &points == &queries;
      part.weights = request.weights;
      part.query_weights = is_own ? nullptr : query_weights;
      const HostArray<char> point_copy = gather(context_, {Column::kOfPoints, part.weights}, points);
      const HostArray<char> query_copy = gather(context_, {Column::kOfQueries, part.query_weights}, queries);
      const spatial::Points others = partition_.view(queries);
      totals.add(engine_.count_pairs({partition_.view(points), is_own ? nullptr : &others, false}, part));
    });
  });
  return totals;
}

}  // namespace zf::pieces
