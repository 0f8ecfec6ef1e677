// HDBSCAN from the dendrogram of mutual reachability, on either backend.
//
// A dendrogram joins two things at a time, and among edges of one height the order of the rows decides which. So only
// its levels count: the nodes of at least `min_size` that are lower than their parents. Each is a connected set at its
// height, whatever the order of the rows. A cluster is a run of levels, each of which is the only one under the next.
#pragma once

#include "spatial/cluster/condensed.h"
#include "spatial/cluster/dendrogram.h"
#include "spatial/cluster/spanning_tree.h"
#include "spatial/engine.h"

namespace zf::spatial {

// Everything is by node of the dendrogram.
struct Levels {
  const uint32_t* parents;
  const uint32_t* sizes;
  const double* heights;  // A point's is its core distance, or R's NA if it has none.
  uint32_t min_size;
  uint32_t* around;    // The lowest level that holds the node, or else its root.
  uint32_t* branches;  // Of a level: how many lie directly under it.
  uint32_t* heads;     // Of a level: the highest one of its cluster.
  uint32_t* numbers;   // Of such a head: its cluster's number.

  ZF_HD bool is_big(size_t node) const { return sizes[node] >= min_size && heights[node] >= 0; }
  ZF_HD bool is_level(size_t node) const { return around[node] == node && is_big(node); }
  ZF_HD uint32_t above(size_t level) const { return parents[level] == kNoNode ? kNoNode : around[parents[level]]; }
  ZF_HD double top(size_t level) const { return parents[level] == kNoNode ? kInfinity : heights[parents[level]]; }
  ZF_HD uint32_t cluster_of(size_t level) const { return numbers[heads[level]]; }
};

// Fills in all but the numbers, and returns the heads.
template <class Backend>
auto find_levels(Backend& backend, Levels levels, size_t nodes) -> typename Backend::template Array<uint32_t> {
  backend.for_each(nodes, [=] ZF_LAMBDA(size_t node) {
    const uint32_t parent = levels.parents[node];
    const bool stays = parent == kNoNode || (levels.is_big(node) && levels.heights[node] < levels.heights[parent]);
    levels.around[node] = stays ? static_cast<uint32_t>(node) : parent;
    levels.branches[node] = 0;
  });
  follow_to_ends(backend, levels.around, nodes);
  backend.for_each(nodes, [=] ZF_LAMBDA(size_t node) {
    if (levels.is_level(node) && levels.parents[node] != kNoNode) atomic_add(levels.branches + levels.above(node), 1U);
  });
  const auto flag_array = backend.template array<uint8_t>(nodes);
  uint8_t* is_head = flag_array.data();
  backend.for_each(nodes, [=] ZF_LAMBDA(size_t node) {
    const uint32_t above = levels.is_level(node) ? levels.above(node) : kNoNode;
    const bool goes_on = above != kNoNode && levels.branches[above] == 1;
    levels.heads[node] = goes_on ? above : static_cast<uint32_t>(node);
    is_head[node] = levels.is_level(node) && !goes_on;
  });
  follow_to_ends(backend, levels.heads, nodes);
  return backend.flagged_indices(is_head, nodes);
}

// The clusters without their masses and first rows.
template <class Backend>
std::vector<Cluster> outline_clusters(Backend& backend, Levels levels, size_t nodes) {
  const auto head_array = find_levels(backend, levels, nodes);
  const auto cluster_array = backend.template array<Cluster>(head_array.size());
  const uint32_t* heads = head_array.data();
  Cluster* clusters = cluster_array.data();
  backend.for_each(head_array.size(),
                   [=] ZF_LAMBDA(size_t number) { levels.numbers[heads[number]] = static_cast<uint32_t>(number); });
  backend.for_each(nodes, [=] ZF_LAMBDA(size_t node) {
    if (!levels.is_level(node) || levels.branches[node] == 1) return;
    const uint32_t head = levels.heads[node];
    const double bottom = levels.heights[node];
    clusters[levels.numbers[head]] = {levels.parents[head] == kNoNode ? kNoNode : levels.cluster_of(levels.above(head)),
                                      kNoRow,
                                      levels.sizes[head],
                                      levels.sizes[node],
                                      bottom,
                                      levels.top(head),
                                      bottom > 0 ? bottom : levels.top(node),
                                      0,
                                      0};
  });
  return backend.to_host(clusters, cluster_array.size());
}

// A level adds its size times the fall in density up to the next. The densities are whole numbers of 2^-63 of that at
// the cluster's bottom, so the falls add up exactly.
template <class Backend>
void measure_clusters(Backend& backend, Levels levels, size_t nodes, uint32_t points, std::vector<Cluster>& outlines) {
  const auto cluster_array = backend.to_array(outlines);
  Cluster* clusters = cluster_array.data();
  backend.for_each(nodes, [=] ZF_LAMBDA(size_t node) {
    const uint32_t level = levels.around[node];
    if ((node >= points && level != node) || !levels.is_big(level)) return;
    Cluster& cluster = clusters[levels.cluster_of(level)];
    if (node < points) atomic_lower(&cluster.first_row, static_cast<uint32_t>(node));
    if (level != node) return;
    const uint64_t fall = static_cast<uint64_t>(density_share(cluster.bottom, levels.heights[level]) * 0x1p63) -
                          static_cast<uint64_t>(density_share(cluster.bottom, levels.top(level)) * 0x1p63);
    const uint64_t low_product = (fall & 0xFFFFFFFF) * levels.sizes[level];
    atomic_add(&cluster.coarse_mass, (fall >> 32) * levels.sizes[level] + (low_product >> 32));
    atomic_add(&cluster.fine_mass, low_product & 0xFFFFFFFF);
  });
  outlines = backend.to_host(clusters, outlines.size());
}

template <class Backend>
void label_points(Backend& backend, Levels levels, uint32_t points, const std::vector<Verdict>& by_cluster,
                  const HdbscanRequest& request) {
  const auto verdict_array = backend.to_array(by_cluster);
  const auto group = backend.output(request.groups.group, points);
  const auto size = backend.output(request.groups.size, points);
  const auto probability = backend.output(request.probability, points);
  const auto outlier = backend.output(request.outlier, points);
  const auto core = backend.output(request.core, points);
  const Verdict* verdicts = verdict_array.data();
  const GroupColumns groups{group.data(), size.data()};
  double* probabilities = probability.data();
  double* outliers = outlier.data();
  double* cores = core.data();
  backend.for_each(points, [=] ZF_LAMBDA(size_t row) {
    const uint32_t level = levels.around[row];
    const bool has_cluster = levels.is_big(level);
    const Verdict verdict =
        has_cluster ? verdicts[levels.cluster_of(level)] : Verdict{kMissingInteger, kMissingInteger, 0, 0, 0};
    const double height = larger(levels.heights[level], verdict.own_bottom);
    groups.group[row] = verdict.group;
    groups.size[row] = verdict.size;
    probabilities[row] = verdict.group == kMissingInteger ? 0 : density_share(verdict.group_bottom, height);
    outliers[row] = has_cluster ? 1 - density_share(verdict.lowest_bottom, height) : bit_cast<double>(kMissingRealBits);
    cores[row] = levels.heights[row];
  });
  backend.deliver(group, size, probability, outlier, core);
}

// Writes the height of each node, and frees the tree's memory on the way.
template <class Backend>
Dendrogram<Backend> dendrogram_of(Backend& backend, Spanning<Backend> tree, const int32_t* weights, double* heights) {
  const auto from = backend.template array<int32_t>(tree.count);
  const auto to = backend.template array<int32_t>(tree.count);
  const OrderedEdges edges{from.data(), to.data(), tree.count, tree.points};
  const Ruler ruler = tree.ruler;
  write_in_order(backend, tree, from.data(), {ruler, to.data(), heights + edges.points});
  const double* cores = tree.cores.size() > 0 ? tree.cores.data() : nullptr;
  backend.for_each(size_t{edges.points} + edges.count, [=] ZF_LAMBDA(size_t node) {
    const double core = node < edges.points && cores != nullptr ? cores[node] : 0;
    // Only a root's top may be infinite, even where a length is too great for a double.
    const double height = smaller(node < edges.points ? ruler.length(core) : heights[node], kGreatestDouble);
    heights[node] = core == kInfinity ? bit_cast<double>(kMissingRealBits) : height;
  });
  tree = {};
  if (weights == nullptr) return build_dendrogram(backend, edges, nullptr);
  return build_dendrogram(backend, edges, backend.input(weights, edges.points).data());
}

template <class Backend>
CondensedTree hdbscan(Backend& backend, Spanning<Backend> spanning, const HdbscanRequest& request) {
  const uint32_t points = spanning.points;
  const size_t nodes = size_t{points} + spanning.count;
  const auto height_array = backend.template array<double>(nodes);
  double* heights = height_array.data();
  const Dendrogram<Backend> dendrogram = dendrogram_of(backend, std::move(spanning), request.crowd.weights, heights);
  const auto word_array = backend.template array<uint32_t>(4 * nodes);
  uint32_t* words = word_array.data();
  const Levels levels{
      dendrogram.parents.data(), dendrogram.sizes.data(), heights, request.min_size, words, words + nodes,
      words + 2 * nodes,         words + 3 * nodes};
  std::vector<Cluster> clusters = outline_clusters(backend, levels, nodes);
  lift_bottoms(clusters);
  measure_clusters(backend, levels, nodes, points, clusters);
  CondensedTree tree = select_clusters(std::move(clusters), request.selection);
  label_points(backend, levels, points, tree.verdicts, request);
  return tree;
}

}  // namespace zf::spatial
