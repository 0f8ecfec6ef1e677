// DBSCAN in a plane tree, on either backend, once the neighbours have been counted. An atlas takes the same steps in
// wide/index.h.
#pragma once

#include "spatial/cluster/groups.h"

namespace zf::spatial {

// Friends-of-friends among the core points; each other point joins the nearest of them within the limit. `core` has
// each row's count of neighbours, and gets whether it is a core.
template <class Backend>
void dbscan(Backend& backend, const Tree<Backend>& tree, double limit, uint32_t min_points, int32_t* group,
            int32_t* size, int32_t* core) {
  const TreeView all = tree.view;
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
  backend.nearest(cores.view, build_subtree(backend, tree, is_other).view, nearest_core_search(limit, size));
  backend.wait();
  join_nearest_cores(backend, all.count, core, group, size);
}

}  // namespace zf::spatial
