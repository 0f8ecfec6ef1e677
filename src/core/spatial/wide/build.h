// Builds an atlas from embedded points, on either backend: it chooses the screen's origin and scale, places the hubs
// (districts.h), and sorts the points into panels (panels.h).
#pragma once

#include "spatial/wide/panels.h"

namespace zf::spatial {

// For each row, how many rows before it are the same point. Equal points tie with every query, so without this a pile
// of them would all be measured. Rows are compared only if their hashes sort side by side, so a count may fall short.
template <class Backend>
auto count_copies(Backend& backend, RowTable exact) -> typename Backend::template Array<uint32_t> {
  auto hash_array = backend.template array<uint32_t>(exact.count);
  uint32_t* hashes = hash_array.data();
  backend.for_each_task(exact.count, [=] ZF_LAMBDA(size_t row) {
    uint64_t hash = 0;
    for (int axis = 0; axis < exact.axes; ++axis) {
      hash = (hash ^ hash >> 29 ^ bit_cast<uint64_t>(exact.row(row)[axis])) * 0x9E3779B97F4A7C15ULL;
    }
    hashes[row] = static_cast<uint32_t>((hash ^ hash >> 32) * 0x9E3779B97F4A7C15ULL >> 32);
  });
  auto order_array = rows_in_order(backend, exact.count);
  backend.sort_pairs(hash_array, order_array, 32);

  const auto flag_array = backend.template array<uint8_t>(exact.count);
  const uint32_t* sorted = hash_array.data();
  const uint32_t* order = order_array.data();
  uint8_t* starts_pile = flag_array.data();
  backend.for_each_task(exact.count, [=] ZF_LAMBDA(size_t at) {
    bool same = at > 0 && sorted[at] == sorted[at - 1];
    for (int axis = 0; same && axis < exact.axes; ++axis) {
      same = exact.row(order[at])[axis] == exact.row(order[at - 1])[axis];
    }
    starts_pile[at] = same ? 0 : 1;
  });
  const auto piles = backend.select(starts_pile, exact.count);
  const uint32_t* pile_starts = piles.indices.data();
  const uint32_t* pile_count = piles.count();
  auto copy_array = backend.template array<uint32_t>(exact.count);
  uint32_t* copies = copy_array.data();
  backend.for_each(exact.count, [=] ZF_LAMBDA(size_t at) {
    const size_t pile = starts_pile[at] != 0 ? 0 : count_below(pile_starts, *pile_count, at) - 1;
    copies[order[at]] = starts_pile[at] != 0 ? 0 : static_cast<uint32_t>(at - pile_starts[pile]);
  });
  return copy_array;
}

template <class Backend>
auto least_by_panel(Backend& backend, RoughPanels panels, const uint32_t* by_row) ->
    typename Backend::template Array<uint32_t> {
  auto least_array = backend.template filled<uint32_t>(panels.count, 0xFF);
  uint32_t* least = least_array.data();
  backend.for_each(panels.slots(), [=] ZF_LAMBDA(size_t slot) {
    if (panels.rows[slot] != kNoRow) atomic_lower(least + slot / kPanelSize, by_row[panels.rows[slot]]);
  });
  return least_array;
}

template <class Backend>
struct Atlas {
  template <class T>
  using Array = typename Backend::template Array<T>;

  Frame frame;
  AtlasView view{};
  Array<Axis> along;
  Array<double> origin;
  RoughTable<Backend> hubs;
  Panels<Backend> points;
  DistrictTables<Backend> districts;
  Array<uint32_t> copies;
  Array<uint32_t> least_copies;

  size_t bytes() const { return hubs.bytes() + points.bytes() + districts.bytes() + copies.bytes(); }
};

// Each hub costs as much as two queries that nothing prunes, so a few queries get few.
inline uint32_t hubs_for(size_t points, size_t queries) {
  constexpr size_t kLeastDistrict = size_t{3} * kPanelSize;
  return static_cast<uint32_t>(std::clamp<size_t>(smaller(points / kLeastDistrict, queries / 8), 1, kMaxHubs));
}

// `queries` is how many the atlas is expected to answer.
template <class Backend>
Atlas<Backend> build_atlas(Backend& backend, Cloud<Backend> cloud, double scale, size_t queries) {
  using Layout = typename Backend::PanelLayout;
  constexpr size_t kFocusSample = 63;
  scale_cloud(backend, cloud, scale);
  Atlas<Backend> atlas;
  atlas.frame = cloud.frame;
  const int axes = cloud.frame.space.axes();
  const RowTable exact{cloud.coordinates.data(), cloud.count, axes};
  const Space space = cloud.frame.space.embedded(axes, scale);
  atlas.along = backend.to_array(space.along());

  const auto sample = sampled_rows(backend, exact, smaller<size_t>(exact.count, kFocusSample));
  const Extent extent = cloud.frame.whole_extent();
  const Focus focus =
      choose_focus(backend.to_host(sample.data(), sample.size()), space.along(), (extent.high - extent.low) * scale);
  atlas.origin = backend.to_array(focus.origin);
  const Screen screen =
      Screen::of<typename Layout::Rough>(atlas.origin.data(), atlas.along.data(), focus.scale, Layout::width(axes));

  const uint32_t hub_count = hubs_for(exact.count, queries);
  atlas.copies = count_copies(backend, exact);
  atlas.hubs = place_hubs(backend, screen, exact, hub_count);
  atlas.points = make_panels(backend, screen, std::move(cloud), atlas.hubs.view, hub_count, 1);
  atlas.districts = relate_districts(backend, screen, atlas.hubs.view, atlas.points.view, atlas.points.first_panels);
  atlas.least_copies = least_by_panel(backend, atlas.points.view.rough, atlas.copies.data());
  atlas.view = {space.metric(atlas.along.data()), screen, atlas.points.view, atlas.districts.view, atlas.copies.data(),
                atlas.least_copies.data()};
  return atlas;
}

}  // namespace zf::spatial
