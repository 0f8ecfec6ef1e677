// Borůvka's minimum spanning tree, on either backend. In each round every component takes its shortest bridge to
// another. Edges are totally ordered, by square, lower row and higher row, so the tree is unique and no cycle forms.
#pragma once

#include <functional>
#include <utility>

#include "spatial/cluster/union_find.h"
#include "spatial/queries/searches.h"

namespace zf::spatial {

// Packs the rows of an edge so that they sort by the lower row and then the higher.
ZF_HD uint64_t row_pair(uint32_t a, uint32_t b) { return uint64_t{smaller(a, b)} << 32 | larger(a, b); }

// A spanning tree in a backend's memory, or one for each group of `by`. Its edges are in any order.
template <class Backend>
struct Spanning {
  uint32_t points = 0;
  Ruler ruler{};
  typename Backend::template Array<double> cores;  // By row, or none. A point whose core is infinite has no edge.

  uint32_t count = 0;
  typename Backend::template Array<uint64_t> squares;  // As bits.
  typename Backend::template Array<uint64_t> pairs;
};

// Labels the nodes with their components and least cores, and gives each component a first bridge to beat.
template <class Backend>
void start_round(Backend& backend, const Tree<Backend>& tree, BridgeSearch search, uint32_t* node_components,
                 double* node_cores) {
  const TreeView view = tree.view;
  const uint32_t* components = search.components;
  for (size_t plane = tree.plane_begin.size() - 1; plane > 0; --plane) {
    const uint32_t first = tree.plane_begin[plane - 1];
    backend.for_each(tree.plane_begin[plane] - first, [=] ZF_LAMBDA(size_t index) {
      const auto node = static_cast<uint32_t>(first + index);
      const bool leaf = view.is_leaf(node);
      const uint32_t* parts =
          leaf ? components + view.nodes[node].begin : node_components + view.nodes[node].first_child;
      const uint32_t count = leaf ? view.nodes[node].size() : view.child_count(node);
      uint32_t same = 1;
      while (same < count && parts[same] == parts[0]) ++same;
      node_components[node] = same == count ? parts[0] : kMixedComponents;
      if (search.cores == nullptr) return;
      const double* cores = leaf ? search.cores + view.nodes[node].begin : node_cores + view.nodes[node].first_child;
      double least = cores[0];
      for (uint32_t part = 1; part < count; ++part) least = smaller(least, cores[part]);
      node_cores[node] = least;
    });
  }
  // Points that are next to each other in the tree are mostly near, and every component has such a neighbour.
  backend.for_each(view.count - 1, [=] ZF_LAMBDA(size_t position) {
    if (components[position] == components[position + 1]) return;
    Box<> ends{};
    view.read_point(static_cast<uint32_t>(position), ends.low);
    view.read_point(static_cast<uint32_t>(position + 1), ends.high);
    const double core = larger(search.core_at(position), search.core_at(position + 1));
    const auto square = bit_cast<uint64_t>(larger(view.metric.square(ends.low, ends.high), core));
    atomic_lower(&search.shortest[components[position]], square);
    atomic_lower(&search.shortest[components[position + 1]], square);
  });
}

// `rows` has the row at each position. find_bridges() runs one round's search, whose nodes it must label itself.
template <class Backend>
void find_edges(Backend& backend, const uint32_t* rows, Spanning<Backend>& tree,
                const std::function<void(const BridgeSearch&)>& find_bridges) {
  const uint32_t count = tree.points;
  tree.squares = backend.template array<uint64_t>(count - 1);
  tree.pairs = backend.template array<uint64_t>(count - 1);
  const auto found_array = backend.template filled<uint32_t>(1, 0);
  uint64_t* squares = tree.squares.data();
  uint64_t* pairs = tree.pairs.data();
  uint32_t* found = found_array.data();
  const auto words = backend.template array<uint32_t>(size_t{4} * count);
  uint32_t* parents = words.data();
  uint32_t* position_of_row = parents + count;
  uint32_t* components = position_of_row + count;
  uint32_t* targets = components + count;
  const auto floors = backend.template array<double>(count);
  const auto shortest = backend.template array<uint64_t>(count);
  const auto core_array = backend.template array<double>(tree.cores.size());
  const double* cores_by_row = tree.cores.data();
  double* cores = tree.cores.size() > 0 ? core_array.data() : nullptr;
  const BridgeSearch search{components, nullptr, shortest.data(), floors.data(), targets, cores, nullptr};
  backend.for_each(count, [=] ZF_LAMBDA(size_t position) {
    parents[position] = position_of_row[rows[position]] = static_cast<uint32_t>(position);
    if (cores != nullptr) cores[position] = cores_by_row[rows[position]];
    search.floors[position] = search.core_at(position);
    targets[position] = kNoRow;
  });

  const auto longest = bit_cast<uint64_t>(smaller(tree.ruler.ceiling, kGreatestDouble));
  // With groups, the end is a round that finds nothing.
  for (uint32_t before = ~0U; tree.count < count - 1 && tree.count != before;) {
    backend.for_each(count, [=] ZF_LAMBDA(size_t position) {
      components[position] = find_root(parents, static_cast<uint32_t>(position));
      search.shortest[position] = longest;
    });
    backend.for_each(count, [=] ZF_LAMBDA(size_t position) {
      if (targets[position] == kNoRow) return;
      if (components[position_of_row[targets[position]]] == components[position]) {
        targets[position] = kNoRow;
      } else {
        atomic_lower(&search.shortest[components[position]], bit_cast<uint64_t>(search.floors[position]));
      }
    });
    find_bridges(search);
    const auto lowest_pair_array = backend.template filled<uint64_t>(count, 0xFF);
    uint64_t* lowest_pairs = lowest_pair_array.data();
    backend.for_each(count, [=] ZF_LAMBDA(size_t position) {
      if (!search.has_shortest(position)) return;
      atomic_lower(&lowest_pairs[components[position]], row_pair(rows[position], targets[position]));
    });
    backend.for_each(count, [=] ZF_LAMBDA(size_t position) {
      if (!search.has_shortest(position)) return;
      const uint64_t pair = row_pair(rows[position], targets[position]);
      if (pair != lowest_pairs[components[position]]) return;
      // Two components may choose the same bridge, and only one of them unites.
      if (!unite(parents, static_cast<uint32_t>(position), position_of_row[targets[position]])) return;
      const uint32_t edge = atomic_add(found, 1U);
      squares[edge] = bit_cast<uint64_t>(search.floors[position]);
      pairs[edge] = pair;
    });
    before = std::exchange(tree.count, backend.to_host(found, 1)[0]);
  }
}

// Writes the edges in their order.
template <class Backend>
void write_in_order(Backend& backend, const Spanning<Backend>& tree, int32_t* from, NeighbourColumns columns) {
  const uint32_t count = tree.count;
  const uint64_t* squares = tree.squares.data();
  const uint64_t* pairs = tree.pairs.data();
  // Two stable sorts, the lesser key first.
  auto key_array = backend.template array<uint64_t>(count);
  auto order_array = backend.template array<uint32_t>(count);
  for (const bool by_square : {false, true}) {
    uint64_t* keys = key_array.data();
    uint32_t* order = order_array.data();
    backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
      if (!by_square) order[at] = static_cast<uint32_t>(at);
      keys[at] = by_square ? squares[order[at]] : pairs[at];
    });
    backend.sort_pairs(key_array, order_array, by_square ? 63 : 32 + bit_width(tree.points));
  }
  const uint32_t* order = order_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
    const uint64_t pair = pairs[order[at]];
    from[at] = static_cast<int32_t>((pair >> 32) + 1);
    columns.write(at, {bit_cast<double>(squares[order[at]]), static_cast<uint32_t>(pair)});
  });
}

}  // namespace zf::spatial
