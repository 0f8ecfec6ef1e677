// HDBSCAN's condensed tree, and the choice of groups from it. It is small beside the points, so the host does that for
// both backends. ?zhdbscan has the definitions.
#pragma once

#include <vector>

#include "base/portable.h"

namespace zf::spatial {

// A cluster lives from the height `bottom` up to `top`, which are lengths, and grows from `bottom_size` to `size`
// meanwhile. A tree lists children before their parents.
struct Cluster {
  uint32_t parent;  // Or kNoNode.
  uint32_t first_row;
  uint32_t size;
  uint32_t bottom_size;
  double bottom;
  double top;
  double least_positive;  // Its bottom, or if that is 0 the next height at which it changes.
  // Its stability times its bottom, as whole numbers of 2^-31 and of 2^-63, so that the order of a sum cannot matter.
  uint64_t coarse_mass;
  uint64_t fine_mass;
};

// What a cluster's own points, those in none of its children, need for their results.
struct Verdict {
  int32_t group;  // R's NA for noise, and then so is the size.
  int32_t size;
  double group_bottom;
  double own_bottom;
  double lowest_bottom;  // Among the cluster and all below it.
};

struct ClusterSelection {
  bool takes_leaves;
  double min_length;
};

struct CondensedTree {
  std::vector<Cluster> clusters;
  std::vector<Verdict> verdicts;

  // Whether a cluster is a group itself, rather than noise or a part of one.
  bool is_selected(size_t cluster) const;
  double stability(size_t cluster) const;
};

// The density at `height` as a share of that at `bottom`, which is no higher.
ZF_HD double density_share(double bottom, double height) { return height <= bottom ? 1 : bottom / height; }

// Replaces each bottom of 0 by half the least positive height in its tree, which keeps the densities finite.
void lift_bottoms(std::vector<Cluster>& clusters);

// Each cluster's `first_row` is that of its own points, and becomes that of all under it.
CondensedTree select_clusters(std::vector<Cluster> clusters, ClusterSelection selection);

}  // namespace zf::spatial
