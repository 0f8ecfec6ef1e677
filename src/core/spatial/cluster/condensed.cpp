#include "spatial/cluster/condensed.h"

#include "spatial/cluster/ranking.h"
#include "spatial/queries/integer_sum.h"
#include "spatial/tree/tree.h"

namespace zf::spatial {
namespace {

// Stabilities that are equal but for rounding count as equal, so that on a lattice the parent wins as it should.
constexpr double kTieFactor = 1 + 0x1p-40;

WideNumber stability_of(const Cluster& cluster) {
  if (cluster.bottom == 0) return {};
  const double mass =
      static_cast<double>(cluster.coarse_mass) * 0x1p-31 + static_cast<double>(cluster.fine_mass) * 0x1p-63;
  return WideNumber::of(mass) / WideNumber::of(cluster.bottom);
}

// Flags the clusters that are groups unless one above them is flagged too.
std::vector<uint8_t> find_candidates(const std::vector<Cluster>& clusters, ClusterSelection selection) {
  std::vector<uint8_t> is_candidate(clusters.size());
  std::vector<uint8_t> has_children(clusters.size());
  std::vector<IntegerSum> best_below(clusters.size());
  for (size_t at = 0; at < clusters.size(); ++at) {
    const Cluster& cluster = clusters[at];
    if (cluster.parent == kNoNode) {
      is_candidate[at] = 0;
      continue;
    }
    const WideNumber own = stability_of(cluster);
    const WideNumber below = has_children[at] != 0 ? best_below[at].value() : WideNumber{};
    const bool wins =
        has_children[at] == 0 || (!selection.takes_leaves && !below.exceeds(own * WideNumber::of(kTieFactor)));
    best_below[cluster.parent].add(wins ? own : below);
    has_children[cluster.parent] = 1;
    if (wins) is_candidate[at] = 1;
    if (is_candidate[at] != 0 && cluster.top <= selection.min_length) is_candidate[cluster.parent] = 1;
  }
  return is_candidate;
}

}  // namespace

bool CondensedTree::is_selected(size_t cluster) const {
  return verdicts[cluster].group != kMissingInteger && verdicts[clusters[cluster].parent].group == kMissingInteger;
}

double CondensedTree::stability(size_t cluster) const { return stability_of(clusters[cluster]).narrow(); }

void lift_bottoms(std::vector<Cluster>& clusters) {
  std::vector<double> least(clusters.size(), kInfinity);
  for (size_t at = 0; at < clusters.size(); ++at) {
    least[at] = smaller(least[at], clusters[at].least_positive);
    if (const uint32_t parent = clusters[at].parent; parent != kNoNode)
      least[parent] = smaller(least[parent], least[at]);
  }
  for (size_t at = clusters.size(); at-- > 0;) {
    if (clusters[at].parent != kNoNode) least[at] = least[clusters[at].parent];
    if (clusters[at].bottom == 0 && least[at] < kInfinity) clusters[at].bottom = least[at] / 2;
  }
}

CondensedTree select_clusters(std::vector<Cluster> clusters, ClusterSelection selection) {
  std::vector<Verdict> verdicts(clusters.size(), {kMissingInteger, kMissingInteger, 0, 0, kInfinity});
  for (size_t at = 0; at < clusters.size(); ++at) {
    const Cluster& cluster = clusters[at];
    verdicts[at].own_bottom = cluster.bottom;
    verdicts[at].lowest_bottom = smaller(verdicts[at].lowest_bottom, cluster.bottom);
    if (cluster.parent == kNoNode) continue;
    verdicts[cluster.parent].lowest_bottom =
        smaller(verdicts[cluster.parent].lowest_bottom, verdicts[at].lowest_bottom);
    clusters[cluster.parent].first_row = smaller(clusters[cluster.parent].first_row, cluster.first_row);
  }

  // From the roots down. For now a verdict's group is a place in `groups`.
  const std::vector<uint8_t> is_candidate = find_candidates(clusters, selection);
  std::vector<GroupTotal> groups;
  for (size_t at = clusters.size(); at-- > 0;) {
    const Cluster& cluster = clusters[at];
    if (cluster.parent == kNoNode) continue;
    if (verdicts[cluster.parent].group != kMissingInteger) {
      verdicts[at].group = verdicts[cluster.parent].group;
      verdicts[at].group_bottom = verdicts[cluster.parent].group_bottom;
    } else if (is_candidate[at] != 0) {
      verdicts[at].group = static_cast<int32_t>(groups.size());
      verdicts[at].group_bottom = cluster.bottom;
      groups.push_back({cluster.size, cluster.first_row});
    }
  }
  const std::vector<int32_t> numbers = rank_groups(groups);
  for (Verdict& verdict : verdicts) {
    if (verdict.group == kMissingInteger) continue;
    verdict.size = static_cast<int32_t>(groups[verdict.group].size);
    verdict.group = numbers[verdict.group];
  }
  return {std::move(clusters), std::move(verdicts)};
}

}  // namespace zf::spatial
