#include "spatial/tree/planes.h"

#include <algorithm>
#include <numeric>

namespace zf::spatial {
namespace {

// Of the cuts around a plane's nodes, those that remain around the largest z-order cells of at most 32 nodes.
std::vector<uint32_t> z_order_parents(const std::vector<Cut>& cuts) {
  const auto last = static_cast<uint32_t>(cuts.size() - 1);
  // The cell that a cut divides reaches to the nearest shallower cut on each side.
  std::vector<uint32_t> nodes_in_cell(cuts.size(), last);
  std::vector<uint32_t> open = {0};
  for (uint32_t cut = 1; cut <= last; ++cut) {
    while (open.size() > 1 && (cut == last || cuts[cut].depth < cuts[open.back()].depth)) {
      nodes_in_cell[open.back()] = cut - open[open.size() - 2];
      open.pop_back();
    }
    open.push_back(cut);
  }
  std::vector<uint32_t> kept = {0};
  for (uint32_t cut = 1; cut <= last; ++cut) {
    if (nodes_in_cell[cut] > kMaxChildren || cut - kept.back() == kMaxChildren) kept.push_back(cut);
  }
  return kept;
}

// Nested clusters make z-order cells that join almost nothing. Filling parents greedily instead bounds the depth.
std::vector<uint32_t> fill_parents(const std::vector<uint32_t>& kept) {
  std::vector<uint32_t> filled = {0};
  for (size_t at = 1; at < kept.size(); ++at) {
    if (at + 1 == kept.size() || kept[at + 1] - filled.back() > kMaxChildren) filled.push_back(kept[at]);
  }
  return filled;
}

}  // namespace

Planes plan_planes(const std::vector<Cut>& cuts) {
  // From the cells up: each plane's cuts, and its nodes' first children within the plane below.
  std::vector<std::vector<Cut>> plane_cuts = {cuts};
  std::vector<std::vector<uint32_t>> first_children = {{0}};
  for (size_t cell = 1; cell < cuts.size(); ++cell) {
    const uint32_t leaves = divide_up(cuts[cell].position - cuts[cell - 1].position, kLeafSize);
    first_children[0].push_back(first_children[0].back() + leaves);
  }
  while (plane_cuts.back().size() - 1 > kMaxChildren) {
    std::vector<uint32_t> kept = z_order_parents(plane_cuts.back());
    if (kept.size() * 5 > plane_cuts.back().size()) kept = fill_parents(kept);
    std::vector<Cut> above(kept.size());
    std::transform(kept.begin(), kept.end(), above.begin(), [&](uint32_t cut) { return plane_cuts.back()[cut]; });
    plane_cuts.push_back(std::move(above));
    first_children.push_back(std::move(kept));
  }

  Planes planes{{}, {0}};
  for (size_t plane = plane_cuts.size(); plane-- > 0;) {
    const std::vector<Cut>& around = plane_cuts[plane];
    const auto below = static_cast<uint32_t>(planes.nodes.size() + around.size() - 1);
    for (size_t node = 0; node + 1 < around.size(); ++node) {
      planes.nodes.push_back(
          {around[node].position, around[node + 1].position, below + first_children[plane][node], 0});
    }
    planes.begin.push_back(below);
  }
  planes.begin.push_back(planes.begin.back() + first_children[0].back());
  planes.nodes.push_back({0, 0, planes.begin.back(), 0});
  return planes;
}

}  // namespace zf::spatial
