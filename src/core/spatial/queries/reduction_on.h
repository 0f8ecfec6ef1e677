// The steps of a Reduction, written once for a Backend as in spatial/engine_on.h.
#pragma once

#include "spatial/queries/reduction.h"
#include "spatial/tree/build.h"

namespace zf::spatial {

// Reducers' columns in a backend's memory, for as long as this lives.
template <class Backend>
class PlacedColumns {
 public:
  PlacedColumns(Backend& backend, const Trees<Backend>& trees)
      : backend_(backend), points_(trees.points->view.count), queries_(trees.queries->view.count) {}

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

template <class Backend>
void reduce_within(Backend& backend, const Trees<Backend>& trees, OwnRow own_row, const Reduction& reduction) {
  const size_t radii = reduction.radii != nullptr ? trees.queries->view.count : 0;
  const auto limits = squares_within(backend, trees.ruler, {reduction.radii, radii});
  const auto run = [&](auto reducer) {
    using Search = Fold<decltype(reducer)>;
    Search fold{reducer,
                trees.ruler.square_within(reduction.radius),
                own_row == OwnRow::kLeftOut,
                reduction.ruler != nullptr ? *reduction.ruler : trees.ruler,
                radii > 0 ? limits.data() : nullptr,
                static_cast<typename Search::State*>(reduction.states)};
    PlacedColumns<Backend> placed(backend, trees);
    placed.place({Column::kResult, fold.states});
    for (const Column& column : fold.reducer.columns()) {
      if (column.role != Column::kResult || reduction.states == nullptr) placed.place(column);
    }
    backend.fold(trees.points->view, trees.queries->view, fold);
    placed.deliver();
  };
  for (const AnyReducer& reducer : reduction.reducers) std::visit(run, reducer);
}

template <class Backend, class Reducer>
void fold_batch(Backend& backend, Reducer reducer, Ruler ruler, const uint32_t* rows, NearestSearch search) {
  backend.for_each_task(search.batch_size, [=] ZF_LAMBDA(size_t list) {
    const size_t first = list * search.k;
    fold_list(reducer, ruler, rows[search.batch_begin + list], {search.columns.to + first, search.k},
              search.columns.dist + first);
  });
}

// The search is the ordinary one, so a reducer adds no instance of its kernels, and all reducers share it.
template <class Backend>
void reduce_nearest(Backend& backend, const Trees<Backend>& trees, OwnRow own_row, Reduction reduction) {
  PlacedColumns<Backend> placed(backend, trees);
  for (AnyReducer& reducer : reduction.reducers) {
    for (const Column& column : std::visit([](auto& one) { return one.columns(); }, reducer)) placed.place(column);
  }
  const TreeView& queries = trees.queries->view;
  const uint32_t k = reduction.k;
  const size_t leaves = larger<size_t>(Backend::kListedPairs / k / kLeafSize, 1);
  const auto to = backend.template array<int32_t>(smaller<size_t>(leaves * kLeafSize, queries.count) * k);
  const auto squares = backend.template array<double>(to.size());
  NearestSearch search{k, 0, own_row, kInfinity, {{1, Surface::kFlat, true}, to.data(), squares.data()}, k, 1};
  for (TreeView batch = queries; batch.first_leaf < queries.node_count; batch.first_leaf = batch.node_count) {
    batch.node_count = smaller<size_t>(batch.first_leaf + leaves, queries.node_count);
    search.batch_begin += search.batch_size;
    search.batch_size = backend.to_host(queries.nodes + batch.node_count - 1, 1)[0].end - search.batch_begin;
    backend.nearest(trees.points->view, batch, search);
    backend.wait();
    for (const AnyReducer& reducer : reduction.reducers) {
      std::visit([&](const auto& one) { fold_batch(backend, one, trees.ruler, queries.rows, search); }, reducer);
    }
  }
  placed.deliver();
}

}  // namespace zf::spatial
