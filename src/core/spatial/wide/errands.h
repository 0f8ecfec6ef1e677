// An Errand says what a search of an atlas does with the points near each query. It is written once, and each backend
// has one schedule that runs them all. It has:
//
//   State                             what one query has gathered so far; plain data
//   uint32_t room()                   how many entries of scratch memory a query needs
//   State start(Asker)
//   double limit(state)               no greater square is of use. It may fall, and is negative once none is
//   void offer(Asker, state, found)   takes in a measured point, which may be beyond the limit
//   void finish(Asker, state)         writes the results
//   uint32_t label(row)               a point is not offered if this is kNoRow, or equal to the query's own_label()
//   uint32_t own_label(row)
//
// Points are offered in any order, and everything is by row.
#pragma once

#include "spatial/cluster/union_find.h"
#include "spatial/queries/pair_search.h"
#include "spatial/queries/reducer.h"

namespace zf::spatial {

// One query's scratch memory. A GPU interleaves that of a panel's queries.
struct Scratch {
  double* squares;
  uint32_t* words;
  uint32_t stride;

  ZF_HD uint32_t& word(uint32_t at) const { return words[size_t{at} * stride]; }
  ZF_HD double& square(uint32_t at) const { return squares[size_t{at} * stride]; }
  ZF_HD Neighbour get(uint32_t at) const { return {square(at), word(at)}; }
  ZF_HD void put(uint32_t at, Neighbour neighbour) const {
    square(at) = neighbour.square;
    word(at) = neighbour.row;
  }

  // The first `count` entries are a heap with the worst on top. Replaces that one, and returns the new worst.
  ZF_HD Neighbour replace_worst(uint32_t count, Neighbour entering) const {
    uint32_t hole = 0;
    for (uint32_t child = 1; child < count; child = 2 * hole + 1) {
      const Neighbour left = get(child);
      const Neighbour right = get(smaller(child + 1, count - 1));
      const bool goes_right = left < right;
      const Neighbour worse{goes_right ? right.square : left.square, goes_right ? right.row : left.row};
      if (!(entering < worse)) break;
      put(hole, worse);
      hole = child + (goes_right ? 1 : 0);
    }
    put(hole, entering);
    return get(0);
  }
};

// The query that an Errand is working for.
struct Asker {
  uint32_t slot;
  uint32_t row;
  Scratch scratch;
};

struct ErrandDefaults {
  ZF_HD static uint32_t room() { return 0; }
  ZF_HD static uint32_t label(uint32_t row) { return row; }
  ZF_HD static uint32_t own_label(uint32_t /*row*/) { return kNoRow; }
  template <class State>
  ZF_HD static void finish(const Asker& /*asker*/, const State& /*state*/) {}
};

// Keeps each query's k best in a heap. Here `batch_begin` and `batch_size` count slots, where in a tree they count
// positions.
struct NearestErrand : ErrandDefaults {
  using State = Neighbour;  // The worst of the k best.

  NearestSearch search;
  const int32_t* cores = nullptr;  // Unless null, only the rows that are not cores ask, and only for cores.

  ZF_HD bool asks(uint32_t row) const { return cores == nullptr || cores[row] == 0; }
  ZF_HD uint32_t room() const { return search.k; }
  ZF_HD uint32_t label(uint32_t row) const { return cores == nullptr || cores[row] != 0 ? row : kNoRow; }
  ZF_HD uint32_t own_label(uint32_t row) const { return search.skipped_row(row); }

  ZF_HD State start(const Asker& asker) const {
    if (!asks(asker.row)) return itself(asker.row);
    for (uint32_t at = 0; at < search.k; ++at) asker.scratch.put(at, search.none());
    if (search.own_row == OwnRow::kFirst) asker.scratch.put(search.k - 1, itself(asker.row));
    return asker.scratch.get(0);
  }
  ZF_HD static double limit(const State& worst) { return worst.square; }
  ZF_HD void offer(const Asker& asker, State& worst, Neighbour found) const {
    if (found < worst) worst = asker.scratch.replace_worst(search.k, found);
  }
  ZF_HD void finish(const Asker& asker, State worst) const {
    if (!asks(asker.row)) return;
    const uint32_t list = search.batch_size != 0 ? asker.slot - search.batch_begin : asker.row;
    for (uint32_t left = search.k; left-- > search.first_ordinal;) {
      search.write(list, left, worst);
      worst = asker.scratch.replace_worst(left, asker.scratch.get(left));
    }
  }
};

// Leaves each list where it belongs in the result, but unsorted, with squares and with rows from 0.
struct RadiusErrand : ErrandDefaults {
  struct State {
    uint64_t next;  // Where the next pair goes.
    double limit;
  };

  RadiusSearch search;

  ZF_HD uint32_t own_label(uint32_t row) const { return search.own_row == OwnRow::kNotAmongPoints ? kNoRow : row; }

  ZF_HD State start(const Asker& asker) const {
    State state{search.starts[asker.row], search.limit_of(asker.row)};
    if (search.own_row == OwnRow::kFirst) offer(asker, state, itself(asker.row));
    return state;
  }
  ZF_HD static double limit(const State& state) { return state.limit; }
  ZF_HD void offer(const Asker& /*asker*/, State& state, Neighbour found) const {
    if (found.square > state.limit) return;
    search.columns.dist[state.next] = found.square;
    search.columns.to[state.next++] = static_cast<int32_t>(found.row);
  }
};

// Runs a Reducer.
template <class Reducer>
struct FoldErrand : ErrandDefaults {
  struct State {
    typename Reducer::State folded;
    double limit;
  };

  Fold<Reducer> fold;

  ZF_HD uint32_t own_label(uint32_t row) const { return fold.skips_own ? row : kNoRow; }

  ZF_HD State start(const Asker& asker) const { return {fold.reducer.start(asker.row), fold.limit_of(asker.row)}; }
  ZF_HD double limit(const State& state) const { return fold.reducer.is_done(state.folded) ? -1 : state.limit; }
  ZF_HD void offer(const Asker& /*asker*/, State& state, Neighbour found) const {
    if (found.square <= limit(state)) fold.reducer.pair(state.folded, {found, fold.ruler});
  }
  ZF_HD void finish(const Asker& asker, const State& state) const { fold.end(asker.row, state.folded); }
};

// Threads would fight over a few accounts, so each query keeps its own of the busiest. The others are shared. A count
// is a word of the scratch memory, and a sum takes the room of three squares.
struct PairErrand : ErrandDefaults {
  static constexpr uint32_t kMostRoom = 512;
  using State = double;  // The limit.

  PairSearch search;
  uint32_t width = search.is_weighted() ? 3 : 1;
  uint32_t own_accounts = smaller(search.usual_end - search.usual_begin, kMostRoom / width);
  uint32_t first_own = search.first_of_busiest(own_accounts);

  ZF_HD uint32_t room() const { return own_accounts * width; }

  ZF_HD State start(const Asker& asker) const {
    for (uint32_t own = 0; own < own_accounts; ++own) {
      asker.scratch.word(own) = 0;
      if (search.is_weighted()) put_sum(asker.scratch, own, {});
    }
    return search.bins.reach;
  }
  ZF_HD static double limit(State last) { return last; }
  ZF_HD void offer(const Asker& asker, State /*last*/, Neighbour found) const {
    const uint32_t bin = search.bins.first.bin(found.square);
    if (bin == kNoBin) return;
    const uint32_t own = search.account(bin, asker.row, found.row) - first_own;
    if (own >= own_accounts) return search.add_pair(bin, asker.row, found.row);
    ++asker.scratch.word(own);
    if (!search.is_weighted()) return;
    ProductSum sum = get_sum(asker.scratch, own);
    sum.add(search.product(asker.row, found.row));
    put_sum(asker.scratch, own, sum);
  }
  ZF_HD void finish(const Asker& asker, State /*last*/) const {
    for (uint32_t own = 0; own < own_accounts; ++own) {
      const uint32_t pairs = asker.scratch.word(own);
      if (pairs > 0)
        search.add(first_own + own, pairs, search.is_weighted() ? get_sum(asker.scratch, own) : ProductSum{});
    }
  }

  ZF_HD static ProductSum get_sum(const Scratch& scratch, uint32_t own) {
    ProductSum sum;
    for (uint32_t word = 0; word < 3; ++word) sum.words[word] = bit_cast<uint64_t>(scratch.square(3 * own + word));
    return sum;
  }
  ZF_HD static void put_sum(const Scratch& scratch, uint32_t own, const ProductSum& sum) {
    for (uint32_t word = 0; word < 3; ++word) scratch.square(3 * own + word) = bit_cast<double>(sum.words[word]);
  }
};

// Unites all points within a limit of each other. A label may be stale, but equal ones always mean one group.
struct LinkErrand : ErrandDefaults {
  using State = double;  // The limit.

  double within;
  uint32_t* parents;
  const int32_t* cores;  // Unless null, only these rows are linked.

  ZF_HD bool is_linked(uint32_t row) const { return cores == nullptr || cores[row] != 0; }
  ZF_HD uint32_t label(uint32_t row) const { return is_linked(row) ? find_root(parents, row) : kNoRow; }
  ZF_HD uint32_t own_label(uint32_t row) const { return label(row); }

  ZF_HD State start(const Asker& asker) const { return is_linked(asker.row) ? within : -1; }
  ZF_HD static double limit(State own) { return own; }
  ZF_HD void offer(const Asker& asker, State own, Neighbour found) const {
    if (found.square <= own) unite(parents, asker.row, found.row);
  }
};

// One round of the search for a spanning tree. What a BridgeSearch keeps by position is by row here.
struct BridgeErrand : ErrandDefaults {
  struct State {
    Neighbour best;
    double floor;
    uint32_t component;
  };

  BridgeSearch search;

  ZF_HD uint32_t label(uint32_t row) const { return search.components[row]; }
  ZF_HD uint32_t own_label(uint32_t row) const { return label(row); }

  ZF_HD State start(const Asker& asker) const {
    const double shortest = search.shortest_of(label(asker.row));
    const double floor = search.needs_search(asker.row, shortest) ? search.floors[asker.row] : kInfinity;
    return {{shortest, kNoRow}, floor, label(asker.row)};
  }
  // A bridge from any point of the component bounds the search of all its points.
  ZF_HD double limit(State& state) const {
    const double shortest = search.shortest_of(state.component);
    if (shortest < state.best.square) state.best = {shortest, kNoRow};
    return state.floor <= state.best.square ? state.best.square : -1;
  }
  ZF_HD void offer(const Asker& asker, State& state, Neighbour found) const {
    found.square = larger(found.square, larger(search.core_at(asker.row), search.core_at(found.row)));
    if (!(found < state.best)) return;
    state.best = found;
    atomic_lower(&search.shortest[state.component], bit_cast<uint64_t>(found.square));
  }
  ZF_HD void finish(const Asker& asker, const State& state) const { search.record(asker.row, state.best); }
};

}  // namespace zf::spatial
