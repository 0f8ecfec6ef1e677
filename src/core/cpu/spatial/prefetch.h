#pragma once

#include "spatial/searches.h"

namespace zf::cpu {

// The result's rows are scattered, so their cache misses are started well before they are written.
inline void prefetch_ranks(const spatial::NearestSearch& search, uint32_t query_row) {
  const uint32_t ranks = smaller(search.k - search.first_rank, 32U);
  for (uint32_t rank = 0; rank < ranks; rank += search.rank_stride == 1 ? 7 : 1) {
    const size_t at = query_row * search.query_stride + rank * search.rank_stride;
    if (search.columns.to != nullptr) __builtin_prefetch(search.columns.to + at, 1);
    if (search.columns.dist != nullptr) __builtin_prefetch(search.columns.dist + at, 1);
  }
}

}  // namespace zf::cpu
