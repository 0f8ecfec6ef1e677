#pragma once

#include "across/inputs.h"

namespace zf::across {

struct NearestRequest {
  uint32_t k;
  bool self;
  double max_length;
  bool wide;  // By rank and then query, as an R matrix, rather than the reverse.
  Numbers to;
  double* dist;
};

// For this rank's queries, or else its points: the nearest among the points of all ranks.
void nearest(Team& team, const RankPoints& input, const RankPoints* queries, const NearestRequest& request);

}  // namespace zf::across
