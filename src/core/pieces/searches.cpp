// Counts in pieces.
#include "pieces/searches.h"

namespace zf::pieces {

using spatial::kNoRow;

void PieceSearches::each_meeting(Borders& borders, size_t piece, double limit,
                                 const std::function<void(const Patch&, const Patch&)>& body) const {
  const Patch& queries = partition_.asking()[piece];
  body(partition_.points[piece], queries);
  borders.each(piece, 0, {limit, kNoRow}, [&](const Border& border) {
    body(border.points, copy_selected(context_, borders.facing(piece, queries, border, [=](size_t) { return limit; })));
  });
}

void PieceSearches::count(double limit, int32_t offset, int32_t* counts) const {
  Borders borders(context_, partition_, partition_.points);
  each_piece(partition_.asking(), [&](size_t piece) {
    each_meeting(borders, piece, limit, [&](const Patch& points, const Patch& queries) {
      const HostArray<int32_t> found(queries.size());
      const spatial::Points others = partition_.view(queries);
      engine_.count({partition_.view(points), &points == &queries ? nullptr : &others, true}, limit, found.data());
      const bool is_home = &points == &partition_.points[piece];
      parallel_each(context_, queries.size(), [&](size_t query) {
        int32_t& count = counts[queries.rows[query]];
        count = (is_home ? offset : count) + found[query];
      });
    });
  });
}

std::vector<uint64_t> PieceSearches::count_pairs(const std::vector<double>& limits) const {
  std::vector<uint64_t> totals(limits.size() - 1);
  const auto add = [&](const Patch& points, const Patch& queries) {
    const spatial::Points others = partition_.view(queries);
    const std::vector<uint64_t> found =
        engine_.count_pairs({partition_.view(points), &points == &queries ? nullptr : &others, false}, limits);
    std::transform(found.begin(), found.end(), totals.begin(), totals.begin(), std::plus<>());
  };
  Borders borders(context_, partition_, partition_.points);
  each_piece(partition_.asking(), [&](size_t piece) {
    const Patch& queries = partition_.asking()[piece];
    add(partition_.points[piece], queries);
    // Among one set of points, each pair of pieces meets once.
    borders.each(piece, partition_.queries.empty() ? piece : 0, {limits.back(), kNoRow}, [&](const Border& border) {
      add(border.points,
          copy_selected(context_, borders.facing(piece, queries, border, [&](size_t) { return limits.back(); })));
    });
  });
  return totals;
}

}  // namespace zf::pieces
