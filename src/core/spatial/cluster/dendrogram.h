// The dendrogram of a forest whose edges are in order, on either backend, without adding them one at a time. The method
// is that of Sao, Prokopenko and Lebrun-Grandié (PANDORA, 2024).
//
// Every vertex takes its first edge, and those edges are contracted, which at least halves the vertices. That is
// repeated until no edge is left. A contracted vertex grows from one edge outwards, and the edges that join it before
// its own first edge follow one another in the dendrogram: they are its chain. An edge belongs to the chain of the
// lowest contracted vertex around it whose first edge comes later. Sorting the edges by chain then gives every parent.
#pragma once

#include "spatial/cluster/follow.h"
#include "spatial/cluster/linkage.h"
#include "spatial/tree/build.h"

namespace zf::spatial {

// The nodes are the points, and after them the edges in their order. So a parent comes after its children.
template <class Backend>
struct Dendrogram {
  typename Backend::template Array<uint32_t> parents;  // Or kNoNode.
  typename Backend::template Array<uint32_t> sizes;    // The weight of the points under each node.
};

inline void require_forest(bool holds) {
  if (!holds) throw InputError("The edges are damaged: they do not form a spanning tree.");
}

// The vertices of all rounds are numbered together, from the points on. There are fewer than twice as many as points.
struct Contraction {
  uint32_t* first_edges;  // By vertex, or kNoNode if it has no edge.
  uint32_t* above;        // By vertex that has an edge: the vertex of the next round that holds it.
  uint32_t* chains;       // By edge: the vertex that it is contracted into, and later that of its chain.
};

// An edge that is not yet contracted, between two vertices of one round.
struct OpenEdge {
  uint32_t edge;
  uint32_t one;
  uint32_t other;
};

// Where the vertices of a round start, and where those of the next do.
struct VertexRange {
  uint32_t begin;
  uint32_t end;
};

// Contracts every vertex's first edge, and drops those from `open`. Returns the number of new vertices.
template <class Backend>
uint32_t contract_round(Backend& backend, Contraction tree, VertexRange round,
                        typename Backend::template Array<OpenEdge>& open, uint32_t* is_sound) {
  const uint32_t count = round.end - round.begin;
  OpenEdge* edges = open.data();
  const auto word_array = backend.template array<uint32_t>(size_t{2} * count + 1);
  uint32_t* links = word_array.data();
  uint32_t* numbers = links + count;
  // For now this holds places in `open`, which sort as the edges do.
  uint32_t* firsts = tree.first_edges + round.begin;
  backend.for_each(open.size(), [=] ZF_LAMBDA(size_t place) {
    const OpenEdge edge = edges[place];
    if (edge.one == edge.other || larger(edge.one, edge.other) >= count) return atomic_write(is_sound, 0U);
    atomic_lower(firsts + edge.one, static_cast<uint32_t>(place));
    atomic_lower(firsts + edge.other, static_cast<uint32_t>(place));
  });
  require_forest(backend.to_host(is_sound, 1)[0] != 0);

  // Going along first edges ends at two vertices that have the same one. The lower of them stands for all.
  backend.for_each(count + size_t{1}, [=] ZF_LAMBDA(size_t at) {
    const auto vertex = static_cast<uint32_t>(at);
    numbers[vertex] = 0;
    if (vertex == count) return;
    links[vertex] = vertex;
    if (firsts[vertex] == kNoNode) return;
    const uint32_t partner = edges[firsts[vertex]].one ^ edges[firsts[vertex]].other ^ vertex;
    if (vertex < partner && firsts[partner] == firsts[vertex]) {
      numbers[vertex] = 1;
    } else {
      links[vertex] = partner;
    }
  });
  follow_to_ends(backend, links, count);
  backend.exclusive_sum(numbers, count + size_t{1});

  const auto flag_array = backend.template filled<uint8_t>(open.size(), 1);
  uint8_t* stays_open = flag_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t vertex) {
    const uint32_t place = firsts[vertex];
    if (place == kNoNode) return;
    const uint32_t holder = tree.above[round.begin + vertex] = round.end + numbers[links[vertex]];
    firsts[vertex] = edges[place].edge;
    // Its partner contracts the edge that they share.
    if (links[vertex] == vertex) return;
    stays_open[place] = 0;
    tree.chains[firsts[vertex]] = holder;
  });
  const auto kept_array = backend.flagged_indices(stays_open, open.size());
  auto next_array = backend.template array<OpenEdge>(kept_array.size());
  const uint32_t* kept = kept_array.data();
  OpenEdge* next = next_array.data();
  backend.for_each(kept_array.size(), [=] ZF_LAMBDA(size_t place) {
    const OpenEdge edge = edges[kept[place]];
    const uint32_t* above = tree.above + round.begin;
    next[place] = {edge.edge, above[edge.one] - round.end, above[edge.other] - round.end};
  });
  open = std::move(next_array);
  return backend.to_host(numbers + count, 1)[0];
}

// Returns the vertices of each round, the last of which have no edges.
template <class Backend>
std::vector<VertexRange> contract(Backend& backend, OrderedEdges edges, Contraction tree) {
  auto open_array = backend.template array<OpenEdge>(edges.count);
  OpenEdge* open = open_array.data();
  backend.for_each(edges.count, [=] ZF_LAMBDA(size_t edge) {
    open[edge] = {static_cast<uint32_t>(edge), static_cast<uint32_t>(edges.from[edge]) - 1,
                  static_cast<uint32_t>(edges.to[edge]) - 1};
  });
  const auto is_sound = backend.template filled<uint32_t>(1, 0xFF);
  std::vector<VertexRange> rounds = {{0, edges.points}};
  while (open_array.size() > 0) {
    const VertexRange round = rounds.back();
    rounds.push_back({round.end, round.end + contract_round(backend, tree, round, open_array, is_sound.data())});
  }
  return rounds;
}

// `weights` is by point, or null for 1 each. A bad number or a cycle is an InputError.
template <class Backend>
Dendrogram<Backend> build_dendrogram(Backend& backend, OrderedEdges edges, const int32_t* weights) {
  const uint32_t points = edges.points;
  const auto first_edges = backend.template filled<uint32_t>(size_t{2} * points, 0xFF);
  auto above = backend.template array<uint32_t>(first_edges.size());
  auto chain_array = backend.template array<uint32_t>(edges.count);
  const Contraction tree{first_edges.data(), above.data(), chain_array.data()};
  const std::vector<VertexRange> rounds = contract(backend, edges, tree);
  backend.for_each(edges.count, [=] ZF_LAMBDA(size_t edge) {
    uint32_t vertex = tree.chains[edge];
    while (tree.first_edges[vertex] < edge) vertex = tree.above[vertex];
    tree.chains[edge] = vertex;
  });
  above = {};

  // A vertex's chain hangs from its first edge, so that edge and its chain, which is of a later round, gain its weight.
  Dendrogram<Backend> dendrogram{backend.template array<uint32_t>(size_t{points} + edges.count),
                                 backend.template filled<uint32_t>(size_t{points} + edges.count, 0)};
  const auto total_array = backend.template filled<uint32_t>(rounds.back().end - points, 0);
  uint32_t* parents = dendrogram.parents.data();
  uint32_t* sizes = dendrogram.sizes.data();
  uint32_t* totals = total_array.data();
  for (const VertexRange round : rounds) {
    backend.for_each(round.end - round.begin, [=] ZF_LAMBDA(size_t at) {
      const size_t vertex = round.begin + at;
      const uint32_t edge = tree.first_edges[vertex];
      if (vertex < points) {
        sizes[vertex] = weights != nullptr ? weights[vertex] : 1;
        parents[vertex] = edge == kNoNode ? edge : points + edge;
      }
      if (edge == kNoNode) return;
      const uint32_t weight = vertex < points ? sizes[vertex] : totals[vertex - points];
      atomic_add(sizes + points + edge, weight);
      atomic_add(totals + (tree.chains[edge] - points), weight);
    });
  }

  // Sizes are running sums of the gains along each chain. Taking off a chain's total at its end restarts the sum.
  auto order_array = rows_in_order(backend, edges.count);
  backend.sort_pairs(chain_array, order_array, bit_width(rounds.back().end));
  const auto sum_array = backend.template array<uint32_t>(edges.count);
  const uint32_t* chains = chain_array.data();
  const uint32_t* order = order_array.data();
  uint32_t* sums = sum_array.data();
  backend.for_each(edges.count, [=] ZF_LAMBDA(size_t at) {
    const bool is_last = at + 1 == edges.count || chains[at + 1] != chains[at];
    const uint32_t next = is_last ? tree.first_edges[chains[at]] : order[at + 1];
    parents[points + order[at]] = next == kNoNode ? next : points + next;
    sums[at] = sizes[points + order[at]] - (is_last ? totals[chains[at] - points] : 0);
  });
  backend.exclusive_sum(sums, edges.count);
  backend.for_each(edges.count, [=] ZF_LAMBDA(size_t at) { sizes[points + order[at]] += sums[at]; });
  return dendrogram;
}

}  // namespace zf::spatial
