// Each process finds the groups of its share alone. A second search, of its border points and those that its neighbours
// send, gives the links between the processes' groups.
#include "mpi/friends.h"

#include "api/points.h"
#include "cpu/primitives.h"
#include "mpi/numbering.h"
#include "mpi/share.h"

namespace zf::mpi {
namespace {

OwnGroups find_groups(Context& context, const spatial::Points& points, double length) {
  OwnGroups found{HostArray<uint32_t>(points.count), HostArray<int32_t>(points.count)};
  if (points.count == 0) return found;
  api::run_spatial(context, {api::SpatialTask::kFriends, points}, [&](spatial::Engine& engine) {
    engine.leaders(points, length, found.first.data(), reinterpret_cast<uint32_t*>(found.size.data()));
  });
  return found;
}

// Of two processes, one sends its border points to the other. Each sends to about half of the rest.
bool sends_to(int process, int other) { return (process < other) == ((process + other) % 2 == 1); }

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

std::vector<Link> find_links(Communicator& world, TopTree& top, const Share& share, const OwnGroups& own,
                             double length) {
  Context& context = world.context();
  const HostArray<uint32_t> border = share.route().flagged_arrivals();
  const PointTable edge(context, share.points(), border.span());
  top.exchange_boxes(edge.points());
  const Crossings crossings = top.crossings(edge.points(), [=](size_t) { return length; });
  const Route route(world, crossings.points.size(), [&](size_t at) {
    return sends_to(world.process(), crossings.processes[at]) ? crossings.processes[at] : kNowhere;
  });
  world.count("points_crossed", static_cast<double>(route.sent()));

  // Of this process's own points, only those near a process that sends to it can be linked here.
  std::vector<uint8_t> is_met(border.size());
  for (size_t at = 0; at < crossings.points.size(); ++at) {
    if (!sends_to(world.process(), crossings.processes[at])) is_met[crossings.points[at]] = 1;
  }
  const auto met = cpu::indices_where(context, border.size(), [&](size_t point) { return is_met[point] != 0; });
  const PointTable both(context, edge.points(), met.span(), route.received());
  route.send_columns(edge.points().columns, crossings.points.data(), both.columns_from(met.size()));

  const auto label_at = [&](uint32_t point) { return label_of(world.process(), own.first[border[point]]); };
  const HostArray<Label> labels(both.points().count);
  parallel_each(context, met.size(), [&](size_t at) { labels[at] = label_at(met[at]); });
  route.forward(labels.data() + met.size(), [&](size_t at) { return label_at(crossings.points[at]); });
  return links_within(find_groups(context, both.points(), length), labels.span());
}

}  // namespace

void friends(Communicator& world, const spatial::Points& input, double length, int64_t min_size, Numbers group,
             Numbers size) {
  TopTree top(world, input);
  Share share(world, top, input, length);
  world.lap("sort");
  OwnGroups own = find_groups(world.context(), share.points(), length);
  world.keep_device();
  world.lap("search");
  const std::vector<Link> links = find_links(world, top, share, own, length);
  share.free_coordinates();
  const Fragments fragments(world, links);
  world.lap("border");
  number_groups(world, share.route(), std::move(own), fragments, min_size, group, size);
  world.lap("results");
}

}  // namespace zf::mpi
