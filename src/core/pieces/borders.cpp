#include "pieces/borders.h"

#include <cmath>

namespace zf::pieces {

using spatial::Neighbour;

namespace {

constexpr size_t kStretch = size_t{1} << 15;

// A stretch of one source's shell, and those of its points that are near.
struct Stretch {
  size_t source;
  size_t begin;
  Selection near;

  void select(const spatial::Metric& metric, const Region& region, double limit) {
    const Patch& shell = *near.patch;
    std::vector<double> point(metric.axes);
    std::vector<uint32_t> places;
    for (size_t place = begin; place < smaller(begin + kStretch, shell.size()); ++place) {
      for (size_t axis = 0; axis < point.size(); ++axis) point[axis] = shell.at(place, axis);
      if (metric.least_square({point.data(), point.data()}, region) <= limit) places.push_back(place);
    }
    near.places = HostArray<uint32_t>(places.size());
    std::copy(places.begin(), places.end(), near.places.begin());
  }
};

}  // namespace

Borders::Borders(Context& context, const Partition& partition, const std::vector<Patch>& points)
    : context_(context), partition_(partition), points_(points), shells_(points.size()) {}

Selection Borders::outer(size_t piece, double limit) const {
  const Patch& patch = points_[piece];
  const Region& region = partition_.regions[piece];
  // As is_deep(), with room for rounding, but axis by axis.
  const double depth = std::sqrt(limit) * (1 + 1e-9) + wrap_error_;
  const HostArray<uint8_t> flag_array(patch.size());
  parallel_for(context_, patch.size(), size_t{1} << 15, [&](size_t begin, size_t end, int) {
    uint8_t* flags = flag_array.data();
    std::fill(flags + begin, flags + end, 0);
    for (int axis = 0; axis < metric_.axes; ++axis) {
      const double* values = &patch.at(0, axis);
      const double low = std::nextafter(region.low[axis] + depth, kInfinity);
      const double high = std::nextafter(region.high[axis] - depth, -kInfinity);
      for (size_t at = begin; at < end; ++at) flags[at] |= (values[at] <= low) | (values[at] >= high);
    }
    for (size_t at = begin; lattice_.rank > 0 && at < end; ++at) {
      flags[at] |= static_cast<uint8_t>(lattice_.clearance(&patch.at(at, 0), patch.size(), metric_.axes) <= depth);
    }
  });
  return {&patch, cpu::flagged_indices(context_, flag_array.data(), patch.size())};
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

  std::vector<Selection> parts;
  std::vector<size_t> sources;
  size_t count = 0;
  const auto flush = [&] {
    if (count > 0) visit({join_selections(context_, parts), sources});
    parts.clear();
    sources.clear();
    count = 0;
  };
  auto next = best_cases.begin();
  const auto is_in_reach = [&] { return next != best_cases.end() && next->first < reach; };
  while (is_in_reach()) {
    // Enough sources at once to keep the threads busy, but not so many that a fall in the reach would waste them.
    std::vector<Stretch> stretches;
    for (size_t measured = 0; is_in_reach() && measured < 4 * partition_.capacity; ++next) {
      const Patch& outer_points = shell(next->second, reach.square);
      for (size_t begin = 0; begin < outer_points.size(); begin += kStretch) {
        stretches.push_back({next->second, begin, {&outer_points, {}}});
      }
      measured += outer_points.size();
    }
    parallel_for(context_, stretches.size(), 1,
                 [&](size_t index, size_t, int) { stretches[index].select(metric_, region, reach.square); });
    for (Stretch& stretch : stretches) {
      if (stretch.near.places.size() == 0) continue;
      if (count + stretch.near.places.size() > partition_.capacity) flush();
      count += stretch.near.places.size();
      parts.push_back(std::move(stretch.near));
      if (sources.empty() || sources.back() != stretch.source) sources.push_back(stretch.source);
    }
  }
  flush();
}

}  // namespace zf::pieces
