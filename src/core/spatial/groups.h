// Friends-of-friends and DBSCAN, on either backend.
#pragma once

#include "spatial/build.h"
#include "spatial/numbering.h"
#include "spatial/searches.h"
#include "spatial/union_find.h"

namespace zf::spatial {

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
  // The mates have served.
  backend.for_each(tree.count, [=] ZF_LAMBDA(size_t position) {
    search.mates[position] = find_root(search.parents, static_cast<uint32_t>(position));
  });
  return mates;
}

template <class Backend>
void friends_of_friends(Backend& backend, const TreeView& tree, double limit, uint32_t min_size, int32_t* group,
                        int32_t* size) {
  find_leads(backend, {tree.count, link_points(backend, tree, limit).data(), tree.rows}, group);
  number_groups(backend, tree.count, min_size, group, size);
}

template <class Backend>
void find_leaders(Backend& backend, const TreeView& tree, double limit, uint32_t* first_rows, uint32_t* sizes) {
  auto* leads = reinterpret_cast<int32_t*>(first_rows);
  find_leads(backend, {tree.count, link_points(backend, tree, limit).data(), tree.rows}, leads);
  backend.for_each(tree.count, [=] ZF_LAMBDA(size_t row) {
    const int32_t lead = leads[row];
    first_rows[row] = lead < 0 ? row : lead;
    if (sizes != nullptr) sizes[row] = lead < 0 ? -lead : 0;
  });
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

// Friends-of-friends among the core points; each other point joins the nearest of them within the limit.
template <class Backend>
void dbscan(Backend& backend, const Tree<Backend>& tree, double limit, uint32_t min_points, int32_t* group,
            int32_t* size, int32_t* core) {
  const TreeView all = tree.view;
  backend.count(all, all, CountSearch{limit, min_points, 0, core});
  const auto flag_array = backend.template array<uint8_t>(size_t{2} * all.count);
  uint8_t* is_core = flag_array.data();
  uint8_t* is_other = is_core + all.count;
  backend.for_each(all.count, [=] ZF_LAMBDA(size_t position) {
    int32_t& count = core[all.rows[position]];
    count = static_cast<uint32_t>(count) >= min_points;
    is_core[position] = count;
    is_other[position] = 1 - count;
  });

  const Tree<Backend> cores = build_subtree(backend, tree, is_core);
  {
    const auto root_array = link_points(backend, cores.view, limit);
    const uint32_t* roots = root_array.data();
    const uint32_t* rows = cores.view.rows;
    backend.for_each(cores.view.count, [=] ZF_LAMBDA(size_t at) { group[rows[at]] = static_cast<int32_t>(roots[at]); });
  }
  backend.nearest(cores.view, build_subtree(backend, tree, is_other).view,
                  NearestSearch{1, 0, OwnRow::kNotAmongPoints, limit, {{}, size, nullptr}, 1, 1});
  backend.wait();
  join_nearest_cores(backend, all.count, core, group, size);
}

}  // namespace zf::spatial
