#include "cpu/pieces/borders.h"

namespace zf::cpu {

using spatial::Neighbour;

Borders::Borders(Context& context, const Partition& partition, const std::vector<Patch>& points)
    : context_(context), partition_(partition), points_(points), metric_(partition.metric()), shells_(points.size()) {
  for (const double period : partition.period) {
    if (period != kInfinity) wrap_error_ = larger(wrap_error_, period * 0x1p-50);
  }
}

Selection Borders::outer(size_t piece, double limit) const {
  return select(context_, points_[piece], [&](size_t, const double* point) { return !is_deep(piece, point, limit); });
}

const Patch& Borders::shell(size_t piece, double limit) {
  Shell& shell = shells_[piece];
  if (shell.limit < limit) {
    // The next piece to ask may reach a little further.
    shell = {1.5 * limit, {}};
    const Selection near = outer(piece, shell.limit);
    if (near.places.size() > points_[piece].size() / 2) {
      shell.limit = kInfinity;
    } else {
      shell.points = copy_selected(context_, near);
    }
  }
  return shell.limit == kInfinity ? points_[piece] : shell.points;
}

void Borders::each(size_t piece, size_t first_source, const Neighbour& reach,
                   const std::function<void(const Border&)>& visit) {
  const Region& region = partition_.regions[piece];
  std::vector<std::pair<Neighbour, size_t>> best_cases;
  for (size_t source = first_source; source < points_.size(); ++source) {
    if (source == piece || points_[source].size() == 0) continue;
    const Neighbour best_case{metric_.least_square(region, partition_.regions[source]), points_[source].rows[0]};
    if (best_case < reach) best_cases.emplace_back(best_case, source);
  }
  std::sort(best_cases.begin(), best_cases.end());

  std::vector<Patch> parts;
  std::vector<size_t> sources;
  size_t count = 0;
  const auto flush = [&] {
    if (count > 0) visit({join_patches(context_, addresses_of(parts)), sources});
    parts.clear();
    sources.clear();
    count = 0;
  };
  for (const auto& [best_case, source] : best_cases) {
    if (!(best_case < reach)) break;
    const Selection near = select(context_, shell(source, reach.square), [&](size_t, const double* point) {
      return metric_.least_square({point, point}, region) <= reach.square;
    });
    if (near.places.size() == 0) continue;
    Patch part = copy_selected(context_, near);
    if (count + part.size() > partition_.capacity) flush();
    count += part.size();
    parts.push_back(std::move(part));
    sources.push_back(source);
  }
  flush();
}

}  // namespace zf::cpu
