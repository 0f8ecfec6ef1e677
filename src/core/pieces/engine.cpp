#include "pieces/engine.h"

#include "cpu/spatial/backend.h"
#include "pieces/groups.h"
#include "pieces/searches.h"
#include "spatial/queries/pair_lists.h"
#include "spatial/queries/reduction_on.h"

namespace zf::pieces {

using spatial::GroupColumns;
using spatial::NeighbourLayout;
using spatial::Points;
using spatial::Subjects;

namespace {

class EngineInPieces final : public spatial::Engine {
 public:
  EngineInPieces(Context& context, spatial::Engine& engine, PieceLimits limits)
      : context_(context), host_(context), engine_(engine), searches_(context, engine, partition_), limits_(limits) {}

  bool has_tree(CacheKey /*key*/, int /*device*/) const override { return false; }

  // Cutting the points up checks them.
  void keep_tree(const Points& points) override { cut(points); }

  void nearest(const Subjects& subjects, const spatial::NearestRequest& request) override {
    cut(subjects.points, subjects.queries);
    const uint32_t ordinals = request.written_ordinals();
    const bool wide = request.layout == NeighbourLayout::kWide;
    searches_.nearest(partition_.points, partition_.asking(),
                      {request.k,
                       request.k - ordinals,
                       subjects.own_row(),
                       square_within(request.max_length),
                       {partition_.ruler, request.to, request.dist},
                       wide ? 1 : ordinals,
                       wide ? subjects.query_count() : 1});
  }

  void reduce(const Subjects& subjects, const spatial::Reduction& reduction) override {
    cut(subjects.points, subjects.queries);
    searches_.reduce(reduction, subjects.own_row());
    for (const spatial::AnyReducer& sequel : reduction.sequels) {
      searches_.reduce({{sequel}, {}, reduction.k}, subjects.own_row());
    }
  }

  void within(const Subjects& subjects, spatial::Radii radii, const spatial::PairListing& listing,
              const spatial::AllocatePairs& allocate) override {
    const size_t queries = subjects.query_count();
    const HostArray<int32_t> counts(queries);
    reduce(subjects, spatial::counting(radii, counts.data()));
    const auto starts = spatial::pair_starts(host_, counts.data(), queries);
    const auto limits = spatial::squares_within(host_, partition_.ruler, radii, queries);
    spatial::list_pairs(host_, subjects, listing, starts.data(), allocate, [&](spatial::PairColumns all) {
      searches_.within({subjects.own_row(),
                        limits.common,
                        starts.data(),
                        all.from,
                        {partition_.ruler, all.to, all.dist},
                        limits.each()},
                       limits_.pairs);
    });
  }

  spatial::PairTotals count_pairs(const Subjects& subjects, const spatial::PairRequest& request) override {
    cut(subjects.points, subjects.queries);
    return searches_.count_pairs(request);
  }

  void friends(const Points& points, double length, uint32_t min_size, GroupColumns result) override {
    cut(points);
    link(partition_.points, length).number(min_size, result);
  }

  void leaders(const Points& points, double length, uint32_t* first_rows, uint32_t* sizes) override {
    cut(points);
    link(partition_.points, length).write_leaders(first_rows, sizes);
  }

  void dbscan(const Points& points, double length, spatial::Crowd crowd, GroupColumns result, int32_t* core) override {
    const spatial::Counting count{{}, core, crowd.min_points};
    const spatial::WeightedCount weighted{count, crowd.weights};
    reduce({points, nullptr, true},
           {{crowd.weights != nullptr ? spatial::AnyReducer(weighted) : spatial::Count{count}}, {length}});
    spatial::mark_cores(host_, points.count, crowd.min_points, core);
    std::vector<Patch> cores;
    std::vector<Patch> others;
    for (Patch& patch : partition_.points) {
      for (const int32_t flag : {1, 0}) {
        const Selection alike =
            select(context_, patch, [&](size_t place, const double*) { return core[patch.rows[place]] == flag; });
        (flag == 1 ? cores : others).push_back(copy_selected(context_, alike));
      }
      patch = {};
    }
    auto* root_of_row = reinterpret_cast<uint32_t*>(result.group);
    link(cores, length).write_leaders(root_of_row, nullptr);
    // `size` is free until the groups are numbered.
    searches_.nearest(cores, others, spatial::nearest_core_search(square_within(length), result.size));
    spatial::join_nearest_cores(host_, points.count, core, result.group, result.size);
  }

  void spanning_tree(const Points& /*points*/, spatial::Crowd /*crowd*/,
                     const spatial::AllocatePairs& /*allocate*/) override {
    refuse_spanning_tree();
  }

  spatial::CondensedTree hdbscan(const Points& /*points*/, const spatial::HdbscanRequest& /*request*/) override {
    refuse_spanning_tree();
  }

 private:
  [[noreturn]] static void refuse_spanning_tree() {
    throw MemoryError("A spanning tree needs all its points on one device. Use device = \"cpu\".");
  }

  void cut(const Points& points, const Points* queries = nullptr) {
    partition_ = make_partition(context_, points, queries, limits_.points);
  }

  double square_within(double length) const { return partition_.ruler.square_within(length); }

  PieceGroups link(const std::vector<Patch>& points, double length) const {
    return {context_, engine_, partition_, points, square_within(length)};
  }

  Context& context_;
  cpu::SpatialBackend host_;
  spatial::Engine& engine_;
  Partition partition_;
  PieceSearches searches_;
  PieceLimits limits_;
};

}  // namespace

std::unique_ptr<spatial::Engine> engine_in_pieces(Context& context, spatial::Engine& engine, PieceLimits limits) {
  return std::make_unique<EngineInPieces>(context, engine, limits);
}

}  // namespace zf::pieces
