// The steps of a Reduction, written once for a Backend and an Index as in spatial/engine_on.h.
#pragma once

#include "spatial/engine.h"

namespace zf::spatial {

// Reducers' columns in a backend's memory, for as long as this lives.
template <class Backend>
class PlacedColumns {
 public:
  PlacedColumns(Backend& backend, const Subjects& subjects)
      : backend_(backend), points_(subjects.points.count), queries_(subjects.query_count()) {}

  void place(const Column& column) {
    const size_t bytes = column.cell_bytes * (column.role == Column::kOfPoints ? points_ : queries_);
    if (bytes == 0) return;
    if (column.role != Column::kResult) {
      return column.point_at(inputs_.emplace_back(backend_.input(column.cells, bytes)).data());
    }
    column.point_at(outputs_.emplace_back(backend_.output(column.cells, bytes)).data());
    if (column.cell_bytes > sizeof(double)) backend_.clear_gaps(outputs_.back());
  }

  void deliver() const { backend_.deliver(outputs_); }

 private:
  Backend& backend_;
  size_t points_;
  size_t queries_;
  std::vector<decltype(backend_.template input<char>(nullptr, 0))> inputs_;
  std::vector<decltype(backend_.template output<char>(nullptr, 0))> outputs_;
};

template <class Backend>
auto squares_within(Backend& backend, Ruler ruler, Span<const double> radii) ->
    typename Backend::template Array<double> {
  const auto radius_array = backend.input(radii.data(), radii.size());
  auto limit_array = backend.template array<double>(radii.size());
  const double* lengths = radius_array.data();
  double* limits = limit_array.data();
  backend.for_each(radii.size(), [=] ZF_LAMBDA(size_t query) { limits[query] = ruler.square_within(lengths[query]); });
  return limit_array;
}

template <class Backend, class Index>
void reduce_within(Backend& backend, const Index& index, const Subjects& subjects, const Reduction& reduction) {
  const size_t radii = reduction.radii != nullptr ? subjects.query_count() : 0;
  const auto limits = squares_within(backend, index.ruler(), {reduction.radii, radii});
  const auto run = [&](auto reducer) {
    using Search = Fold<decltype(reducer)>;
    Search fold{reducer,
                index.ruler().square_within(reduction.radius),
                subjects.own_row() == OwnRow::kLeftOut,
                reduction.ruler != nullptr ? *reduction.ruler : index.ruler(),
                radii > 0 ? limits.data() : nullptr,
                static_cast<typename Search::State*>(reduction.states)};
    PlacedColumns<Backend> placed(backend, subjects);
    placed.place({Column::kResult, fold.states});
    for (const Column& column : fold.reducer.columns()) {
      if (column.role != Column::kResult || reduction.states == nullptr) placed.place(column);
    }
    index.fold(fold);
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

// The search is the ordinary one, so a reducer adds no instance of its kernels, and all reducers share it.
template <class Backend, class Index>
void reduce_nearest(Backend& backend, const Index& index, const Subjects& subjects, Reduction reduction) {
  PlacedColumns<Backend> placed(backend, subjects);
  for (AnyReducer& reducer : reduction.reducers) {
    for (const Column& column : std::visit([](auto& one) { return one.columns(); }, reducer)) placed.place(column);
  }
  const uint32_t k = reduction.k;
  const NearestSearch search{
      k, 0, subjects.own_row(), index.ruler().ceiling, {{1, Surface::kFlat, true}, nullptr, nullptr}, k, 1};
  index.nearest_in_batches(Backend::kListedPairs, search, [&](const uint32_t* rows, const NearestSearch& batch) {
    for (const AnyReducer& reducer : reduction.reducers) {
      std::visit([&](const auto& one) { fold_batch(backend, one, index.ruler(), rows, batch); }, reducer);
    }
  });
  placed.deliver();
}

}  // namespace zf::spatial
