// A Reducer folds each query's neighbours into a few numbers, so that no list of pairs is kept. It is written once, and
// listed in reduction.h. Both backends then run it, whole or in pieces, over a radius or the k nearest. It has:
//
//   State                          what one query has gathered so far; plain data
//   State start(query)             `query` is a row, as are all indices of columns
//   void start_in(state, query)    the same in a new state; only if that kIsLarge
//   void pair(state, Pair)         takes in one neighbour
//   void whole_node(state, count)  takes in so many unseen; only if kTakesNodes
//   void merge(state, other)       takes in the state that the same query reached among other points
//   void finish(query, state)      writes the results
//   void fold_list(query, to)      does all that for a list of the nearest; only if kFoldsListsItself
//   std::vector<Column> columns()  every array that it reads or writes, which is also its footprint
//   double pair_nanoseconds()      what pair() costs one CPU thread, for "auto"
//
// Neighbours within a radius come in any order, and split between states in any way. The results must not depend on
// either. The k nearest come nearest first, to one state.
#pragma once

#include <functional>

#include "base/span.h"
#include "spatial/queries/searches.h"

namespace zf::spatial {

// A Reducer inherits these, and hides those that it wants otherwise.
struct ReducerDefaults {
  // Whether it needs only the number of neighbours, so that a node within the radius can be taken without a look.
  static constexpr bool kTakesNodes = false;
  // Whether a GPU has a kernel for each padded number of axes. If not, it has them for 3, 4 and 8 only, and searches a
  // copy of the trees with axes of zeros added. That keeps the build short.
  static constexpr bool kHasKernelForEachWidth = false;
  // A reducer spares further kernels by saying where it is never run over a radius: at all, in an atlas, or in fewer
  // than so many axes.
  static constexpr bool kTakesRadius = true;
  static constexpr bool kRunsInAtlas = true;
  static constexpr int kFewestAxes = 1;
  static constexpr bool kFoldsListsItself = false;

  // Whether further neighbours may be passed over.
  template <class State>
  ZF_HD static bool is_done(const State& /*state*/) {
    return false;
  }
};

// A neighbour's row, and its squared distance, which the ruler turns into a length.
struct Pair : Neighbour {
  const Ruler& ruler;
};

// One of a reducer's arrays. An engine copies it to where the work is, and points the reducer at the copy.
struct Column {
  enum Role : uint8_t { kOfPoints, kOfQueries, kResult };

  Role role;
  size_t cell_bytes;  // 0 if the reducer's pointer is null.
  char* cells;
  std::function<void(const char*)> point_at;

  template <class T>
  Column(Role role, T*& pointer)
      : role(role),
        cell_bytes(pointer != nullptr ? sizeof(T) : 0),
        cells(const_cast<char*>(reinterpret_cast<const char*>(pointer))),
        point_at([&pointer](const char* copy) { pointer = reinterpret_cast<T*>(const_cast<char*>(copy)); }) {}
};

// A GPU would copy a large state through its registers, and spill them. Its driver then sets that much more memory
// aside for every thread that the card can hold, for good.
template <class State>
constexpr bool kIsLarge = sizeof(State) > 1024;

template <class State>
ZF_HD void copy_state(State& to, const State& from) {
#ifdef __CUDA_ARCH__
  if constexpr (kIsLarge<State>) {
#pragma unroll 1
    for (size_t at = 0; at < sizeof(State); ++at) {
      reinterpret_cast<char*>(&to)[at] = reinterpret_cast<const char*>(&from)[at];
    }
    return;
  }
#endif
  to = from;
}

// A reducer at work on all points within a limit. Its pointers are to a backend's memory.
template <class Reducer>
struct Fold {
  using State = typename Reducer::State;

  Reducer reducer;
  double limit;
  bool skips_own = false;  // Only if the points are their own queries.
  Ruler ruler{};
  const double* limits = nullptr;  // By query, in place of `limit`.
  State* states = nullptr;         // By query. Unless null, it gets the states, and nothing is finished.

  ZF_HD double limit_of(uint32_t query) const { return limits != nullptr ? limits[query] : limit; }

  // `skipped` is the query's own position if it must not count itself, and otherwise kNoRow. whole_node() takes in the
  // node's other points, and without() clears that position from a mask of a leaf's points.
  ZF_HD void whole_node(State& state, const Node& node, uint32_t skipped) const {
    reducer.whole_node(state, node.size() - (skipped - node.begin < node.size() ? 1 : 0));
  }
  ZF_HD static uint32_t without(uint32_t skipped, const Node& leaf, uint32_t mask) {
    return skipped - leaf.begin < kLeafSize ? mask & ~(1U << (skipped - leaf.begin)) : mask;
  }

  ZF_HD void end(uint32_t query, const State& state) const {
    if (states == nullptr) return reducer.finish(query, state);
    copy_state(states[query], state);
  }
};

// Folds a list of the k nearest, whose rows count from 1. In a small group of `by` it ends early, with R's NA.
template <class Reducer>
ZF_HD void fold_list(const Reducer& reducer, [[maybe_unused]] const Ruler& ruler, uint32_t query,
                     Span<const int32_t> to, [[maybe_unused]] const double* squares) {
  size_t found = to.size();
  while (found > 0 && to[found - 1] == kMissingInteger) --found;
  if constexpr (Reducer::kFoldsListsItself) {
    reducer.fold_list(query, to.slice(0, found));
  } else {
    typename Reducer::State state = reducer.start(query);
    for (size_t at = 0; at < found && !reducer.is_done(state); ++at) {
      reducer.pair(state, {{squares[at], static_cast<uint32_t>(to[at] - 1)}, ruler});
    }
    reducer.finish(query, state);
  }
}

}  // namespace zf::spatial
