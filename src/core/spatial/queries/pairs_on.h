// The steps of counting pairs, written once for both backends and both kinds of Index.
#pragma once

#include "spatial/engine.h"
#include "spatial/queries/pair_search.h"
#include "spatial/queries/pairs.h"

namespace zf::spatial {

template <class Backend, class Index>
PairTotals count_pairs(Backend& backend, const Index& index, const Subjects& subjects, const PairRequest& request) {
  const auto bins = static_cast<uint32_t>(request.breaks.size() - 1);
  std::vector<double> limits = request.breaks;
  for (double& limit : limits) limit = index.ruler().square_within(limit);
  const auto limit_array = backend.to_array(limits);
  const auto totals = backend.template filled<uint64_t>(bins, 0);
  index.count_pairs({limit_array.data(), bins, subjects.queries == nullptr, totals.data()});
  return {backend.to_host(totals.data(), bins)};
}

}  // namespace zf::spatial
