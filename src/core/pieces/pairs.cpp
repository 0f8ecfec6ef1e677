#include "pieces/pairs.h"

#include "pieces/borders.h"

namespace zf::pieces {
namespace {

// The weights of a patch's rows, or none if the job has none.
HostArray<double> weights_of(Context& context, const double* weights, const Patch& patch) {
  if (weights == nullptr) return {};
  HostArray<double> own(patch.size());
  parallel_each(context, patch.size(), [&](size_t place) { own[place] = weights[patch.rows[place]]; });
  return own;
}

}  // namespace

spatial::PairTotals count_pairs(Context& context, spatial::Engine& engine, const Partition& partition,
                                const spatial::PairRequest& request) {
  const bool same_points = partition.queries.empty();
  spatial::PairRequest part = request.in_squares(partition.ruler);
  const double reach = smaller(part.reach(), partition.ruler.ceiling);
  spatial::PairTotals totals{std::vector<uint64_t>(part.bins())};
  const auto add = [&](const Patch& points, const Patch& queries) {
    const bool is_own = &points == &queries;
    const HostArray<double> weights = weights_of(context, request.weights, points);
    const HostArray<double> query_weights =
        is_own ? HostArray<double>()
               : weights_of(context, same_points ? request.weights : request.query_weights, queries);
    part.weights = weights.data();
    part.query_weights = query_weights.data();
    const spatial::Points others = partition.view(queries);
    totals.add(engine.count_pairs({partition.view(points), is_own ? nullptr : &others, false}, part));
  };
  Borders borders(context, partition, partition.points);
  const std::vector<Patch>& asking = partition.asking();
  for (size_t piece = 0; piece < asking.size(); ++piece) {
    context.set_progress(static_cast<double>(piece) / static_cast<double>(asking.size()));
    const Patch& queries = asking[piece];
    if (queries.size() == 0) continue;
    add(partition.points[piece], queries);
    // Among one set of points, each pair of pieces meets once.
    borders.each(piece, same_points ? piece : 0, {reach, spatial::kNoRow}, [&](const Border& border) {
      add(border.points, copy_selected(context, borders.facing(piece, queries, border, [&](size_t) { return reach; })));
    });
  }
  return totals;
}

}  // namespace zf::pieces
