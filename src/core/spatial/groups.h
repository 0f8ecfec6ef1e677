// Friends-of-friends and DBSCAN, on either backend.
#pragma once

#include "spatial/build.h"
#include "spatial/searches.h"
#include "spatial/union_find.h"

namespace zf::spatial {

// All bits set is the empty tally. The count falls from there, and both words share one memory access.
struct alignas(8) Tally {
  uint32_t first_row;
  uint32_t inverted_size;

  ZF_HD void add(uint32_t row, uint32_t count) {
    atomic_lower(&first_row, row);
    atomic_add(&inverted_size, 0U - count);
  }
};

// Gives each of the tree's rows the row that stands for its group.
template <class Backend>
void link_points(Backend& backend, const TreeView& tree, double limit, uint32_t* root_of_row) {
  const auto parents = backend.template array<uint32_t>(tree.count);
  const auto mates = backend.template array<uint32_t>(tree.count);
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
  backend.for_each(tree.count, [=] ZF_LAMBDA(size_t position) {
    root_of_row[tree.rows[position]] = tree.rows[find_root(search.parents, static_cast<uint32_t>(position))];
  });
}

// Numbers the groups by falling size, then first row. `group` holds each row's root, or kNoRow for a
// row in no group, and is overwritten.
template <class Backend>
void number_groups(Backend& backend, uint32_t rows, uint32_t min_size, int32_t* group, int32_t* size) {
  const auto* root_of_row = reinterpret_cast<const uint32_t*>(group);
  const auto tally_array = backend.template filled<Tally>(rows, 0xFF);
  Tally* tallies = tally_array.data();
  backend.tally(root_of_row, rows, tallies);

  // Single rows are most groups, and are in order already: a running count numbers them, and only the rest are sorted.
  const auto leader_array = backend.template array<uint8_t>(rows);
  const auto single_array = backend.template array<uint32_t>(rows);
  uint8_t* leads = leader_array.data();
  uint32_t* singles_before = single_array.data();
  backend.for_each(rows, [=] ZF_LAMBDA(size_t row) {
    const Tally tally = root_of_row[row] == kNoRow ? Tally{kNoRow, ~0U} : tallies[root_of_row[row]];
    const uint32_t members = ~tally.inverted_size;
    size[row] = members == 0 ? kMissingInteger : static_cast<int32_t>(members);
    leads[row] = tally.first_row == row && members > 1;
    singles_before[row] = members == 1;
  });
  backend.exclusive_sum(singles_before, rows);
  auto leader_rows = backend.flagged_indices(leads, rows);
  auto key_array = backend.template array<uint32_t>(leader_rows.size());
  const auto shared_groups = static_cast<uint32_t>(leader_rows.size());
  uint32_t* keys = key_array.data();
  const uint32_t* leaders = leader_rows.data();
  backend.for_each(shared_groups, [=] ZF_LAMBDA(size_t at) { keys[at] = rows - size[leaders[at]]; });
  backend.sort_pairs(key_array, leader_rows, bit_width(rows));
  leaders = leader_rows.data();

  // A tally's first row has served, and now holds the group's place.
  backend.for_each(shared_groups, [=] ZF_LAMBDA(size_t place) {
    tallies[root_of_row[leaders[place]]].first_row = static_cast<uint32_t>(place);
  });
  backend.for_each(rows, [=] ZF_LAMBDA(size_t row) {
    if (size[row] < static_cast<int32_t>(min_size)) {
      group[row] = kMissingInteger;
    } else {
      const uint32_t place = size[row] == 1 ? shared_groups + singles_before[row] : tallies[root_of_row[row]].first_row;
      group[row] = static_cast<int32_t>(place + 1);
    }
  });
}

template <class Backend>
void friends_of_friends(Backend& backend, const TreeView& tree, double limit, uint32_t min_size, int32_t* group,
                        int32_t* size) {
  link_points(backend, tree, limit, reinterpret_cast<uint32_t*>(group));
  number_groups(backend, tree.count, min_size, group, size);
}

template <class Backend>
void find_leaders(Backend& backend, const TreeView& tree, double limit, uint32_t* first_rows, uint32_t* sizes) {
  link_points(backend, tree, limit, first_rows);
  const auto tally_array = backend.template filled<Tally>(tree.count, 0xFF);
  Tally* tallies = tally_array.data();
  backend.tally(first_rows, tree.count, tallies);
  backend.for_each(tree.count, [=] ZF_LAMBDA(size_t row) {
    const Tally tally = tallies[first_rows[row]];
    first_rows[row] = tally.first_row;
    if (sizes != nullptr) sizes[row] = tally.first_row == row ? ~tally.inverted_size : 0;
  });
}

template <class Backend>
void join_nearest_cores(Backend& backend, uint32_t rows, const int32_t* core, const int32_t* nearest_core,
                        uint32_t* root_of_row) {
  backend.for_each(rows, [=] ZF_LAMBDA(size_t row) {
    if (core[row] != 0) return;
    root_of_row[row] = nearest_core[row] == kMissingInteger ? kNoRow : root_of_row[nearest_core[row] - 1];
  });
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

  auto* root_of_row = reinterpret_cast<uint32_t*>(group);
  const Tree<Backend> cores = build_subtree(backend, tree, is_core);
  link_points(backend, cores.view, limit, root_of_row);
  // `size` is free until the groups are numbered.
  int32_t* nearest_core = size;
  backend.nearest(cores.view, build_subtree(backend, tree, is_other).view,
                  NearestSearch{1, 0, OwnRow::kNotAmongPoints, limit, {{}, nearest_core, nullptr}, 1, 1});
  backend.wait();
  join_nearest_cores(backend, all.count, core, nearest_core, root_of_row);
  number_groups(backend, all.count, 1, group, size);
}

}  // namespace zf::spatial
