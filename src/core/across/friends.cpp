// Each rank finds the groups of its share alone. A second search, of its border points and those that its neighbours
// send, gives the links between the ranks' groups.
#include "across/friends.h"

#include "across/numbering.h"
#include "across/share.h"
#include "api/points.h"
#include "cpu/primitives.h"

namespace zf::across {
namespace {

OwnGroups find_groups(Context& context, const spatial::Points& points, double length) {
  OwnGroups found{HostArray<uint32_t>(points.count), HostArray<int32_t>(points.count)};
  if (points.count == 0) return found;
  api::run_spatial(context, {api::SpatialTask::kFriends, points}, [&](spatial::Engine& engine) {
    engine.leaders(points, length, found.first.data(), reinterpret_cast<uint32_t*>(found.size.data()));
  });
  return found;
}

// Of two ranks, one sends its border points to the other. Each sends to about half of the rest.
bool sends_to(int rank, int other) { return (rank < other) == ((rank + other) % 2 == 1); }

// Links each point's label to that of the first point in its group.
std::vector<Link> links_within(const OwnGroups& groups, Span<const Label> labels) {
  const HostArray<Label> last(labels.size());
  std::copy(labels.begin(), labels.end(), last.begin());
  std::vector<Link> links;
  for (size_t point = 0; point < labels.size(); ++point) {
    const uint32_t first = groups.first[point];
    const Label label = labels[point];
    if (label != labels[first] && label != std::exchange(last[first], label)) links.push_back({labels[first], label});
  }
  return links;
}

std::vector<Link> find_links(Team& team, TopTree& top, const Share& share, const OwnGroups& own, double length) {
  Context& context = team.context();
  const HostArray<uint32_t> border = share.route().flagged_arrivals();
  const PointTable edge(context, share.points(), border.span());
  top.exchange_boxes(edge.points());
  const Crossings crossings = top.crossings(edge.points(), [=](size_t) { return length; });
  const Route route(team, crossings.points.size(), [&](size_t at) {
    return sends_to(team.rank(), crossings.ranks[at]) ? crossings.ranks[at] : kNowhere;
  });
  team.count("points_crossed", static_cast<double>(route.sent()));

  // Of this rank's own points, only those near a rank that sends to it can be linked here.
  std::vector<uint8_t> is_met(border.size());
  for (size_t at = 0; at < crossings.points.size(); ++at) {
    if (!sends_to(team.rank(), crossings.ranks[at])) is_met[crossings.points[at]] = 1;
  }
  const auto met = cpu::indices_where(context, border.size(), [&](size_t point) { return is_met[point] != 0; });
  const PointTable both(context, edge.points(), met.span(), route.received());
  route.send_columns(edge.points().columns, crossings.points.data(), both.columns_from(met.size()));

  const auto label_at = [&](uint32_t point) { return label_of(team.rank(), own.first[border[point]]); };
  const HostArray<Label> labels(both.points().count);
  parallel_each(context, met.size(), [&](size_t at) { labels[at] = label_at(met[at]); });
  route.forward(labels.data() + met.size(), [&](size_t at) { return label_at(crossings.points[at]); });
  return links_within(find_groups(context, both.points(), length), labels.span());
}

}  // namespace

void friends(Team& team, const spatial::Points& input, double length, int64_t min_size, Numbers group, Numbers size) {
  TopTree top(team, input);
  Share share(team, top, input, length);
  team.lap("sort");
  OwnGroups own = find_groups(team.context(), share.points(), length);
  team.keep_device();
  team.lap("search");
  const std::vector<Link> links = find_links(team, top, share, own, length);
  share.free_coordinates();
  const Fragments fragments(team, links);
  team.lap("border");
  number_groups(team, share.route(), std::move(own), fragments, min_size, group, size);
  team.lap("results");
}

}  // namespace zf::across
