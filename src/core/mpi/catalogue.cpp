// Groups come in three kinds, in this order. One that is too large to give to a process stays where its rows are, and
// the processes sum their own blocks of it. Others of two or more points are dealt out to the processes in turn. Single
// points need not move.
#include "mpi/catalogue.h"

#include "api/catalogue.h"
#include "base/atomic.h"
#include "cpu/spatial/backend.h"
#include "mpi/share.h"
#include "spatial/cluster/catalogue_on.h"

namespace zf::mpi {
namespace {

using spatial::CatalogueColumns;
using spatial::CatalogueInput;
using spatial::kMembersPerBlock;
using spatial::Shapes;

void require_sound(bool holds) {
  if (!holds) throw InputError("The groups are damaged, or the ranks' results do not come from one call.");
}

std::vector<double*> listed(CatalogueColumns columns) {
  std::vector<double*> list;
  each_column(columns, [&](double* column) { list.push_back(column); });
  return list;
}

// Rows of the catalogue on their way to the processes of their groups' first rows.
struct PendingRows {
  struct Head {
    int64_t group;
    int64_t size;
    uint32_t process;
  };
  std::vector<Head> heads;
  std::vector<double> shapes;
  HostArray<int32_t> sizes;
  std::vector<HostArray<double>> storage;
  CatalogueColumns columns{};

  PendingRows(const CatalogueInput& input, size_t most) : sizes(most) {
    columns.size = sizes.data();
    columns.centre.resize(input.points.axes());
    columns.means.resize(input.values.size());
    columns.deviations.resize(input.values.size());
    each_column(columns, [&](double*& column) { column = storage.emplace_back(most).data(); });
  }
};

// The coordinates, weights and values of the points that a route brings, after room for `lead` more.
struct MemberTable {
  PointTable table;
  std::vector<HostArray<double>> storage;
  std::vector<double*> columns;
  CatalogueInput input;

  MemberTable(const Route& route, const CatalogueInput& from, const uint32_t* rows, size_t lead)
      : table(from.points, lead + route.received()), columns(table.columns_from(0)), input(from) {
    input.points = table.points();
    std::vector<const double*> sources = from.points.columns;
    const auto add = [&](const double*& column) {
      sources.push_back(column);
      columns.push_back(storage.emplace_back(input.points.count).data());
      column = columns.back();
    };
    if (input.weights != nullptr) add(input.weights);
    for (const double*& column : input.values) add(column);
    std::vector<double*> arrivals = columns;
    for (double*& column : arrivals) column += lead;
    route.send_columns(sources, rows, arrivals);
  }
};

// Offsets are measured from a group's first member, so every process's table starts with it. It stands there twice, so
// that even a process with no block of the group does not take it for a single point, which the passes skip.
constexpr size_t kLeadRows = 2;

// Runs a pass over one group, of which each process holds some blocks.
struct SharedPass {
  Communicator& world;

  template <class Order, class Pass>
  void operator()(cpu::SpatialBackend& /*backend*/, const Order& order, const Pass& pass) const {
    std::vector<typename Pass::Sum> blocks(divide_up(order.members - kLeadRows, kMembersPerBlock));
    parallel_for(world.context(), order.members - kLeadRows, kMembersPerBlock, [&](size_t begin, size_t end, int) {
      blocks[begin / kMembersPerBlock] = spatial::sum_block(pass, 0, kLeadRows + begin, kLeadRows + end);
    });
    typename Pass::Sum sum{};
    for (const auto& block : world.gather(blocks)) pass.merge(sum, block);
    pass.finish(sum, 0);
  }
};

void describe_large(Communicator& world, const CatalogueInput& input, Numbers group, int64_t number,
                    PendingRows& rows) {
  const auto own =
      cpu::indices_where(world.context(), input.points.count, [&](size_t row) { return group[row] == number; });
  const Starts starts = world.stack(own.size());
  require_sound(starts.back() > 0);
  // A block goes to the process of its first member, where nearly all of it is already.
  const Route route(world, own.size(), [&](size_t member) {
    return process_at(starts, (starts[world.process()] + member) / kMembersPerBlock * kMembersPerBlock);
  });
  MemberTable members(route, input, own.data(), kLeadRows);
  const bool is_home = process_at(starts, 0) == world.process();
  std::vector<double> first;
  for (size_t column = 0; is_home && column < members.columns.size(); ++column) {
    first.push_back(members.columns[column][kLeadRows]);
  }
  first = world.gather(first);
  for (size_t column = 0; column < first.size(); ++column) {
    std::fill_n(members.columns[column], kLeadRows, first[column]);
  }

  const std::vector<int32_t> ones(members.input.points.count, 1);
  members.input.group = ones.data();
  members.input.groups = 1;
  cpu::SpatialBackend backend(world.context());
  const Shapes shape =
      spatial::make_catalogue(backend, members.input, from_row(rows.columns, rows.heads.size()), SharedPass{world});
  if (!is_home) return;
  rows.heads.push_back({number, static_cast<int64_t>(starts.back()), static_cast<uint32_t>(world.process())});
  rows.shapes.insert(rows.shapes.end(), shape.begin(), shape.end());
}

// The groups after the first `large`, up to the last `plural`, of which this process gets `count`.
void describe_dealt(Communicator& world, const CatalogueInput& input, Numbers group, int64_t large, int64_t plural,
                    size_t count, PendingRows& rows) {
  const int64_t processes = world.size();
  const Route route(world, input.points.count, [&](size_t row) {
    return group[row] > large && group[row] <= plural ? (group[row] - large - 1) % processes : kNowhere;
  });
  MemberTable members(route, input, nullptr, 0);
  const auto own =
      route.send([&](size_t row) { return static_cast<int32_t>((group[row] - large - 1) / processes + 1); });
  world.count("points_held", static_cast<double>(own.size()));
  require_sound(count <= own.size());
  if (count == 0) return;
  members.input.group = own.data();
  members.input.groups = static_cast<uint32_t>(count);
  const size_t first = rows.heads.size();
  const Shapes shapes = api::catalogue(world.context(), members.input, from_row(rows.columns, first));
  require_sound(shapes.size() == count * spatial::triangle_size(input.points.axes()));
  rows.shapes.insert(rows.shapes.end(), shapes.begin(), shapes.end());

  for (size_t at = 0; at < count; ++at) {
    rows.heads.push_back(
        {large + 1 + world.process() + static_cast<int64_t>(at) * processes, rows.sizes[first + at], ~0U});
  }
  parallel_each(world.context(), own.size(), [&](size_t member) {
    atomic_lower(&rows.heads[first + own[member] - 1].process,
                 static_cast<uint32_t>(process_at(route.senders(), member)));
  });
}

// Sends the rows along the route, and writes those that arrive in the order of their groups.
Shapes deliver(Context& context, const Route& route, const PendingRows& rows, const CatalogueRows& result) {
  const auto heads = route.send([&](size_t row) { return rows.heads[row]; });
  HostArray<uint64_t> numbers(heads.size());
  HostArray<uint32_t> order(heads.size());
  std::iota(order.begin(), order.end(), 0);
  parallel_each(context, heads.size(), [&](size_t row) { numbers[row] = heads[row].group; });
  cpu::sort_pairs(context, numbers, order, result.group.is_wide() ? 53 : 31);
  parallel_each(context, heads.size(), [&](size_t row) {
    const PendingRows::Head head = heads[order[row]];
    result.group.set(row, head.group);
    result.size.set(row, head.size);
    result.columns.size[row] = static_cast<int32_t>(smaller<int64_t>(head.size, INT_MAX));
  });
  const auto move = [&](const double* from, double* to, size_t stride) {
    const auto arrived = route.send([&](size_t row) { return from[row * stride]; });
    parallel_each(context, arrived.size(), [&](size_t row) { to[row * stride] = arrived[order[row]]; });
  };
  const std::vector<double*> columns = listed(result.columns);
  for (size_t column = 0; column < columns.size(); ++column) move(rows.storage[column].data(), columns[column], 1);
  const size_t cells = spatial::triangle_size(static_cast<int>(result.columns.centre.size()));
  Shapes shapes(heads.size() * cells);
  for (size_t cell = 0; cell < cells; ++cell) move(rows.shapes.data() + cell, shapes.data() + cell, cells);
  return shapes;
}

// `singles` are rows of the input, which are in the order of their groups.
void describe_singles(Context& context, CatalogueInput input, Numbers group, const HostArray<uint32_t>& singles,
                      const CatalogueRows& result, size_t first) {
  if (singles.size() == 0) return;
  const HostArray<int32_t> own(input.points.count);
  parallel_each(context, own.size(), [&](size_t row) { own[row] = kMissingInteger; });
  parallel_each(context, singles.size(), [&](size_t at) {
    own[singles[at]] = static_cast<int32_t>(at + 1);
    result.group.set(first + at, group[singles[at]]);
    result.size.set(first + at, 1);
  });
  input.group = own.data();
  input.groups = static_cast<uint32_t>(singles.size());
  api::catalogue(context, input, from_row(result.columns, first));
}

// The highest number of any process's groups of more than `limit` points.
int64_t last_group_over(Communicator& world, size_t count, Numbers group, Numbers size, int64_t limit) {
  std::vector<int64_t> highest(world.context().threads);
  parallel_for(world.context(), count, size_t{1} << 18, [&](size_t begin, size_t end, int worker) {
    int64_t own = highest[worker];
    for (size_t row = begin; row < end; ++row) own = larger(own, group[row] * static_cast<int64_t>(size[row] > limit));
    highest[worker] = own;
  });
  return static_cast<int64_t>(world.highest(*std::max_element(highest.begin(), highest.end())));
}

}  // namespace

Shapes catalogue(Communicator& world, const CatalogueInput& input, Numbers group, Numbers size,
                 const std::function<CatalogueRows(size_t)>& allocate) {
  const size_t count = input.points.count;
  const int64_t processes = world.size();
  const auto total = static_cast<int64_t>(world.stack(count).back());
  const int64_t largest_dealt = larger<int64_t>(total / processes / 4, 2 * kMembersPerBlock);
  const int64_t large = last_group_over(world, count, group, size, largest_dealt);
  const int64_t plural = last_group_over(world, count, group, size, 1);
  require_sound(large <= total / largest_dealt && plural <= total / 2);

  const auto dealt = static_cast<size_t>((plural - large + processes - 1 - world.process()) / processes);
  PendingRows rows(input, large + dealt);
  for (int64_t number = 1; number <= large; ++number) describe_large(world, input, group, number, rows);
  describe_dealt(world, input, group, large, plural, dealt, rows);
  world.lap("search");

  const Route route(world, rows.heads.size(), [&](size_t row) { return rows.heads[row].process; });
  const auto singles = cpu::indices_where(world.context(), count, [&](size_t row) { return group[row] > plural; });
  const CatalogueRows result = allocate(route.received() + singles.size());
  Shapes shapes = deliver(world.context(), route, rows, result);
  describe_singles(world.context(), input, group, singles, result, route.received());
  world.lap("results");
  return shapes;
}

}  // namespace zf::mpi
