// Counts and links in pieces.
#include "cpu/pieces/searches.h"

#include "spatial/union_find.h"

namespace zf::cpu {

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

// A link among any of the points is a true link, so a border is linked as one job with the points that face it.
void PieceSearches::link_between(const Patch& a, const Patch& b, double limit, uint32_t* parents) const {
  if (a.size() + b.size() > partition_.capacity) {
    const Patch& large = a.size() > b.size() ? a : b;
    for (const size_t parity : {0, 1}) {
      const Selection half = select(context_, large, [=](size_t place, const double*) { return place % 2 == parity; });
      link_between(copy_selected(context_, half), &large == &a ? b : a, limit, parents);
    }
    return;
  }
  const Patch both = join_patches(context_, {&a, &b});
  const HostArray<uint32_t> roots(both.size());
  engine_.representatives(partition_.view(both), limit, roots.data());
  parallel_each(context_, both.size(), [&](size_t place) {
    if (roots[place] != place) spatial::unite(parents, both.rows[place], both.rows[roots[place]]);
  });
}

void PieceSearches::link(const std::vector<Patch>& points, double limit, uint32_t* root_of_row) const {
  const HostArray<uint32_t> roots(largest_size(points));
  each_piece(points, [&](size_t piece) {
    const Patch& patch = points[piece];
    engine_.representatives(partition_.view(patch), limit, roots.data());
    parallel_each(context_, patch.size(),
                  [&](size_t place) { root_of_row[patch.rows[place]] = patch.rows[roots[place]]; });
  });
  // That is a union-find forest, for the borders to add to.
  Borders borders(context_, partition_, points);
  for (size_t piece = 0; piece < points.size(); ++piece) {
    if (points[piece].size() == 0) continue;
    borders.each(piece, piece, {limit, kNoRow}, [&](const Border& border) {
      const Selection facing =
          borders.facing(piece, borders.shell(piece, limit), border, [=](size_t) { return limit; });
      link_between(copy_selected(context_, facing), border.points, limit, root_of_row);
    });
  }
}

}  // namespace zf::cpu
