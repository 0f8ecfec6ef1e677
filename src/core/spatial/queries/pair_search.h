// What a backend is asked when it counts pairs, and where its answers go.
#pragma once

#include "spatial/queries/searches.h"

namespace zf::spatial {

// Adds to totals[b] the pairs whose square is above limits[b] and at most limits[b + 1].
struct PairSearch {
  const double* limits;
  uint32_t bins;
  bool same_points;  // Then a query counts only the positions after its own.
  uint64_t* totals;

  // How many limits lie below the square, if that is known to be from `least` to `most`: its bin plus 1.
  ZF_HD uint32_t slot(double square, uint32_t least, uint32_t most) const {
    while (least < most) {
      const uint32_t middle = (least + most) / 2;
      if (limits[middle] < square) {
        least = middle + 1;
      } else {
        most = middle;
      }
    }
    return least;
  }
  ZF_HD uint32_t slot(double square) const { return slot(square, 0, bins + 1); }
};

}  // namespace zf::spatial
