#include "spatial/wide/panels.h"

namespace zf::spatial {

PanelPlan plan_panels(const std::vector<uint32_t>& starts, uint32_t least) {
  const auto hubs = static_cast<uint32_t>(starts.size() - 1);
  const auto size_of = [&](uint32_t hub) { return starts[hub + 1] - starts[hub]; };
  PanelPlan plan{{}, {0}};
  for (uint32_t hub = 0, first = 0, largest = 0; hub < hubs; ++hub) {
    if (hub == first || size_of(hub) > size_of(largest)) largest = hub;
    const uint32_t members = starts[hub + 1] - starts[first];
    if (members >= least || hub + 1 == hubs) {
      const auto begin = static_cast<uint32_t>(plan.places.size());
      const uint32_t panels = divide_up(members, kPanelSize);
      for (uint32_t done = 0; done < members; done += kPanelSize) {
        plan.places.push_back(
            {largest, starts[first] + done, smaller(members - done, kPanelSize), begin, begin + panels});
      }
      plan.halvings = larger(plan.halvings, bit_width(larger(panels, 1U) - 1));
      first = hub + 1;
    }
    plan.first_panels.push_back(static_cast<uint32_t>(plan.places.size()));
  }
  return plan;
}

}  // namespace zf::spatial
