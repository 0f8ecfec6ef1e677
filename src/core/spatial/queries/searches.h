// What each search of an Index is asked, and where its answers go. Limits are squares, and pointers are to a backend's
// memory. Each backend schedules the searches in its own way.
#pragma once

#include <functional>

#include "base/atomic.h"
#include "spatial/tree/tree.h"

namespace zf::spatial {

// Ordered by squared distance, then row.
struct Neighbour {
  double square;
  uint32_t row;

  ZF_HD bool operator<(const Neighbour& other) const {
    // Without branches, which cost a GPU more than the comparisons, and without doubles, which most cards are slow at.
    // The bits of squares sort as the squares do, since -1 is the only negative one.
    const auto bits = bit_cast<int64_t>(square);
    const auto other_bits = bit_cast<int64_t>(other.square);
    return (bits < other_bits) | ((bits == other_bits) & (row < other.row));
  }
};

// What a query that is itself one of the points makes of its own row.
enum class OwnRow : uint8_t { kNotAmongPoints, kLeftOut, kFirst };

// Sorts before every true neighbour, duplicates with lower rows included.
ZF_HD Neighbour itself(uint32_t row) { return {-1, row}; }

// Columns of a result. Rows count from 1 here, and a neighbour that was not found is R's NA.
struct NeighbourColumns {
  Ruler ruler;
  int32_t* to;  // Either may be null.
  double* dist;

  ZF_HD void write(size_t at, Neighbour found) const {
    const bool missing = found.row == kNoRow;
    if (to != nullptr) to[at] = missing ? kMissingInteger : static_cast<int32_t>(found.row + 1);
    if (dist != nullptr)
      dist[at] = missing ? bit_cast<double>(kMissingRealBits) : ruler.length(larger(found.square, 0.0));
  }
};

// The k nearest within a limit, of which the ordinals from `first_ordinal` on are written.
struct NearestSearch {
  uint32_t k;
  uint32_t first_ordinal;
  OwnRow own_row;
  double limit;  // A square, as are all limits.
  NeighbourColumns columns;
  size_t query_stride;  // The cells from one list to the next, and from one ordinal to the next.
  size_t ordinal_stride;
  // If `batch_size` is not 0, the queries' view has only the leaves that hold so many positions from `batch_begin` on,
  // and their lists are laid out by position, not by row.
  uint32_t batch_begin = 0;
  uint32_t batch_size = 0;

  ZF_HD uint32_t query_count(const TreeView& queries) const { return batch_size != 0 ? batch_size : queries.count; }
  ZF_HD uint32_t list_of(const TreeView& queries, uint32_t position) const {
    return batch_size != 0 ? position - batch_begin : queries.rows[position];
  }
  // What fills a list that is short. Every neighbour within the limit comes before it.
  ZF_HD Neighbour none() const { return {limit, kNoRow}; }
  ZF_HD uint32_t skipped_row(uint32_t query_row) const {
    return own_row == OwnRow::kNotAmongPoints ? kNoRow : query_row;
  }
  ZF_HD void write(uint32_t list, uint32_t ordinal, Neighbour found) const {
    columns.write(list * query_stride + (ordinal - first_ordinal) * ordinal_stride, found);
  }
};

// Gets a batch of finished lists, and the row of the query at each position, which is kNoRow where there is none.
using SeeBatch = std::function<void(const uint32_t* rows, const NearestSearch& batch)>;

// Room for the lists of a batch, at which it points the search.
template <class Backend>
struct BatchLists {
  typename Backend::template Array<int32_t> to;
  typename Backend::template Array<double> dist;

  BatchLists(Backend& backend, size_t queries, NearestSearch& search)
      : to(backend.template array<int32_t>(queries * search.k)), dist(backend.template array<double>(to.size())) {
    search.columns.to = to.data();
    search.columns.dist = dist.data();
  }
};

// All points within a limit, in order. Those of query row q fill the columns from starts[q] to starts[q + 1].
struct RadiusSearch {
  OwnRow own_row;
  double limit;
  const uint64_t* starts;
  int32_t* from;
  NeighbourColumns columns;
  const double* limits = nullptr;  // By query, in place of `limit`.

  ZF_HD double limit_of(uint32_t query) const { return limits != nullptr ? limits[query] : limit; }
};

// Unites all points within a limit of each other. Everything is by position or node.
struct LinkSearch {
  double limit;
  uint32_t* parents;   // A union-find forest.
  uint32_t* mates;     // For each point, the points of its leaf that links within the leaf join it to, as a mask.
  uint8_t* connected;  // For each node, whether it is known to lie in one group.
};

constexpr uint32_t kMixedComponents = ~0U;

// One round of the search for a spanning tree. It finds each point's nearest point in another component, unless the
// point's own component has a shorter bridge already. With cores, the square between two points counts as no less than
// the core of either.
struct BridgeSearch {
  const uint32_t* components;       // By position.
  const uint32_t* node_components;  // The one component of a node's points, or kMixedComponents.
  uint64_t* shortest;               // By component: the bits of the least square found so far.
  double* floors;                   // By position: no point of another component is nearer. Kept between rounds.
  uint32_t* targets;                // By position: the row found at the square `floors`, or kNoRow. Kept too.
  const double* cores;              // By position, or null.
  const double* node_cores;         // The least of a node's points.

  ZF_HD double core_at(uint32_t position) const { return cores != nullptr ? cores[position] : 0; }
  ZF_HD double shortest_of(uint32_t component) const { return bit_cast<double>(atomic_read(&shortest[component])); }

  // A target stays the nearest for as long as it is of another component.
  ZF_HD bool needs_search(uint32_t position, double bound) const {
    return targets[position] == kNoRow && floors[position] <= bound;
  }

  ZF_HD bool has_shortest(uint32_t position) const {
    return targets[position] != kNoRow && floors[position] == shortest_of(components[position]);
  }

  // False if the cores alone keep every bridge from a point to the node from coming before `best`.
  ZF_HD bool may_beat(const TreeView& tree, uint32_t node, double own_core, Neighbour best) const {
    return cores == nullptr || Neighbour{larger(own_core, node_cores[node]), tree.nodes[node].first_row} < best;
  }

  // `best` is what a search found, or the last bound that it used and kNoRow.
  ZF_HD void record(uint32_t position, Neighbour best) const {
    if (targets[position] != kNoRow) return;
    floors[position] = larger(floors[position], best.square);
    targets[position] = best.row;
  }
};

}  // namespace zf::spatial
