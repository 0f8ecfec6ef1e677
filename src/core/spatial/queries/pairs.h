// A request to count pairs by bins, and its answer. The pointers are to the caller's memory.
#pragma once

#include <map>
#include <vector>

#include "spatial/queries/pair_bins.h"
#include "spatial/queries/pair_weights.h"
#include "spatial/space/space.h"

namespace zf::spatial {

// Each bin's number of pairs, and the exact sum of their weights. Bins that differ only in the second binning lie side
// by side.
struct PairTotals {
  std::vector<uint64_t> pairs;
  std::map<int32_t, std::vector<ProductSum>> sums{};  // By the power of two that they count in, and then by bin.

  // Takes in the totals of other pairs in the same bins, whatever their weights. Nothing is rounded.
  void add(const PairTotals& other);
  // The double nearest to the sum of a bin's products, which may be infinite.
  double weight(size_t bin) const;
};

struct PairRequest {
  std::vector<double> breaks;
  const double* weights = nullptr;        // By row of the points, all finite. Null stands for weights of 1.
  const double* query_weights = nullptr;  // Likewise, if the queries are other points.
  SecondBinning second = SecondBinning::kNone;
  std::vector<double> second_breaks{};  // Depths or cosines.
  Sight sight = Sight::kAxis;

  // api::count_pairs() works the rest out, once for all the pieces of a job.
  int own_axes = 0;  // Those before the axes that keep groups apart.
  bool skips_coincident = false;
  WeightScale scale{};
  WeightScale query_scale{};

  bool is_weighted() const { return weights != nullptr || query_weights != nullptr; }
  bool is_plain() const { return !is_weighted() && second == SecondBinning::kNone; }
  size_t second_bins() const { return second == SecondBinning::kNone ? 1 : second_breaks.size() - 1; }
  size_t bins() const { return (breaks.size() - 1) * second_bins(); }
  size_t layers() const { return size_t{scale.bands} + query_scale.bands - 1; }

  // The same with limits on squares in place of lengths.
  PairRequest in_squares(const Ruler& ruler) const;
  // For a request in squares: no pair with a greater square is in a bin.
  double reach() const;
  // For a request in squares too. The view points to this request's own limits.
  PairBins view_bins() const;
  // From the accounts of a PairSearch.
  PairTotals totals(const std::vector<uint64_t>& pairs, const std::vector<ProductSum>& sums) const;
};

}  // namespace zf::spatial
