#include "spatial/queries/pair_sieve.h"

#include <algorithm>
#include <cmath>

namespace zf::spatial {
namespace {

// One table. Its values are multiples of `unit`, which are squared for the edges unless `unit` is 0.
struct Table {
  const Edges& edges;
  double unit;
  double top;
  double margin;

  double steps() const { return (PairSieve::kSteps - 1) / top; }

  // The steps that start under `trusted_from` are in doubt.
  void fill(double trusted_from, uint16_t* entries) const {
    const auto slot_from = [&](uint32_t slot, double value) {
      const double exact = unit != 0 ? (value * unit) * (value * unit) : smaller(value, 1.0);
      while (slot <= edges.bins && edges.limits[slot] < exact) ++slot;
      return slot;
    };
    const double length = 1 / steps();
    uint32_t least = 0;
    uint32_t most = 0;
    for (uint32_t step = 0; step < PairSieve::kSteps; ++step) {
      const double start = step * length - margin;
      least = slot_from(least, larger(start, 0.0));
      most = slot_from(most, (step + 1) * length + margin);
      const bool is_sure = least == most && start > trusted_from;
      entries[step] = !is_sure ? PairSieve::kDoubt : least - 1 < edges.bins ? least - 1 : PairSieve::kOutside;
    }
  }
};

}  // namespace

std::vector<uint16_t> plan_sieve(const PairBins& bins, double diameter, PairSieve& sieve) {
  const auto longest = [&](double limit) { return smaller(std::sqrt(limit), diameter); };
  const double reach = longest(bins.reach);
  // With as many bins as steps, every step has an edge.
  if (bins.own_axes == 0 || !(reach > 0x1p-450 && reach < kInfinity) ||
      larger(bins.first.bins, bins.second.bins) > PairSieve::kSteps) {
    return {};
  }
  sieve.scale = 1 / reach;
  const double margin = bins.own_axes <= 3 ? 0x1p-17 : 0x1p-16;
  const auto lengths = [&](const Edges& edges) {
    return Table{edges, reach, larger(longest(edges.last) / reach, 0x1p-10) + 2 * margin, margin};
  };
  std::vector<uint16_t> tables(size_t{2} * PairSieve::kSteps);
  const Table first = lengths(bins.first);
  // Coincident points are always in doubt.
  first.fill(bins.binning == SecondBinning::kCosine ? PairSieve::kShortestTilt : 0, tables.data());
  sieve.most_square = static_cast<float>((1 + 2 * margin) * (1 + 2 * margin));
  sieve.most_first = static_cast<float>(first.top * first.top);
  sieve.first_steps = static_cast<float>(first.steps());
  if (bins.binning == SecondBinning::kNone) return tables;
  const Table second = bins.binning == SecondBinning::kDepth
                           ? lengths(bins.second)
                           : Table{bins.second, 0, 1, margin / PairSieve::kShortestTilt};
  second.fill(-kInfinity, tables.data() + PairSieve::kSteps);
  sieve.most_depth = static_cast<float>(second.top * second.top);
  sieve.second_steps = static_cast<float>(second.steps());
  return tables;
}

}  // namespace zf::spatial
