#include "pieces/pairs.h"

#include "pieces/borders.h"

namespace zf::pieces {

spatial::PairTotals count_pairs(Context& context, spatial::Engine& engine, const Partition& partition,
                                const spatial::PairRequest& request) {
  spatial::PairRequest part = request;
  for (double& limit : part.breaks) limit = partition.ruler.square_within(limit);
  const double reach = part.breaks.back();
  spatial::PairTotals totals{std::vector<uint64_t>(part.breaks.size() - 1)};
  const auto add = [&](const Patch& points, const Patch& queries) {
    const spatial::Points others = partition.view(queries);
    totals.add(engine.count_pairs({partition.view(points), &points == &queries ? nullptr : &others, false}, part));
  };
  Borders borders(context, partition, partition.points);
  const std::vector<Patch>& asking = partition.asking();
  for (size_t piece = 0; piece < asking.size(); ++piece) {
    context.set_progress(static_cast<double>(piece) / static_cast<double>(asking.size()));
    const Patch& queries = asking[piece];
    if (queries.size() == 0) continue;
    add(partition.points[piece], queries);
    // Among one set of points, each pair of pieces meets once.
    borders.each(piece, partition.queries.empty() ? piece : 0, {reach, spatial::kNoRow}, [&](const Border& border) {
      add(border.points, copy_selected(context, borders.facing(piece, queries, border, [&](size_t) { return reach; })));
    });
  }
  return totals;
}

}  // namespace zf::pieces
