// Friends-of-friends groups, and the points that join them in DBSCAN, on either backend.
#pragma once

#include "spatial/cluster/numbering.h"
#include "spatial/cluster/union_find.h"
#include "spatial/queries/searches.h"
#include "spatial/tree/build.h"

namespace zf::spatial {

template <class Backend>
void write_roots(Backend& backend, uint32_t count, uint32_t* parents, uint32_t* roots) {
  backend.for_each(count,
                   [=] ZF_LAMBDA(size_t item) { roots[item] = find_root(parents, static_cast<uint32_t>(item)); });
}

// For each position in the tree, the one that stands for its group.
template <class Backend>
auto link_points(Backend& backend, const TreeView& tree, double limit) -> typename Backend::template Array<uint32_t> {
  const auto parents = backend.template array<uint32_t>(tree.count);
  auto mates = backend.template array<uint32_t>(tree.count);
  const auto connected = backend.template array<uint8_t>(tree.node_count);
  const LinkSearch search{limit, parents.data(), mates.data(), connected.data()};
  backend.link_within_leaves(tree, search);
  // A node no wider than the length is one group, as its children are. Knowing that keeps dense data linear.
  backend.for_each(tree.first_leaf, [=] ZF_LAMBDA(size_t index) {
    const auto node = static_cast<uint32_t>(index);
    const Box<> box = tree.box(node);
    search.connected[node] = tree.metric.greatest_square(box, box) <= limit;
    if (search.connected[node] == 0) return;
    const Node* children = tree.nodes + tree.nodes[node].first_child;
    for (uint32_t child = 1; child < tree.child_count(node); ++child) {
      unite(search.parents, children[0].begin, children[child].begin);
    }
  });
  backend.link_across_leaves(tree, search);
  // The masks of mates are no longer needed, so their array is reused.
  write_roots(backend, tree.count, search.parents, search.mates);
  return mates;
}

// For each point, the one that stands for its group.
template <class Backend>
struct Roots {
  typename Backend::template Array<uint32_t> roots;
  const uint32_t* rows;  // Null if the points are in row order.

  Grouping grouping() const { return {static_cast<uint32_t>(roots.size()), roots.data(), rows}; }
};

// Writes the results of Engine::leaders().
template <class Backend>
void find_leaders(Backend& backend, Grouping points, uint32_t* first_rows, uint32_t* sizes) {
  auto* leads = reinterpret_cast<int32_t*>(first_rows);
  find_leads(backend, points, leads);
  backend.for_each(points.count, [=] ZF_LAMBDA(size_t row) {
    const int32_t lead = leads[row];
    first_rows[row] = lead < 0 ? row : lead;
    if (sizes != nullptr) sizes[row] = lead < 0 ? -lead : 0;
  });
}

// In DBSCAN, the search of the other points for their nearest cores.
inline NearestSearch nearest_core_search(double limit, int32_t* nearest) {
  return {1, 0, OwnRow::kNotAmongPoints, limit, {{}, nearest, nullptr}, 1, 1};
}

// Turns each row's count of neighbours into whether it is a core.
template <class Backend>
void mark_cores(Backend& backend, size_t rows, uint32_t min_points, int32_t* counts) {
  backend.for_each(rows, [=] ZF_LAMBDA(size_t row) { counts[row] = static_cast<uint32_t>(counts[row]) >= min_points; });
}

// The end of DBSCAN. `group` holds the core points' roots, and `size` the others' nearest cores; both are overwritten.
template <class Backend>
void join_nearest_cores(Backend& backend, uint32_t rows, const int32_t* core, int32_t* group, int32_t* size) {
  auto* roots = reinterpret_cast<uint32_t*>(group);
  backend.for_each(rows, [=] ZF_LAMBDA(size_t row) {
    if (core[row] == 0) roots[row] = size[row] == kMissingInteger ? kNoRow : roots[size[row] - 1];
  });
  find_leads(backend, {rows, roots, nullptr}, group);
  number_groups(backend, rows, 1, group, size);
}

}  // namespace zf::spatial
