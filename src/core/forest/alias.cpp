#include "forest/alias.h"

#include <algorithm>
#include <numeric>

namespace zf::forest {

void fill_aliases(Span<const double> weights, Span<AliasCell> cells) {
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  const auto heaviest = static_cast<uint32_t>(std::max_element(weights.begin(), weights.end()) - weights.begin());
  // How many cells' worth of each item is still to be placed.
  std::vector<double> unplaced(weights.size());
  std::vector<uint32_t> small;
  std::vector<uint32_t> large;
  for (uint32_t item = 0; item < weights.size(); ++item) {
    unplaced[item] = weights[item] / mean;
    (unplaced[item] < 1 ? small : large).push_back(item);
    // Rounding leaves a few items unpaired. They keep their whole cell, unless they must never be picked.
    cells[item] = {0, weights[item] > 0 ? item : heaviest};
  }
  while (!small.empty() && !large.empty()) {
    const uint32_t item = small.back();
    const uint32_t other = large.back();
    small.pop_back();
    cells[item] = {static_cast<uint32_t>(unplaced[item] * 0x1p32), other};
    unplaced[other] = (unplaced[other] + unplaced[item]) - 1;
    if (unplaced[other] >= 1) continue;
    large.pop_back();
    small.push_back(other);
  }
}

}  // namespace zf::forest
