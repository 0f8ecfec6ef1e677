// Nearest neighbours across MPI processes. All of them must call it together, with the same k, `self` and length.
#pragma once

#include "mpi/inputs.h"

namespace zf::mpi {

struct NearestRequest {
  uint32_t k;
  bool self;
  double max_length;
  bool wide;  // By ordinal and then query, as an R matrix, rather than the reverse.
  Numbers to;
  double* dist;
};

// For this process's queries, or else its points: the nearest among the points of all processes.
void nearest(Communicator& world, const OwnPoints& input, const OwnPoints* queries, const NearestRequest& request);

}  // namespace zf::mpi
