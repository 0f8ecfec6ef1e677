// Places the hubs, and works out how their districts lie to each other. For a Backend as in engine_on.h.
#pragma once

#include "spatial/sorted.h"
#include "spatial/wide/rough_table.h"

namespace zf::spatial {

// Rows sorted by their nearest hub.
template <class Backend>
struct Membership {
  typename Backend::template Array<uint32_t> rows;
  typename Backend::template Array<uint32_t> starts;  // Of each hub's rows, and then their number.
};

template <class Backend>
Membership<Backend> sort_by_hub(Backend& backend, const RoughPanels& points, uint32_t count, const RoughPanels& hubs,
                                uint32_t hub_count) {
  const auto least_array = backend.template filled<uint32_t>(points.slots(), 0xFF);
  backend.find_shortfalls({points, hubs, false, least_array.data()});
  auto key_array = backend.template array<uint32_t>(count);
  const uint32_t* least = least_array.data();
  uint32_t* keys = key_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t row) { keys[row] = Shortfall::hub(least[row]); });
  Membership<Backend> members{rows_in_order(backend, count), backend.template array<uint32_t>(hub_count + 1)};
  backend.sort_pairs(key_array, members.rows, bit_width(hub_count - 1));
  find_key_starts(backend, key_array.data(), count, hub_count, members.starts.data());
  return members;
}

// A few rounds of k-means on a sample.
template <class Backend>
RoughTable<Backend> place_hubs(Backend& backend, Screen screen, RowTable points, uint32_t hub_count) {
  constexpr uint32_t kSampledPerHub = 24;
  constexpr int kRounds = 3;
  const auto hub_array = sampled_rows(backend, points, hub_count);
  double* places = hub_array.data();
  const RowTable hubs{places, hub_count, points.axes};
  const uint32_t sample_size = smaller(points.count, kSampledPerHub * hub_count);
  const auto sample_array = sampled_rows(backend, points, sample_size);
  const RowTable sample{sample_array.data(), sample_size, points.axes};
  const RoughTable<Backend> rough_sample = rough_table(backend, screen, sample);
  for (int round = 0; round < kRounds && hub_count > 1; ++round) {
    const Membership<Backend> members =
        sort_by_hub(backend, rough_sample.view, sample_size, rough_table(backend, screen, hubs).view, hub_count);
    const uint32_t* rows = members.rows.data();
    const uint32_t* starts = members.starts.data();
    backend.for_each_task(hub_array.size(), [=] ZF_LAMBDA(size_t at) {
      const uint32_t* own = starts + at / sample.axes;
      // A crowded hub is placed well enough by some of its points, and one thread adds them up.
      const uint32_t count = smaller(own[1] - own[0], 8 * kSampledPerHub);
      double sum = 0;
      for (uint32_t member = 0; member < count; ++member) sum += sample.row(rows[own[0] + member])[at % sample.axes];
      if (count > 0) places[at] = sum / count;
    });
  }
  return rough_table(backend, screen, hubs);
}

template <class Backend>
struct DistrictTables {
  template <class T>
  using Array = typename Backend::template Array<T>;

  Districts view{};
  Array<uint32_t> first_panels;
  Array<uint32_t> by_distance;
  Array<float> figures;

  size_t bytes() const { return first_panels.bytes() + by_distance.bytes() + figures.bytes(); }
};

template <class Backend>
DistrictTables<Backend> relate_districts(Backend& backend, Screen screen, RoughPanels hubs, PanelSet points,
                                         const std::vector<uint32_t>& first_panels) {
  using Layout = typename Backend::PanelLayout;
  const auto count = static_cast<uint32_t>(first_panels.size() - 1);
  const size_t pairs = size_t{count} * count;
  DistrictTables<Backend> tables{{},
                                 backend.to_array(first_panels),
                                 backend.template array<uint32_t>(pairs),
                                 backend.template array<float>(2 * pairs)};
  auto key_array = backend.template array<uint32_t>(pairs);
  uint32_t* keys = key_array.data();
  uint32_t* others = tables.by_distance.data();
  float* closeness = tables.figures.data();
  float* leads = closeness + pairs;
  const uint32_t* firsts = tables.first_panels.data();
  constexpr int kDistanceBits = 16;
  backend.for_each_task(pairs, [=] ZF_LAMBDA(size_t pair) {
    const auto own = static_cast<uint32_t>(pair / count);
    const auto other = static_cast<uint32_t>(pair % count);
    float square = 0;
    for (int axis = 0; axis < hubs.width; ++axis) {
      const float difference = rough_value<Layout>(hubs, own, axis) - rough_value<Layout>(hubs, other, axis);
      square += difference * difference;
    }
    closeness[pair] = screen.closeness(square);
    float lead = -kShutTerm;
    for (uint32_t panel = firsts[other]; panel < firsts[other + 1]; ++panel) {
      lead = smaller(lead, points.lead(panel, own));
    }
    leads[pair] = lead;
    others[pair] = other;
    keys[pair] = own << kDistanceBits | (own == other ? 0 : bit_cast<uint32_t>(square) >> (31 - kDistanceBits) | 1);
  });
  backend.sort_pairs(key_array, tables.by_distance, kDistanceBits + bit_width(count - 1));
  tables.view = {count, hubs, firsts, tables.by_distance.data(), closeness, leads};
  return tables;
}

}  // namespace zf::spatial
