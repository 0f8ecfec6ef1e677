// Each process searches its share alone, which bounds how far each query's neighbours can be. A query that may reach
// another process's points is put to that process, which sends those of its k nearest that are within the bound. The
// query is then searched again among all that it has been offered. Merging the lists would not do, since two squares
// that differ can have the same reported distance.
#include "mpi/nearest.h"

#include <optional>

#include "api/points.h"
#include "api/searched_again.h"
#include "cpu/primitives.h"
#include "mpi/share.h"

namespace zf::mpi {
namespace {

using spatial::Points;

// k for each query, as the engine gives them. Those not found are R's NA.
struct Neighbours {
  HostArray<int32_t> to;
  HostArray<double> dist;
};

Neighbours search(Context& context, const spatial::Subjects& subjects, size_t k, double max_length) {
  const size_t queries = subjects.query_count();
  const size_t left_out = subjects.own_row() == spatial::OwnRow::kLeftOut && queries > 0 ? 1 : 0;
  const size_t ordinals = smaller(k, subjects.points.count - left_out);
  Neighbours found{HostArray<int32_t>(queries * ordinals), HostArray<double>(queries * ordinals)};
  if (queries * ordinals > 0) {
    api::find_nearest(context, subjects,
                      {static_cast<uint32_t>(ordinals), max_length, spatial::NeighbourLayout::kLong, found.to.data(),
                       found.dist.data()});
  }
  if (ordinals == k) return found;
  Neighbours padded{HostArray<int32_t>(queries * k), HostArray<double>(queries * k)};
  parallel_each(context, queries * k, [&](size_t cell) {
    const size_t from = cell / k * ordinals + cell % k;
    padded.to[cell] = cell % k < ordinals ? found.to[from] : kMissingInteger;
    padded.dist[cell] = cell % k < ordinals ? found.dist[from] : bit_cast<double>(kMissingRealBits);
  });
  return padded;
}

// Points from this process and others, in the order of their rows.
struct Candidates {
  PointTable table;
  HostArray<uint64_t> rows;
};

// Number holds a row of any process.
template <class Number>
class Search {
 public:
  Search(Communicator& world, const OwnPoints& input, const Share& points, const Share& queries,
         const NearestRequest& request)
      : world_(world), points_(points), queries_(queries), request_(request), k_(request.k), kept_(points.points()) {
    const Points* others = &points != &queries ? &queries.points() : nullptr;
    own_ = search(world.context(), {tree_, others, request.self}, k_, request.max_length);
    row_of_ = points.route().send([rows = input.rows, before = input.offsets[world.process()]](size_t point) {
      return static_cast<Number>(before + (rows != nullptr ? rows[point] : point + 1));
    });
    rows_ = HostArray<Number>(own_.to.size());
    parallel_each(world.context(), rows_.size(),
                  [&](size_t cell) { rows_[cell] = own_.to[cell] > 0 ? row_of_[own_.to[cell] - 1] : 0; });
  }

  // In rounds, so that no process gets many more queries at once than it has of its own.
  void cross_borders(const TopTree& top) {
    const Crossings crossings = top.crossings(queries_.points(), [&](size_t query) { return bound_of(query); });
    const auto route_for = [&](size_t round, size_t rounds) {
      return Route(world_, crossings.points.size(), [&](size_t at) {
        return crossings.points[at] % rounds == round ? crossings.processes[at] : kNowhere;
      });
    };
    const size_t at_once = larger<size_t>(world_.stack(queries_.points().count).back() / world_.size() / 2, 1024);
    const size_t rounds = divide_up(world_.highest(route_for(0, 1).received()), at_once);
    for (size_t round = 0; round < rounds; ++round) {
      std::vector<uint8_t> is_asked(queries_.points().count);
      for (const uint32_t query : crossings.points) is_asked[query] = query % rounds == round;
      const auto asked = cpu::flagged_indices(world_.context(), is_asked.data(), is_asked.size());
      search_again(asked, fetch(offers(route_for(round, rounds), crossings, asked)));
    }
  }

  void deliver() {
    own_.to = {};
    send_home(std::move(rows_), [to = request_.to](size_t cell, Number row) { to.set(cell, row); });
    send_home(std::move(own_.dist), [into = request_.dist](size_t cell, double dist) { into[cell] = dist; });
  }

 private:
  double bound_of(size_t query) const {
    const size_t last = (query + 1) * k_ - 1;
    return own_.to[last] > 0 ? own_.dist[last] : request_.max_length;
  }

  // The points of this process that each process needs for the queries on the route, and that it needs for `asked`.
  Crossings offers(const Route& route, const Crossings& crossings, const HostArray<uint32_t>& asked) {
    const PointTable guests(tree_, route.received());
    route.send_columns(queries_.points().columns, crossings.points.data(), guests.columns_from(0));
    const auto bounds = route.send([&](size_t at) { return bound_of(crossings.points[at]); });
    const Neighbours found = search(world_.context(), {tree_, &guests.points(), false}, k_, request_.max_length);

    Crossings offered;
    std::vector<Destination> last_offered_to(tree_.count, kNowhere);
    const auto offer = [&](int32_t to, Destination process) {
      if (to <= 0 || std::exchange(last_offered_to[to - 1], process) == process) return;
      offered.points.push_back(to - 1);
      offered.processes.push_back(process);
    };
    for (size_t guest = 0; guest < route.received(); ++guest) {
      const int process = process_at(route.senders(), guest);
      for (size_t cell = guest * k_; cell < (guest + 1) * k_ && found.dist[cell] <= bounds[guest]; ++cell) {
        offer(found.to[cell], process);
      }
    }
    world_.count("points_crossed", static_cast<double>(route.sent() + offered.points.size()));
    for (const size_t query : asked) {
      for (const int32_t to : own_.to.span().slice(query * k_, k_)) offer(to, world_.process());
    }
    return offered;
  }

  Candidates fetch(const Crossings& offered) {
    const Route route(world_, offered.points.size(), [&](size_t at) { return offered.processes[at]; });
    const PointTable arrived(tree_, route.received());
    route.send_columns(tree_.columns, offered.points.data(), arrived.columns_from(0));
    auto rows = route.send([&](size_t at) { return static_cast<uint64_t>(row_of_[offered.points[at]]); });
    HostArray<uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    cpu::sort_pairs(world_.context(), rows, order, 8 * sizeof(Number));
    return {PointTable(world_.context(), arrived.points(), order.span()), std::move(rows)};
  }

  // A point may find itself among the candidates, and is passed over there.
  void search_again(const HostArray<uint32_t>& asked, const Candidates& candidates) {
    const PointTable table(world_.context(), queries_.points(), asked.span());
    const bool among_points = &points_ == &queries_;
    const size_t ordinals = among_points ? k_ + 1 : k_;
    const Neighbours found =
        search(world_.context(), {candidates.table.points(), &table.points(), false}, ordinals, request_.max_length);
    parallel_each(world_.context(), asked.size(), [&](size_t at) {
      const int64_t own_row = among_points ? row_of_[asked[at]] : -1;
      const size_t first = asked[at] * k_;
      for (size_t cell = first + (request_.self ? 1 : 0), from = at * ordinals; cell < first + k_; ++from) {
        const auto row = static_cast<Number>(found.to[from] > 0 ? candidates.rows[found.to[from] - 1] : 0);
        if (row == own_row) continue;
        rows_[cell] = row;
        own_.dist[cell++] = found.dist[from];
      }
    });
  }

  template <class T, class Write>
  void send_home(HostArray<T> values, Write write) const {
    const Route& route = queries_.route();
    const size_t query_stride = request_.wide ? 1 : k_;
    const size_t ordinal_stride = request_.wide ? route.sent() : 1;
    route.backward(values.data(), k_, [=, k = k_](size_t query, const T* own) {
      for (size_t ordinal = 0; ordinal < k; ++ordinal)
        write(query * query_stride + ordinal * ordinal_stride, own[ordinal]);
    });
  }

  Communicator& world_;
  const Share& points_;
  const Share& queries_;
  const NearestRequest& request_;
  size_t k_;
  api::SearchedAgain kept_;
  const Points& tree_ = kept_.points();
  Neighbours own_;            // `to` stays as this process alone found it.
  HostArray<Number> row_of_;  // Each point's, among the rows of all processes, from 1.
  HostArray<Number> rows_;    // Of the neighbours, or 0.
};

template <class Number>
void search_shares(Communicator& world, const TopTree& top, const OwnPoints& input, const Share& points,
                   const Share& queries, const NearestRequest& request) {
  Search<Number> search(world, input, points, queries, request);
  world.keep_device();
  world.lap("search");
  search.cross_borders(top);
  world.lap("border");
  search.deliver();
  world.lap("results");
}

}  // namespace

void nearest(Communicator& world, const OwnPoints& input, const OwnPoints* queries, const NearestRequest& request) {
  TopTree top(world, input.points);
  const Share points(world, top, input.points);
  std::optional<Share> others;
  if (queries != nullptr) others.emplace(world, top, queries->points);
  top.exchange_boxes(points.points());
  world.lap("sort");
  const auto run = request.to.is_wide() ? search_shares<int64_t> : search_shares<int32_t>;
  run(world, top, input, points, others ? *others : points, request);
}

}  // namespace zf::mpi
