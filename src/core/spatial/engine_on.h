// The steps of each spatial function, written once. A Backend (cpu/spatial/backend.h, cuda/spatial/backend.cuh) gives
// them its arrays, loops and sorts, and its own schedule for each search in searches.h. An Index runs those searches
// on a job's points: TreeIndex in few axes, and AtlasIndex in many.
#pragma once

#include "base/context.h"
#include "spatial/cluster/core_distances.h"
#include "spatial/cluster/hdbscan.h"
#include "spatial/engine.h"
#include "spatial/queries/pair_lists.h"
#include "spatial/queries/pairs_on.h"
#include "spatial/queries/reduction_on.h"
#include "spatial/tree/index.h"
#include "spatial/wide/index.h"

namespace zf::spatial {

template <class Backend>
class EngineOn final : public Engine {
 public:
  explicit EngineOn(Context& context) : backend_(context) {}

  bool has_tree(CacheKey key, int device) const override {
    return is_cached<Tree<Backend>>(key, device) || is_cached<Atlas<Backend>>(key, device);
  }

  void keep_tree(const Points& points) override {
    with_index(points, nullptr, [](auto& /*index*/) {});
  }

  void nearest(const Subjects& subjects, const NearestRequest& request) override {
    const auto search = [&](auto& index) {
      const size_t queries = subjects.query_count();
      const uint32_t ordinals = request.written_ordinals();
      const auto to = backend_.output(request.to, request.to == nullptr ? 0 : queries * ordinals);
      const auto dist = backend_.output(request.dist, queries * ordinals);
      const bool wide = request.layout == NeighbourLayout::kWide;
      const bool in_place = wide && Backend::kWritesByOrdinal;
      index.nearest({request.k,
                     request.k - ordinals,
                     subjects.own_row(),
                     index.ruler().square_within(request.max_length),
                     {index.ruler(), to.data(), dist.data()},
                     in_place ? 1 : ordinals,
                     in_place ? queries : 1});
      index.release();
      if (const Points& points = subjects.points; points.rows != nullptr) {
        rename_rows(backend_, {points.rows, points.count}, to.data(), queries * ordinals);
      }
      if (wide) {
        backend_.deliver_by_ordinal(to, ordinals);
        backend_.deliver_by_ordinal(dist, ordinals);
      } else {
        backend_.deliver(to, dist);
      }
    };
    with_index(subjects.points, subjects.queries, search, prefers_brute_force(subjects, request.k));
  }

  void reduce(const Subjects& subjects, const Reduction& reduction) override {
    with_index(subjects.points, subjects.queries, [&](const auto& index) {
      if (reduction.k > 0) return reduce_nearest(backend_, index, subjects, reduction);
      reduce_within(backend_, index, subjects, reduction);
    });
  }

  void within(const Subjects& subjects, Radii radii, const PairListing& listing,
              const AllocatePairs& allocate) override {
    with_index(subjects.points, subjects.queries, [&](const auto& index) {
      const size_t queries = subjects.query_count();
      const auto limits = squares_within(backend_, index.ruler(), radii, queries);
      const OwnRow own_row = subjects.own_row();
      auto counts = backend_.template array<int32_t>(queries);
      index.fold(CountSearch{{{{}, counts.data()}}, limits.common, own_row == OwnRow::kLeftOut, {}, limits.each()});
      const auto starts = pair_starts(backend_, std::exchange(counts, {}).data(), queries);
      list_pairs(backend_, subjects, listing, starts.data(), allocate, [&](PairColumns all) {
        index.within(
            {own_row, limits.common, starts.data(), all.from, {index.ruler(), all.to, all.dist}, limits.each()},
            queries);
      });
    });
  }

  PairTotals count_pairs(const Subjects& subjects, const PairRequest& request) override {
    PairTotals totals;
    with_index(subjects.points, subjects.queries,
               [&](const auto& index) { totals = spatial::count_pairs(backend_, index, subjects, request); });
    return totals;
  }

  void friends(const Points& points, double length, uint32_t min_size, GroupColumns result) override {
    with_index(points, nullptr, [&](auto& index) {
      const auto group = backend_.output(result.group, points.count);
      const auto size = backend_.output(result.size, points.count);
      find_leads(backend_, index.link(index.ruler().square_within(length)).grouping(), group.data());
      number_groups(backend_, points.count, min_size, group.data(), size.data());
      index.release();
      backend_.deliver(group, size);
    });
  }

  void leaders(const Points& points, double length, uint32_t* first_rows, uint32_t* sizes) override {
    with_index(points, nullptr, [&](const auto& index) {
      const auto first = backend_.output(first_rows, points.count);
      const auto size = backend_.output(sizes, sizes == nullptr ? 0 : points.count);
      find_leaders(backend_, index.link(index.ruler().square_within(length)).grouping(), first.data(), size.data());
      backend_.deliver(first, size);
    });
  }

  void dbscan(const Points& points, double length, Crowd crowd, GroupColumns result, int32_t* core) override {
    with_index(points, nullptr, [&](const auto& index) {
      const double limit = index.ruler().square_within(length);
      const auto group = backend_.output(result.group, points.count);
      const auto size = backend_.output(result.size, points.count);
      const auto is_core = backend_.output(core, points.count);
      const Counting count{{}, is_core.data(), crowd.min_points};
      if (crowd.weights != nullptr) {
        index.fold(Fold<WeightedCount>{{count, backend_.input(crowd.weights, points.count).data()}, limit});
      } else {
        index.count_for_cores({{count}, limit});
      }
      index.dbscan(limit, crowd.min_points, group.data(), size.data(), is_core.data());
      backend_.deliver(group, size, is_core);
    });
  }

  void spanning_tree(const Points& points, Crowd crowd, const AllocatePairs& allocate) override {
    const Spanning<Backend> tree = span(points, crowd);
    const PairColumns result = allocate(tree.count);
    const auto from = backend_.output(result.from, tree.count);
    const auto to = backend_.output(result.to, tree.count);
    const auto dist = backend_.output(result.dist, tree.count);
    write_in_order(backend_, tree, from.data(), {tree.ruler, to.data(), dist.data()});
    backend_.deliver(from, to, dist);
  }

  CondensedTree hdbscan(const Points& points, const HdbscanRequest& request) override {
    return spatial::hdbscan(backend_, span(points, request.crowd), request);
  }

 private:
  // The spanning tree in the backend's memory. The index is gone by the time that it is returned.
  Spanning<Backend> span(const Points& points, Crowd crowd) {
    Spanning<Backend> tree;
    with_index(points, nullptr, [&](const auto& index) {
      tree.points = static_cast<uint32_t>(points.count);
      tree.ruler = index.ruler();
      if (tree.points == 0) return;
      if (crowd.min_points > 1) tree.cores = core_squares(backend_, index, tree.points, crowd);
      index.find_edges(tree);
    });
    return tree;
  }

  // Calls work(index) with the kind of Index that suits the points.
  template <class Work>
  void with_index(const Points& points, const Points* queries, Work work, bool by_brute_force = false) {
    if (points.axes() <= kMaxTreeAxes || by_brute_force) {
      TreeIndex<Backend> index(backend_, points, queries);
      work(index);
    } else {
      AtlasIndex<Backend> index(backend_, points, queries);
      work(index);
    }
  }

  // An atlas cannot screen the axes that wrap, gains little where much of all is wanted, and takes time to build.
  bool prefers_brute_force(const Subjects& subjects, uint32_t k) const {
    constexpr uint32_t kLongestHeap = 2048;
    const Points& points = subjects.points;
    if (points.space.wraps() || k > kLongestHeap || k > points.count / 8) return true;
    const bool is_built = is_cached<Atlas<Backend>>(points.key, backend_.device());
    return !Backend::repays_atlas(points, subjects.query_count(), is_built);
  }

  Backend backend_;
};

}  // namespace zf::spatial
