// The steps of each spatial function, written once. A Backend (cpu/spatial/backend.h, cuda/spatial/backend.cuh) gives
// them its arrays, loops and sorts, and its own schedule for each search in searches.h.
#pragma once

#include "base/context.h"
#include "spatial/cluster/dbscan.h"
#include "spatial/cluster/groups.h"
#include "spatial/cluster/spanning_tree.h"
#include "spatial/engine.h"
#include "spatial/queries/reduction_on.h"

namespace zf::spatial {

// Where each query's pairs start in the result, and their number at the end.
template <class Backend>
auto pair_starts(Backend& backend, const Trees<Backend>& trees, double limit, OwnRow own_row) ->
    typename Backend::template Array<uint64_t> {
  const size_t queries = trees.queries->view.count;
  const auto count_array = backend.template array<int32_t>(queries);
  auto start_array = backend.template array<uint64_t>(queries + 1);
  int32_t* counts = count_array.data();
  uint64_t* starts = start_array.data();
  backend.fold(trees.points->view, trees.queries->view, CountSearch{{{}, counts}, limit, own_row == OwnRow::kLeftOut});
  backend.for_each(queries + 1, [=] ZF_LAMBDA(size_t row) { starts[row] = row < queries ? counts[row] : 0; });
  backend.exclusive_sum(starts, queries + 1);
  return start_array;
}

template <class Backend>
void rename_rows(Backend& backend, const Points& points, int32_t* to, size_t count) {
  backend.wait();
  const auto row_array = backend.input(points.rows, points.count);
  const uint32_t* rows = row_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
    if (to[at] != kMissingInteger) to[at] = static_cast<int32_t>(rows[to[at] - 1] + 1);
  });
}

template <class Backend>
class EngineOn final : public Engine {
 public:
  explicit EngineOn(Context& context) : backend_(context) {}

  bool has_tree(CacheKey key, int device) const override { return is_cached<Tree<Backend>>(key, device); }

  void keep_tree(const Points& points) override { build_trees(backend_, points); }

  void nearest(const Subjects& subjects, const NearestRequest& request) override {
    Trees<Backend> trees = build_trees(backend_, subjects.points, subjects.queries);
    const size_t queries = subjects.query_count();
    const uint32_t ordinals = request.layout == NeighbourLayout::kLastOrdinal ? 1 : request.k;
    const auto to = backend_.output(request.to, request.to == nullptr ? 0 : queries * ordinals);
    const auto dist = backend_.output(request.dist, queries * ordinals);
    const bool wide = request.layout == NeighbourLayout::kWide;
    const bool in_place = wide && Backend::kWritesByOrdinal;
    backend_.nearest(trees.points->view, trees.queries->view,
                     {request.k,
                      request.k - ordinals,
                      subjects.own_row(),
                      trees.ruler.square_within(request.max_length),
                      {trees.ruler, to.data(), dist.data()},
                      in_place ? 1 : ordinals,
                      in_place ? queries : 1});
    trees = {};
    if (subjects.points.rows != nullptr) rename_rows(backend_, subjects.points, to.data(), queries * ordinals);
    if (wide) {
      backend_.deliver_by_ordinal(to, ordinals);
      backend_.deliver_by_ordinal(dist, ordinals);
    } else {
      backend_.deliver(to, dist);
    }
  }

  void reduce(const Subjects& subjects, const Reduction& reduction) override {
    const Trees<Backend> trees = build_trees(backend_, subjects.points, subjects.queries);
    if (reduction.k > 0) return reduce_nearest(backend_, trees, subjects.own_row(), reduction);
    reduce_within(backend_, trees, subjects.own_row(), reduction);
  }

  void within(const Subjects& subjects, double radius, const AllocatePairs& allocate) override {
    const Trees<Backend> trees = build_trees(backend_, subjects.points, subjects.queries);
    const double limit = trees.ruler.square_within(radius);
    const auto starts = pair_starts(backend_, trees, limit, subjects.own_row());
    const uint64_t pairs = backend_.to_host(starts.data() + subjects.query_count(), 1)[0];
    const PairColumns result = allocate(pairs);
    const auto from = backend_.output(result.from, pairs);
    const auto to = backend_.output(result.to, pairs);
    const auto dist = backend_.output(result.dist, pairs);
    backend_.within(trees.points->view, trees.queries->view,
                    {subjects.own_row(), limit, starts.data(), from.data(), {trees.ruler, to.data(), dist.data()}});
    backend_.deliver(from, to, dist);
  }

  std::vector<uint64_t> count_pairs(const Subjects& subjects, const std::vector<double>& breaks) override {
    const Trees<Backend> trees = build_trees(backend_, subjects.points, subjects.queries);
    std::vector<double> limits = breaks;
    for (double& limit : limits) limit = trees.ruler.square_within(limit);
    const auto bins = static_cast<uint32_t>(breaks.size() - 1);
    const auto limit_array = backend_.to_array(limits);
    const auto totals = backend_.template filled<uint64_t>(bins, 0);
    backend_.count_pairs(trees.points->view, trees.queries->view,
                         {limit_array.data(), bins, subjects.queries == nullptr, totals.data()});
    return backend_.to_host(totals.data(), bins);
  }

  void friends(const Points& points, double length, uint32_t min_size, GroupColumns result) override {
    Trees<Backend> trees = build_trees(backend_, points);
    const auto group = backend_.output(result.group, points.count);
    const auto size = backend_.output(result.size, points.count);
    friends_of_friends(backend_, trees.points->view, trees.ruler.square_within(length), min_size, group.data(),
                       size.data());
    trees = {};
    backend_.deliver(group, size);
  }

  void leaders(const Points& points, double length, uint32_t* first_rows, uint32_t* sizes) override {
    const Trees<Backend> trees = build_trees(backend_, points);
    const auto first = backend_.output(first_rows, points.count);
    const auto size = backend_.output(sizes, sizes == nullptr ? 0 : points.count);
    find_leaders(backend_, trees.points->view, trees.ruler.square_within(length), first.data(), size.data());
    backend_.deliver(first, size);
  }

  void dbscan(const Points& points, double length, uint32_t min_points, GroupColumns result, int32_t* core) override {
    const Trees<Backend> trees = build_trees(backend_, points);
    const auto group = backend_.output(result.group, points.count);
    const auto size = backend_.output(result.size, points.count);
    const auto is_core = backend_.output(core, points.count);
    spatial::dbscan(backend_, *trees.points, trees.ruler.square_within(length), min_points, group.data(), size.data(),
                    is_core.data());
    backend_.deliver(group, size, is_core);
  }

  void spanning_tree(const Points& points, PairColumns result) override {
    const Trees<Backend> trees = build_trees(backend_, points);
    if (points.count < 2) return;
    const auto from = backend_.output(result.from, points.count - 1);
    const auto to = backend_.output(result.to, points.count - 1);
    const auto dist = backend_.output(result.dist, points.count - 1);
    spatial::spanning_tree(backend_, *trees.points, from.data(), {trees.ruler, to.data(), dist.data()});
    backend_.deliver(from, to, dist);
  }

 private:
  Backend backend_;
};

}  // namespace zf::spatial
