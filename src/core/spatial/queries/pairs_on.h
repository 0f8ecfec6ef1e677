// The steps of counting pairs, written once for both backends and both kinds of Index.
#pragma once

#include "spatial/engine.h"
#include "spatial/queries/pair_search.h"
#include "spatial/queries/pairs.h"

namespace zf::spatial {

// Owns the arrays of a SplitWeights.
template <class Backend>
struct WeightArrays {
  typename Backend::template Array<int64_t> digits;
  typename Backend::template Array<uint8_t> bands;

  SplitWeights view() const { return {digits.data(), bands.data()}; }
};

// `rows` has the row at each position, or is null if they are the same.
template <class Backend>
WeightArrays<Backend> split_weights(Backend& backend, const double* weights, size_t count, WeightScale scale,
                                    const uint32_t* rows) {
  WeightArrays<Backend> split{backend.template array<int64_t>(count), backend.template array<uint8_t>(count)};
  const auto input = backend.input(weights, weights != nullptr ? count : 0);
  const double* values = weights != nullptr ? input.data() : nullptr;
  int64_t* digits = split.digits.data();
  uint8_t* bands = split.bands.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t at) {
    const SplitWeight weight = scale.split(values == nullptr ? 1 : values[rows != nullptr ? rows[at] : at]);
    digits[at] = weight.digits;
    bands[at] = static_cast<uint8_t>(weight.band);
  });
  return split;
}

template <class Backend, class Index>
PairTotals count_pairs(Backend& backend, const Index& index, const Subjects& subjects, const PairRequest& lengths) {
  const PairRequest request = lengths.in_squares(index.ruler());
  const auto bins = static_cast<uint32_t>(request.bins());
  PairSearch search{};
  search.bins = request.view_bins();
  search.same_points = subjects.queries == nullptr;
  search.accounts = static_cast<uint32_t>(request.layers()) * bins;
  search.usual_begin = (request.scale.first_usual + request.query_scale.first_usual) * bins;
  search.usual_end = (request.scale.last_usual + request.query_scale.last_usual + 1) * bins;

  std::vector<uint16_t> tables;
  if constexpr (Index::kSievesPairs) {
    if (!request.is_plain() || Backend::kSievesPlainPairs) {
      tables = plan_sieve(search.bins, index.diameter(), search.sieve);
    }
  }
  const auto table_array = backend.to_array(tables);
  const auto limits = backend.to_array(request.breaks);
  const auto second_limits = backend.to_array(request.second_breaks);
  search.sieve.tables = tables.empty() ? nullptr : table_array.data();
  search.bins.first.limits = limits.data();
  search.bins.second.limits = second_limits.data();

  const auto pairs = backend.template filled<uint64_t>(search.accounts, 0);
  const auto sums = backend.template filled<ProductSum>(request.is_weighted() ? search.accounts : 0, 0);
  search.pairs = pairs.data();
  WeightArrays<Backend> weights;
  WeightArrays<Backend> query_weights;
  if (request.is_weighted()) {
    weights = split_weights(backend, request.weights, subjects.points.count, request.scale, index.point_rows());
    if (!search.same_points) {
      query_weights = split_weights(backend, request.query_weights, subjects.query_count(), request.query_scale,
                                    index.query_rows());
    }
    search.weights = weights.view();
    search.query_weights = search.same_points ? weights.view() : query_weights.view();
    search.sums = sums.data();
  }
  index.count_pairs(search);
  return request.totals(backend.to_host(pairs.data(), pairs.size()), backend.to_host(sums.data(), sums.size()));
}

}  // namespace zf::spatial
