// Core distances, for HDBSCAN and the spanning tree: how far each point must reach to hold a Crowd, itself included.
// For a Backend and an Index as in engine_on.h.
#pragma once

#include "spatial/engine.h"

namespace zf::spatial {

// Writes the square at which the weights in each list reach `enough`, or else infinity. Returns whether any full list
// falls short.
template <class Backend>
bool weigh_batch(Backend& backend, const uint32_t* rows, NearestSearch batch, const int32_t* weights, uint32_t enough,
                 double* squares) {
  const auto flag_array = backend.template filled<uint32_t>(1, 0xFF);
  uint32_t* all_known = flag_array.data();
  backend.for_each_task(batch.batch_size, [=] ZF_LAMBDA(size_t list) {
    const uint32_t row = rows[batch.batch_begin + list];
    if (row == kNoRow) return;
    squares[row] = kInfinity;
    uint32_t weight = 0;
    for (size_t at = list * batch.k; at < (list + 1) * batch.k; ++at) {
      if (batch.columns.to[at] == kMissingInteger) return;
      weight += weights[batch.columns.to[at] - 1];
      if (weight < enough) continue;
      squares[row] = batch.columns.dist[at];
      return;
    }
    atomic_lower(all_known, 0U);
  });
  return backend.to_host(all_known, 1)[0] == 0;
}

// The squares by row, which are infinite where a group of `by` has too few points.
template <class Backend, class Index>
auto core_squares(Backend& backend, const Index& index, uint32_t count, Crowd crowd) ->
    typename Backend::template Array<double> {
  auto square_array = backend.template array<double>(count);
  double* squares = square_array.data();
  const uint32_t enough = crowd.min_points;
  const uint32_t most = smaller(enough, count);
  const double limit = index.ruler().ceiling;
  const Ruler in_squares = Ruler::of_squares();
  if (crowd.weights == nullptr) {
    index.nearest({most, most - 1, OwnRow::kFirst, limit, {in_squares, nullptr, squares}, 1, 1});
    backend.wait();
    backend.for_each(count, [=] ZF_LAMBDA(size_t row) {
      if (most < enough || bit_cast<uint64_t>(squares[row]) == kMissingRealBits) squares[row] = kInfinity;
    });
    return square_array;
  }
  // Where the weights are populations, a few rows hold thousands. So the lists start short, and grow if they must.
  constexpr uint64_t kFirstLength = 32;
  const auto weights = backend.input(crowd.weights, count);
  bool falls_short = true;
  for (uint64_t length = kFirstLength; falls_short; length *= 4) {
    const auto k = static_cast<uint32_t>(smaller<uint64_t>(length, most));
    falls_short = false;
    index.nearest_in_batches(Backend::kListedPairs, {k, 0, OwnRow::kFirst, limit, {in_squares, nullptr, nullptr}, k, 1},
                             [&](const uint32_t* rows, const NearestSearch& batch) {
                               if (weigh_batch(backend, rows, batch, weights.data(), enough, squares))
                                 falls_short = k < most;
                             });
  }
  return square_array;
}

}  // namespace zf::spatial
