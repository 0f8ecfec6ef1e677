// The CPU's vector kernels for the screen. They round as they like, within what spatial/wide/screen.h allows.
#pragma once

#include <array>

#include "spatial/wide/atlas.h"

namespace zf::cpu {

// One bit for each slot of a panel.
using SlotMask = std::array<uint32_t, spatial::kPanelSize / 32>;

// One panel of rough points, axis by axis.
struct RoughPanel {
  const float* values;
  const float* terms;
  int width;
  uint32_t size;  // Slots from here on may be passed over.

  RoughPanel(const spatial::RoughPanels& panels, uint32_t panel);

  // Copies a slot's rough point.
  void read(uint32_t slot, float* point) const {
    for (int axis = 0; axis < width; ++axis) point[axis] = values[axis * spatial::kPanelSize + slot];
  }
};

// So many rough points are scored against a panel at once, which fills the registers.
constexpr uint32_t kBandSize = 6;

struct Band {
  const float* points[kBandSize];
  float terms[kBandSize];
};

struct ProductKernels {
  // For each point of the band, the slots with which it has a positive score.
  void (*screen)(const Band& band, const RoughPanel& panel, SlotMask* passed);
  // For each point of the band, its least Shortfall::marked(), where the panel's first slot is `first_column`.
  void (*least_shortfalls)(const Band& band, const RoughPanel& panel, uint32_t first_column, float* least);
  // Minus the score of one point with each slot.
  void (*shortfalls)(const float* point, float term, const RoughPanel& panel, float* found);
  // The slots for which Approach::gap() is within their reach, if each had its own lead.
  SlotMask (*within_reach)(const float* own_leads, float other_lead, float closeness, const float* reaches);
  // The slots whose label is neither `own` nor kNoRow.
  SlotMask (*unlike)(const uint32_t* labels, uint32_t own);
};

const ProductKernels& product_kernels();

}  // namespace zf::cpu
