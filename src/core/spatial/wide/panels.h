// Sorts a set of points into panels around given hubs, and measures their leads. For a Backend as in engine_on.h.
#pragma once

#include "base/span.h"
#include "spatial/wide/districts.h"

namespace zf::spatial {

// A panel, and the run of panels that its points may be shuffled among.
struct PanelPlace {
  uint32_t hub;
  uint32_t first_member;  // Of the rows as they are sorted by hub.
  uint32_t size;
  uint32_t run_begin;
  uint32_t run_end;

  // Narrows the run to the part that holds `panel`, after so many halvings.
  ZF_HD void halve(uint32_t panel, int times) {
    for (; times > 0 && run_end - run_begin > 1; --times) {
      const uint32_t middle = (run_begin + run_end) / 2;
      (panel < middle ? run_end : run_begin) = middle;
    }
  }
};

struct PanelPlan {
  std::vector<PanelPlace> places;
  std::vector<uint32_t> first_panels;  // By hub, and then the number of panels. It has a meaning only if `least` is 1.
  int halvings = 0;                    // After so many, every run is one panel.
};

// `starts` is that of a Membership. Districts share a run until it has `least` points, which spares empty slots.
PanelPlan plan_panels(const std::vector<uint32_t>& starts, uint32_t least);

// For each run at one level, in its first panel's entry: the axis along which a sample of it is most spread out.
template <class Backend>
void find_widest_axes(Backend& backend, Screen screen, RowTable exact, Span<const PanelPlace> places,
                      const uint32_t* rows, int level, uint64_t* widest) {
  constexpr uint32_t kSample = 32;
  backend.for_each_task(places.size() * exact.axes, [=] ZF_LAMBDA(size_t at) {
    const auto panel = static_cast<uint32_t>(at / exact.axes);
    const auto axis = static_cast<uint32_t>(at % exact.axes);
    PanelPlace place = places[panel];
    place.halve(panel, level);
    if (panel != place.run_begin || place.run_end - panel < 2) return;
    const size_t members = size_t{place.run_end - panel - 1} * kPanelSize + places[place.run_end - 1].size;
    const uint32_t* own = rows + size_t{panel} * kPanelSize;
    float sum = 0;
    float squares = 0;
    for (uint32_t step = 0; step < kSample; ++step) {
      const double offset = exact.row(own[step * members / kSample])[axis] - exact.row(own[0])[axis];
      const float length = screen.scaled<Single>(offset);
      sum += length;
      squares += length * length;
    }
    const float spread = fabsf(squares - sum * sum / kSample);
    atomic_lower(widest + panel, uint64_t{~bit_cast<uint32_t>(spread)} << 32 | axis);
  });
}

// Sorts each run along its widest axis and halves it, again and again. Compact panels have greater leads.
template <class Backend>
void halve_runs(Backend& backend, Screen screen, RowTable exact, Span<const PanelPlace> places, int halvings,
                typename Backend::template Array<uint32_t>& row_array) {
  constexpr int kOffsetBits = 18;
  auto key_array = backend.template array<uint64_t>(row_array.size());
  for (int level = 0; level < halvings; ++level) {
    const uint32_t* rows = row_array.data();
    uint64_t* keys = key_array.data();
    const auto widest_array = backend.template filled<uint64_t>(places.size(), 0xFF);
    const uint64_t* widest = widest_array.data();
    find_widest_axes(backend, screen, exact, places, rows, level, widest_array.data());
    backend.for_each(row_array.size(), [=] ZF_LAMBDA(size_t slot) {
      const auto panel = static_cast<uint32_t>(slot / kPanelSize);
      PanelPlace place = places[panel];
      place.halve(panel, level);
      uint32_t order = ~0U;
      if (rows[slot] != kNoRow && place.run_end - place.run_begin > 1) {
        const auto axis = static_cast<uint32_t>(widest[place.run_begin]);
        const uint32_t first = rows[size_t{place.run_begin} * kPanelSize];
        order = ordered_word(screen.scaled<Single>(exact.row(rows[slot])[axis] - exact.row(first)[axis]));
      }
      keys[slot] = uint64_t{place.run_begin} << kOffsetBits | order >> (32 - kOffsetBits);
    });
    backend.sort_pairs(key_array, row_array, kOffsetBits + bit_width(places.size()));
  }
}

template <class Backend>
struct Panels {
  template <class T>
  using Array = typename Backend::template Array<T>;

  PanelSet view{};
  std::vector<uint32_t> first_panels;  // See PanelPlan.
  Array<double> coordinates;
  RoughTable<Backend> rough;
  Array<uint32_t> hubs;
  Array<float> lead_terms;
  Array<uint32_t> leads;

  size_t bytes() const {
    return coordinates.bytes() + rough.bytes() + hubs.bytes() + lead_terms.bytes() + leads.bytes();
  }
};

template <class Backend>
void measure_leads(Backend& backend, Screen screen, RoughPanels hubs, const PanelPlace* places,
                   Panels<Backend>& panels) {
  using Layout = typename Backend::PanelLayout;
  const RoughPanels rough = panels.rough.view;
  panels.hubs = backend.template array<uint32_t>(rough.count);
  panels.lead_terms = backend.template array<float>(rough.slots());
  panels.leads = backend.template filled<uint32_t>(hubs.slots() * rough.count, 0xFF);
  uint32_t* own_hubs = panels.hubs.data();
  float* terms = panels.lead_terms.data();
  backend.for_each_task(rough.slots(), [=] ZF_LAMBDA(size_t slot) {
    const uint32_t hub = places[slot / kPanelSize].hub;
    if (slot % kPanelSize == 0) own_hubs[slot / kPanelSize] = hub;
    float product = 0;
    for (int axis = 0; axis < rough.width; ++axis) {
      product += rough_value<Layout>(rough, slot, axis) * rough_value<Layout>(hubs, hub, axis);
    }
    const bool is_real = rough.rows[slot] != kNoRow;
    terms[slot] = is_real ? screen.lead_term(product, rough.norms[slot], hubs.norms[hub]) : float{kShutTerm};
  });
  RoughPanels leading = rough;
  leading.terms = terms;
  backend.find_shortfalls({hubs, leading, true, panels.leads.data()});
  panels.view = {panels.coordinates.data(), rough, own_hubs, terms, panels.leads.data()};
}

// Takes over the cloud's coordinates, which are scaled already. For `least`, see plan_panels().
template <class Backend>
Panels<Backend> make_panels(Backend& backend, Screen screen, Cloud<Backend> cloud, const RoughPanels& hubs,
                            uint32_t hub_count, uint32_t least) {
  const RowTable exact{cloud.coordinates.data(), cloud.count, cloud.frame.space.axes()};
  const Membership<Backend> members =
      sort_by_hub(backend, rough_table(backend, screen, exact).view, exact.count, hubs, hub_count);
  const PanelPlan plan = plan_panels(backend.to_host(members.starts.data(), hub_count + 1), least);
  const auto place_array = backend.to_array(plan.places);
  const Span<const PanelPlace> places(place_array.data(), plan.places.size());

  auto row_array = backend.template array<uint32_t>(places.size() * kPanelSize);
  uint32_t* rows = row_array.data();
  const uint32_t* sorted = members.rows.data();
  backend.for_each(row_array.size(), [=] ZF_LAMBDA(size_t slot) {
    const PanelPlace place = places[slot / kPanelSize];
    rows[slot] = slot % kPanelSize < place.size ? sorted[place.first_member + slot % kPanelSize] : uint32_t{kNoRow};
  });
  // With one hub there are no leads to gain.
  if (hub_count > 1) halve_runs(backend, screen, exact, places, plan.halvings, row_array);

  Panels<Backend> panels;
  panels.first_panels = plan.first_panels;
  panels.coordinates = std::move(cloud.coordinates);
  panels.rough = rough_table(backend, screen, exact, std::move(row_array));
  measure_leads(backend, screen, hubs, places.data(), panels);
  return panels;
}

}  // namespace zf::spatial
