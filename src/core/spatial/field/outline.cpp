// Joins z-order cells into a binary tree, and chooses the tiers of its targets.
#include "spatial/field/tree.h"

namespace zf::field {
namespace {

using spatial::Cut;

// A target has up to so many times the points of one in the tier below.
constexpr uint64_t kTierRatio = 16;
// The halvings of a cell take 5 more levels.
constexpr int kMaxCellDepth = kMaxDepth - 5;

struct CellRange {
  uint32_t first;
  uint32_t end;
};

// The cut where these cells part highest in the z-order. Nested clusters would make the tree as deep as they are many,
// so each side gets no more cells than the `levels` that are left could halve down to one.
uint32_t highest_cut(const std::vector<Cut>& cuts, CellRange cells, int levels) {
  const auto most = static_cast<uint32_t>(smaller<uint64_t>(uint64_t{1} << levels, cells.end - cells.first - 1));
  uint32_t best = (cells.first + cells.end) / 2;
  for (uint32_t cut = cells.end - most; cut <= cells.first + most; ++cut) {
    if (cuts[cut].depth < cuts[best].depth) best = cut;
  }
  return best;
}

// Appends the largest nodes of at most `size` points under a node, or else its cells.
void add_targets(const Outline& outline, Target target, uint64_t size, std::vector<Target>& tier) {
  const UpperNode& node = outline.nodes[target.node];
  if (node.size <= size || node.first_child == 0) return tier.push_back(target);
  add_targets(outline, {node.first_child, target.parent}, size, tier);
  add_targets(outline, {node.first_child + 1, target.parent}, size, tier);
}

void add_tiers(Outline& outline) {
  // The top tier has enough targets to keep a device busy, and each of them walks from the root.
  uint64_t size = kCellSize;
  while (size * kTierRatio * 64 < outline.nodes[0].size) size *= kTierRatio;
  for (std::vector<Target> above = {{0, 0}}; size >= kCellSize; size /= kTierRatio) {
    std::vector<Target> tier;
    for (uint32_t parent = 0; parent < above.size(); ++parent)
      add_targets(outline, {above[parent].node, parent}, size > kCellSize ? size : 0, tier);
    above = outline.tiers.emplace_back(std::move(tier));
  }
}

}  // namespace

Outline outline_tree(const std::vector<Cut>& cuts) {
  Outline outline;
  std::vector<CellRange> ranges = {{0, static_cast<uint32_t>(cuts.size() - 1)}};
  for (int depth = 0; outline.nodes.size() < ranges.size(); ++depth) {
    outline.level_begin.push_back(static_cast<uint32_t>(outline.nodes.size()));
    for (const size_t level_end = ranges.size(); outline.nodes.size() < level_end;) {
      const CellRange cells = ranges[outline.nodes.size()];
      const uint32_t begin = cuts[cells.first].position;
      outline.nodes.push_back({begin, cuts[cells.end].position - begin, 0});
      if (cells.end - cells.first == 1) continue;
      const uint32_t middle = highest_cut(cuts, cells, kMaxCellDepth - depth - 1);
      outline.nodes.back().first_child = static_cast<uint32_t>(ranges.size());
      ranges.push_back({cells.first, middle});
      ranges.push_back({middle, cells.end});
    }
  }
  outline.level_begin.push_back(static_cast<uint32_t>(outline.nodes.size()));
  outline.first_leaf = {0};
  for (size_t cell = 1; cell < cuts.size(); ++cell)
    outline.first_leaf.push_back(outline.first_leaf.back() +
                                 divide_up(cuts[cell].position - cuts[cell - 1].position, kLeafSize));
  add_tiers(outline);
  return outline;
}

}  // namespace zf::field
