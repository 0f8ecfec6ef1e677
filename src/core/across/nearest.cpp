// Each rank searches its share alone, which bounds how far each query's neighbours can be. A query that may reach
// another rank's points is put to that rank, which sends those of its k nearest that are within the bound. The query is
// then searched again among all that it has been offered: merging by reported distance would not give the same order.
#include "across/nearest.h"

#include <optional>

#include "across/share.h"
#include "api/points.h"
#include "cpu/primitives.h"

namespace zf::across {
namespace {

using spatial::Points;

// k for each query, as the engine gives them. Those not found are R's NA.
struct Neighbours {
  HostArray<int32_t> to;
  HostArray<double> dist;
};

Neighbours search(Context& context, const spatial::Subjects& subjects, size_t k, double max_length) {
  const size_t queries = subjects.query_count();
  const size_t left_out = subjects.queries == nullptr && !subjects.self && queries > 0 ? 1 : 0;
  const size_t ranks = smaller(k, subjects.points.count - left_out);
  Neighbours found{HostArray<int32_t>(queries * ranks), HostArray<double>(queries * ranks)};
  if (queries * ranks > 0) {
    const spatial::NearestRequest request{static_cast<uint32_t>(ranks), max_length, spatial::NeighbourLayout::kLong,
                                          found.to.data(), found.dist.data()};
    api::run_spatial(context, {api::SpatialTask::kNearest, subjects.points, subjects.queries, request.k},
                     [&](spatial::Engine& engine) { engine.nearest(subjects, request); });
  }
  if (ranks == k) return found;
  Neighbours padded{HostArray<int32_t>(queries * k), HostArray<double>(queries * k)};
  parallel_each(context, queries * k, [&](size_t cell) {
    const size_t from = cell / k * ranks + cell % k;
    padded.to[cell] = cell % k < ranks ? found.to[from] : kMissingInteger;
    padded.dist[cell] = cell % k < ranks ? found.dist[from] : bit_cast<double>(kMissingRealBits);
  });
  return padded;
}

// Points whose tree stays built while this lives.
struct KeptPoints : Points {
  explicit KeptPoints(const Points& points) : Points(points) { key = new_cache_key(); }
  KeptPoints(const KeptPoints&) = delete;
  KeptPoints& operator=(const KeptPoints&) = delete;
  ~KeptPoints() { forget_cached(key); }
};

// Points from this rank and others, in the order of their rows.
struct Candidates {
  PointTable table;
  HostArray<uint64_t> rows;
};

// Number holds a row of any rank.
template <class Number>
class Search {
 public:
  Search(Team& team, const RankPoints& input, const Share& points, const Share& queries, const NearestRequest& request)
      : team_(team), points_(points), queries_(queries), request_(request), k_(request.k), tree_(points.points()) {
    const Points* others = &points != &queries ? &queries.points() : nullptr;
    own_ = search(team.context(), {tree_, others, request.self}, k_, request.max_length);
    row_of_ = points.route().send([rows = input.rows, before = input.offsets[team.rank()]](size_t point) {
      return static_cast<Number>(before + (rows != nullptr ? rows[point] : point + 1));
    });
    rows_ = HostArray<Number>(own_.to.size());
    parallel_each(team.context(), rows_.size(),
                  [&](size_t cell) { rows_[cell] = own_.to[cell] > 0 ? row_of_[own_.to[cell] - 1] : 0; });
  }

  // In rounds, so that no rank gets many more queries at once than it has of its own.
  void cross_borders(const TopTree& top) {
    const Crossings crossings = top.crossings(queries_.points(), [&](size_t query) { return bound_of(query); });
    const auto route_for = [&](size_t round, size_t rounds) {
      return Route(team_, crossings.points.size(),
                   [&](size_t at) { return crossings.points[at] % rounds == round ? crossings.ranks[at] : kNowhere; });
    };
    const size_t at_once = larger<size_t>(team_.stack(queries_.points().count).back() / team_.size() / 2, 1024);
    const size_t rounds = divide_up(team_.highest(route_for(0, 1).received()), at_once);
    for (size_t round = 0; round < rounds; ++round) {
      std::vector<uint8_t> is_asked(queries_.points().count);
      for (const uint32_t query : crossings.points) is_asked[query] = query % rounds == round;
      const auto asked = cpu::flagged_indices(team_.context(), is_asked.data(), is_asked.size());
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

  // The points of this rank that each rank needs for the queries on the route, this rank's own `asked` included.
  Crossings offers(const Route& route, const Crossings& crossings, const HostArray<uint32_t>& asked) {
    const PointTable guests(tree_, route.received());
    route.send_columns(queries_.points().columns, crossings.points.data(), guests.columns_from(0));
    const auto bounds = route.send([&](size_t at) { return bound_of(crossings.points[at]); });
    const Neighbours found = search(team_.context(), {tree_, &guests.points(), false}, k_, request_.max_length);

    Crossings offered;
    std::vector<Destination> last_offered_to(tree_.count, kNowhere);
    const auto offer = [&](int32_t to, Destination rank) {
      if (to <= 0 || std::exchange(last_offered_to[to - 1], rank) == rank) return;
      offered.points.push_back(to - 1);
      offered.ranks.push_back(rank);
    };
    for (size_t guest = 0; guest < route.received(); ++guest) {
      const int rank = rank_at(route.senders(), guest);
      for (size_t cell = guest * k_; cell < (guest + 1) * k_ && found.dist[cell] <= bounds[guest]; ++cell) {
        offer(found.to[cell], rank);
      }
    }
    team_.count("points_crossed", static_cast<double>(route.sent() + offered.points.size()));
    for (const size_t query : asked) {
      for (const int32_t to : own_.to.span().slice(query * k_, k_)) offer(to, team_.rank());
    }
    return offered;
  }

  Candidates fetch(const Crossings& offered) {
    const Route route(team_, offered.points.size(), [&](size_t at) { return offered.ranks[at]; });
    const PointTable arrived(tree_, route.received());
    route.send_columns(tree_.columns, offered.points.data(), arrived.columns_from(0));
    auto rows = route.send([&](size_t at) { return static_cast<uint64_t>(row_of_[offered.points[at]]); });
    HostArray<uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    cpu::sort_pairs(team_.context(), rows, order, 8 * sizeof(Number));
    return {PointTable(team_.context(), arrived.points(), order.span()), std::move(rows)};
  }

  // A point may find itself among the candidates, and is passed over there.
  void search_again(const HostArray<uint32_t>& asked, const Candidates& candidates) {
    const PointTable table(team_.context(), queries_.points(), asked.span());
    const bool among_points = &points_ == &queries_;
    const size_t ranks = among_points ? k_ + 1 : k_;
    const Neighbours found =
        search(team_.context(), {candidates.table.points(), &table.points(), false}, ranks, request_.max_length);
    parallel_each(team_.context(), asked.size(), [&](size_t at) {
      const int64_t own_row = among_points ? row_of_[asked[at]] : -1;
      const size_t first = asked[at] * k_;
      for (size_t cell = first + (request_.self ? 1 : 0), from = at * ranks; cell < first + k_; ++from) {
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
    const size_t rank_stride = request_.wide ? route.sent() : 1;
    route.backward(values.data(), k_, [=, k = k_](size_t query, const T* own) {
      for (size_t rank = 0; rank < k; ++rank) write(query * query_stride + rank * rank_stride, own[rank]);
    });
  }

  Team& team_;
  const Share& points_;
  const Share& queries_;
  const NearestRequest& request_;
  size_t k_;
  KeptPoints tree_;
  Neighbours own_;            // `to` stays as this rank alone found it.
  HostArray<Number> row_of_;  // Each point's, among the rows of all ranks, from 1.
  HostArray<Number> rows_;    // Of the neighbours, or 0.
};

template <class Number>
void search_shares(Team& team, const TopTree& top, const RankPoints& input, const Share& points, const Share& queries,
                   const NearestRequest& request) {
  Search<Number> search(team, input, points, queries, request);
  team.keep_device();
  team.lap("search");
  search.cross_borders(top);
  team.lap("border");
  search.deliver();
  team.lap("results");
}

}  // namespace

void nearest(Team& team, const RankPoints& input, const RankPoints* queries, const NearestRequest& request) {
  TopTree top(team, input.points);
  const Share points(team, top, input.points);
  std::optional<Share> others;
  if (queries != nullptr) others.emplace(team, top, queries->points);
  top.exchange_boxes(points.points());
  team.lap("sort");
  const auto run = request.to.is_wide() ? search_shares<int64_t> : search_shares<int32_t>;
  run(team, top, input, points, others ? *others : points, request);
}

}  // namespace zf::across
