// The steps of a Reduction, written once for a Backend and an Index as in spatial/engine_on.h.
#pragma once

#include <map>
#include <stdexcept>

#include "base/system.h"
#include "spatial/engine.h"

namespace zf::spatial {

template <class Backend>
class AtlasIndex;

// Reducers' columns in a backend's memory, for as long as this lives. Those that are one array of the caller's share a
// copy.
template <class Backend>
class PlacedColumns {
 public:
  PlacedColumns(Backend& backend, const Subjects& subjects)
      : backend_(backend), points_(subjects.points.count), queries_(subjects.query_count()) {}

  void place(const Column& column) {
    const size_t bytes = column.cell_bytes * (column.role == Column::kOfPoints ? points_ : queries_);
    if (bytes == 0) return;
    const char*& copy = copies_[{column.cells, bytes}];
    if (copy == nullptr && column.role != Column::kResult) {
      copy = inputs_.emplace_back(backend_.input(column.cells, bytes)).data();
    } else if (copy == nullptr) {
      copy = outputs_.emplace_back(backend_.output(column.cells, bytes)).data();
      if (column.cell_bytes > sizeof(double)) backend_.clear_gaps(outputs_.back());
    }
    column.point_at(copy);
  }

  void deliver() const { backend_.deliver(outputs_); }

 private:
  Backend& backend_;
  size_t points_;
  size_t queries_;
  std::map<std::pair<const char*, size_t>, const char*> copies_;
  std::vector<decltype(backend_.template input<char>(nullptr, 0))> inputs_;
  std::vector<decltype(backend_.template output<char>(nullptr, 0))> outputs_;
};

// Radii as limits on squares, in a backend's memory.
template <class Backend>
struct Limits {
  double common;
  typename Backend::template Array<double> by_query;

  // Null if the queries share `common`.
  const double* each() const { return by_query.size() > 0 ? by_query.data() : nullptr; }
};

template <class Backend>
Limits<Backend> squares_within(Backend& backend, Ruler ruler, Radii radii, size_t queries) {
  const size_t count = radii.each != nullptr ? queries : 0;
  const auto radius_array = backend.input(radii.each, count);
  Limits<Backend> limits{ruler.square_within(radii.common), backend.template array<double>(count)};
  const double* lengths = radius_array.data();
  double* squares = limits.by_query.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t query) { squares[query] = ruler.square_within(lengths[query]); });
  return limits;
}

template <class Backend, class Index>
void reduce_within(Backend& backend, const Index& index, const Subjects& subjects, const Reduction& reduction) {
  const auto limits = squares_within(backend, index.ruler(), reduction.radii, subjects.query_count());
  const auto run = [&](auto reducer) {
    using Reducer = decltype(reducer);
    using Search = Fold<Reducer>;
    Search fold{reducer,
                limits.common,
                subjects.own_row() == OwnRow::kLeftOut,
                reduction.ruler != nullptr ? *reduction.ruler : index.ruler(),
                limits.each(),
                static_cast<typename Search::State*>(reduction.states)};
    PlacedColumns<Backend> placed(backend, subjects);
    placed.place({Column::kResult, fold.states});
    for (const Column& column : fold.reducer.columns()) {
      if (column.role != Column::kResult || reduction.states == nullptr) placed.place(column);
    }
    if constexpr (Reducer::kTakesRadius && (Reducer::kRunsInAtlas || !std::is_same_v<Index, AtlasIndex<Backend>>)) {
      index.fold(fold);
    } else {
      throw std::logic_error("This reducer has no kernel for such a search.");
    }
    placed.deliver();
  };
  for (const AnyReducer& reducer : reduction.reducers) std::visit(run, reducer);
}

template <class Backend, class Reducer>
void fold_batch(Backend& backend, Reducer reducer, Ruler ruler, const uint32_t* rows, NearestSearch search) {
  backend.for_each_task(search.batch_size, [=] ZF_LAMBDA(size_t list) {
    const size_t first = list * search.k;
    const uint32_t row = rows[search.batch_begin + list];
    if (row != kNoRow)
      fold_list(reducer, ruler, row, {search.columns.to + first, search.k}, search.columns.dist + first);
  });
}

// Lists the k nearest by the ordinary search, and folds the lists. So a reducer adds no instance of the search's
// kernels, and all the reducers share one search.
template <class Backend, class Index>
void reduce_nearest(Backend& backend, const Index& index, const Subjects& subjects, Reduction reduction) {
  std::vector<AnyReducer>& reducers = reduction.reducers;
  const size_t together = reducers.size();
  reducers.insert(reducers.end(), reduction.sequels.begin(), reduction.sequels.end());
  PlacedColumns<Backend> placed(backend, subjects);
  for (AnyReducer& reducer : reducers) {
    for (const Column& column : std::visit([](auto& one) { return one.columns(); }, reducer)) placed.place(column);
  }
  const uint32_t k = reduction.k;
  const NearestSearch search{k, 0, subjects.own_row(), index.ruler().ceiling, {Ruler::of_squares(), nullptr, nullptr},
                             k, 1};
  const auto run = [&](size_t pairs, size_t first, size_t end) {
    index.nearest_in_batches(pairs, search, [&](const uint32_t* rows, const NearestSearch& batch) {
      for (size_t at = first; at < end; ++at) {
        std::visit([&](const auto& one) { fold_batch(backend, one, index.ruler(), rows, batch); }, reducers[at]);
      }
    });
  };
  // In a single batch, each reducer has finished all queries before the next starts.
  const auto run_all_at_once = [&] {
    constexpr size_t kBytesPerPair = sizeof(int32_t) + sizeof(double);
    if (subjects.query_count() * k > available_host_memory() / 2 / kBytesPerPair) return false;
    try {
      run(std::numeric_limits<size_t>::max(), 0, reducers.size());
    } catch (const MemoryError&) {
      return false;
    }
    return true;
  };
  if (reduction.sequels.empty() || !run_all_at_once()) {
    run(Backend::kListedPairs, 0, together);
    for (size_t at = together; at < reducers.size(); ++at) run(Backend::kListedPairs, at, at + 1);
  }
  placed.deliver();
}

}  // namespace zf::spatial
