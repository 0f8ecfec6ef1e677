// The index of points that have too many axes for the plane tree.
//
// A few hundred hubs are spread over the points by k-means. The points nearest to a hub are its district, which is cut
// at medians into panels of 128. A search takes one panel of queries, visits the districts nearest first, skips what
// lies out of reach, and puts the other panels through the screen. No result depends on the shape of any of this.
//
// What lies out of reach is told by leads. For two hubs a and c, the lead (|z - c|^2 - |z - a|^2) / 2 grows with z at
// the rate |a - c|. So if all of one panel leads from a over c by some amount, and all of another from c over a, they
// are at least the sum of the two over |a - c| apart. That holds for any hubs, and however the axes are turned.
#pragma once

#include "spatial/space/metric.h"
#include "spatial/tree/tree.h"
#include "spatial/wide/screen.h"

namespace zf::spatial {

constexpr uint32_t kPanelSize = 128;
constexpr uint32_t kMaxHubs = 1024;
constexpr float kOutOfReach = std::numeric_limits<float>::infinity();

// Rough points. A slot is a place in a panel, counted over all panels; a panel's empty slots come last.
struct RoughPanels {
  uint32_t count;
  int width;       // The axes, with the zeros that the backend pads them with.
  void* values;    // Laid out as the backend's PanelLayout says.
  float* norms;    // By slot, as are the others: the squared length.
  float* terms;    // Screen::point_term(), or kShutTerm.
  uint32_t* rows;  // Or kNoRow.

  ZF_HD size_t slots() const { return size_t{count} * kPanelSize; }
};

// As ordered_bits() and its inverse, for floats.
ZF_HD uint32_t ordered_word(float value) {
  const auto bits = bit_cast<uint32_t>(value);
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}
ZF_HD float from_ordered_word(uint32_t word) { return bit_cast<float>(word >> 31 != 0 ? word ^ 1U << 31 : ~word); }

// Minus a score, whose lowest bits hold the number of a hub, so that the least of them names the nearest hub. It is
// stored as its ordered_word().
struct Shortfall {
  static constexpr uint32_t kHubBits = kMaxHubs - 1;

  ZF_HD static float marked(float score, uint32_t column) {
    return bit_cast<float>((bit_cast<uint32_t>(-score) & ~kHubBits) | (column & kHubBits));
  }
  ZF_HD static uint32_t hub(uint32_t stored) { return bit_cast<uint32_t>(from_ordered_word(stored)) & kHubBits; }
  // No more than the value before it was marked.
  ZF_HD static float lower_bound(uint32_t stored) {
    const float value = from_ordered_word(stored);
    return value - fabsf(value) * 0x1p-12F - 0x1p-100F;
  }
};

// Finds the nearest hubs, and the leads. It lowers least[left slot][right panel] to the least Shortfall of that slot
// with that panel's slots. Without `by_panel`, all the right panels share one entry.
struct ShortfallSearch {
  RoughPanels left;
  RoughPanels right;
  bool by_panel;
  uint32_t* least;

  ZF_HD uint32_t* entry(size_t slot, uint32_t panel) const {
    return least + (by_panel ? slot * right.count + panel : slot);
  }
};

// The points, or the queries, of a search.
struct PanelSet {
  const double* coordinates;  // Exact, by row and then axis.
  RoughPanels rough;
  const uint32_t* hubs;     // By panel: its own hub.
  const float* lead_terms;  // By slot: Screen::lead_term().
  const uint32_t* leads;    // By hub and then panel: the least lead of the panel's points, as a Shortfall.

  ZF_HD float lead(uint32_t panel, uint32_t over) const {
    return Shortfall::lower_bound(leads[size_t{over} * rough.count + panel]);
  }
};

// Each table is by one hub and then another.
struct Districts {
  uint32_t count;
  RoughPanels hubs;
  const uint32_t* first_panels;  // And the number of panels at the end.
  const uint32_t* by_distance;   // All hubs, from the first one itself to the farthest.
  const float* closeness;        // Screen::closeness().
  const float* leads;            // The least lead of the second one's district over the first.
};

struct AtlasView {
  Metric metric;  // Its axes are even in number.
  Screen screen;
  PanelSet points;
  Districts districts;
  const uint32_t* copies;        // By row: so many earlier rows, at least, are the same point.
  const uint32_t* least_copies;  // By panel.
};

// A district, as a panel of queries sees it.
struct Approach {
  uint32_t hub;
  uint32_t first_panel;
  uint32_t panels;
  float own_lead;
  float closeness;
  float other_lead;

  // No query is nearer than this, in the screen's units, to a panel of the district that has this lead.
  ZF_HD float gap(float lead) const { return larger((own_lead + lead) * closeness, 0.0F); }
  ZF_HD float gap() const { return panels == 0 ? kOutOfReach : gap(other_lead); }
};

// Some panels of queries, and which of the points they are to meet.
struct Screening {
  AtlasView atlas;
  PanelSet queries;
  uint32_t first_panel;
  uint32_t end_panel;
  bool meets_once = false;     // The points are their own queries, and each meets only the slots after its own.
  uint32_t most_copies = ~0U;  // A point with more copies before it can never be the answer.

  ZF_HD const double* point(uint32_t row) const { return atlas.points.coordinates + size_t{row} * atlas.metric.axes; }
  ZF_HD const double* query(uint32_t row) const { return queries.coordinates + size_t{row} * atlas.metric.axes; }

  // The district that is the `turn`-th nearest to a panel of queries.
  ZF_HD Approach approach(uint32_t query_panel, uint32_t turn) const {
    const Districts& districts = atlas.districts;
    const size_t own = size_t{queries.hubs[query_panel]} * districts.count;
    const uint32_t hub = districts.by_distance[own + turn];
    const uint32_t first = districts.first_panels[hub];
    return {hub,
            first,
            districts.first_panels[hub + 1] - first,
            queries.lead(query_panel, hub),
            districts.closeness[own + hub],
            districts.leads[own + hub]};
  }

  // The panel to visit at some step through a district. Points that are their own queries start with themselves.
  ZF_HD static uint32_t panel_at(const Approach& district, uint32_t step, uint32_t query_panel) {
    const uint32_t start = query_panel - district.first_panel;
    const uint32_t place = step + (start < district.panels ? start : 0);
    return district.first_panel + (place < district.panels ? place : place - district.panels);
  }

  ZF_HD float lead_of(uint32_t panel, uint32_t query_panel) const {
    return atlas.points.lead(panel, queries.hubs[query_panel]);
  }
  ZF_HD bool skips_panel(uint32_t panel, uint32_t query_panel) const {
    return (meets_once && panel < query_panel) || atlas.least_copies[panel] > most_copies;
  }
  ZF_HD bool skips_slot(size_t slot, size_t query_slot) const { return meets_once && slot <= query_slot; }

  // An Errand's label of the point in a slot, or kNoRow if it is not wanted at all.
  template <class Errand>
  ZF_HD uint32_t label(const Errand& errand, uint32_t row) const {
    return row == kNoRow || (most_copies != ~0U && atlas.copies[row] > most_copies) ? kNoRow : errand.label(row);
  }
};

}  // namespace zf::spatial
