// What a backend is asked when it counts pairs, and where its answers go.
#pragma once

#include "spatial/queries/pair_sieve.h"
#include "spatial/queries/pair_weights.h"
#include "spatial/queries/searches.h"

namespace zf::spatial {

// Adds each pair to an account: that of its bin, in the layer of its weights. The accounts lie layer by layer.
struct PairSearch {
  PairBins bins;
  PairSieve sieve;
  bool same_points;  // Then a query counts only the positions after its own.
  SplitWeights weights;
  SplitWeights query_weights;
  uint32_t accounts;
  uint32_t usual_begin;  // The accounts that most pairs go to.
  uint32_t usual_end;
  uint64_t* pairs;
  ProductSum* sums;  // Null without weights.

  ZF_HD bool is_weighted() const { return sums != nullptr; }
  ZF_HD bool is_plain() const { return !is_weighted() && bins.binning == SecondBinning::kNone; }

  ZF_HD uint32_t account(uint32_t bin, uint32_t query, uint32_t point) const {
    return is_weighted() ? (query_weights.bands[query] + weights.bands[point]) * bins.count() + bin : bin;
  }
  ZF_HD ProductSum product(uint32_t query, uint32_t point) const {
    return ProductSum::of(query_weights.digits[query], weights.digits[point]);
  }

  // For any thread at any time.
  ZF_HD void add(uint32_t account, uint64_t count, const ProductSum& sum) const {
    atomic_add(pairs + account, count);
    if (is_weighted()) sums[account].add_atomically(sum);
  }
  ZF_HD void add_pair(uint32_t bin, uint32_t query, uint32_t point) const {
    add(account(bin, query, point), 1, is_weighted() ? product(query, point) : ProductSum{});
  }

  // The first of so many usual accounts, for memory that cannot hold them all. The outer bins have the most pairs.
  ZF_HD uint32_t first_of_busiest(uint32_t count) const {
    const uint32_t layers = (usual_end - usual_begin) / bins.count();
    const uint32_t spare_layers = layers - divide_up(count, bins.count());
    return usual_end - spare_layers / 2 * bins.count() - count;
  }
};

}  // namespace zf::spatial
