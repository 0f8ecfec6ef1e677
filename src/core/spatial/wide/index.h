// The Index for points of many axes, which it keeps in an atlas. Its members are those of TreeIndex, and
// spatial/tree/index.h says what they do.
#pragma once

#include "spatial/cluster/dbscan.h"
#include "spatial/cluster/spanning_tree.h"
#include "spatial/wide/build.h"
#include "spatial/wide/errands.h"

namespace zf::spatial {

template <class Backend>
class AtlasIndex {
 public:
  static constexpr bool kSievesPairs = false;

  AtlasIndex(Backend& backend, const Points& points, const Points* queries) : backend_(backend) {
    // Two axes are read at a time.
    const int axes = points.axes() + points.axes() % 2;
    Pending<Atlas<Backend>, Backend> pending(backend, points, axes);
    std::optional<Cloud<Backend>> asking;
    Extent extent = pending.extent();
    if (queries != nullptr) extent.add(asking.emplace(embed_points(backend, *queries, axes)).frame.whole_extent());
    const double scale = choose_scale(extent, points, queries);
    ruler_ = points.space.ruler(scale, points.in_squares);
    const size_t expected = queries != nullptr && points.key == 0 ? queries->count : points.count;
    atlas_ = pending.build(
        scale, [&](Cloud<Backend> cloud) { return build_atlas(backend, std::move(cloud), scale, expected); });
    const AtlasView& view = atlas_->view;
    if (asking) {
      scale_cloud(backend, *asking, scale);
      queries_ = make_panels(backend, view.screen, std::move(*asking), view.districts.hubs, view.districts.count,
                             kPanelSize * 3 / 4);
    }
    const PanelSet& set = asking ? queries_.view : view.points;
    whole_ = {view, set, 0, set.rough.count};
    count_ = static_cast<uint32_t>(points.count);
  }

  const Ruler& ruler() const { return ruler_; }
  static const uint32_t* point_rows() { return nullptr; }
  static const uint32_t* query_rows() { return nullptr; }

  void release() {
    atlas_ = nullptr;
    queries_ = {};
  }

  void nearest(const NearestSearch& search) const { nearest_in(whole_, {{}, search}); }

  void nearest_in_batches(size_t pairs, NearestSearch search, const SeeBatch& see) const {
    const size_t panels = smaller<size_t>(larger<size_t>(pairs / search.k / kPanelSize, 1), whole_.end_panel);
    const BatchLists<Backend> lists(backend_, panels * kPanelSize, search);
    for (Screening batch = whole_; batch.first_panel < whole_.end_panel; batch.first_panel = batch.end_panel) {
      batch.end_panel = static_cast<uint32_t>(smaller<size_t>(batch.first_panel + panels, whole_.end_panel));
      search.batch_begin = batch.first_panel * kPanelSize;
      search.batch_size = (batch.end_panel - batch.first_panel) * kPanelSize;
      nearest_in(batch, {{}, search});
      see(whole_.queries.rough.rows, search);
    }
  }

  template <class Reducer>
  void fold(const Fold<Reducer>& search) const {
    backend_.screen(whole_, FoldErrand<Reducer>{{}, search});
  }

  void within(const RadiusSearch& search, size_t queries) const {
    backend_.screen(whole_, RadiusErrand{{}, search});
    backend_.sort_lists(search, queries);
  }

  void count_pairs(const PairSearch& search) const {
    Screening screening = whole_;
    screening.meets_once = search.same_points;
    backend_.screen(screening, PairErrand{{}, search});
  }

  Roots<Backend> link(double limit) const {
    Roots<Backend> found{backend_.template array<uint32_t>(count_), nullptr};
    link_rows(limit, nullptr, found.roots.data());
    return found;
  }

  void count_for_cores(const CountSearch& search) const { fold(search); }

  void dbscan(double limit, uint32_t min_points, int32_t* group, int32_t* size, int32_t* core) const {
    mark_cores(backend_, count_, min_points, core);
    link_rows(limit, core, reinterpret_cast<uint32_t*>(group));
    nearest_in(whole_, {{}, nearest_core_search(limit, size), core});
    join_nearest_cores(backend_, count_, core, group, size);
  }

  void find_edges(Spanning<Backend>& spanning) const {
    Screening screening = whole_;
    // In the first round all copies of a point take the same target, or the first and second take each other.
    screening.most_copies = 1;
    spatial::find_edges(backend_, rows_in_order(backend_, count_).data(), spanning,
                        [&](const BridgeSearch& search) { backend_.screen(screening, BridgeErrand{{}, search}); });
  }

 private:
  void nearest_in(Screening screening, const NearestErrand& errand) const {
    // One of the copies may be the query itself.
    screening.most_copies = errand.search.k;
    backend_.screen(screening, errand);
  }

  void link_rows(double limit, const int32_t* cores, uint32_t* roots) const {
    const auto parents = rows_in_order(backend_, count_);
    Screening screening = whole_;
    screening.meets_once = true;
    backend_.screen(screening, LinkErrand{{}, limit, parents.data(), cores});
    write_roots(backend_, count_, parents.data(), roots);
  }

  Backend& backend_;
  std::shared_ptr<const Atlas<Backend>> atlas_;
  Panels<Backend> queries_;  // Unless the points are their own.
  Screening whole_{};
  Ruler ruler_{};
  uint32_t count_ = 0;
};

}  // namespace zf::spatial
