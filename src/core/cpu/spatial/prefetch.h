// Readies the CPU's cache for a list of neighbours that is about to be written.
#pragma once

#include "spatial/queries/searches.h"

namespace zf::cpu {

// The result's rows are scattered, so their cache misses are started well before they are written.
inline void prefetch_ordinals(const spatial::NearestSearch& search, uint32_t query_row) {
  const uint32_t ordinals = smaller(search.k - search.first_ordinal, 32U);
  for (uint32_t ordinal = 0; ordinal < ordinals; ordinal += search.ordinal_stride == 1 ? 7 : 1) {
    const size_t at = query_row * search.query_stride + ordinal * search.ordinal_stride;
    if (search.columns.to != nullptr) __builtin_prefetch(search.columns.to + at, 1);
    if (search.columns.dist != nullptr) __builtin_prefetch(search.columns.dist + at, 1);
  }
}

}  // namespace zf::cpu
