// Gives groups that span MPI processes the numbers that one process would. All of them must call it together.
#pragma once

#include "mpi/inputs.h"
#include "mpi/links.h"

namespace zf::mpi {

// The groups of one process's points alone: each point's first, and there the size, which is 0 at the other points.
struct OwnGroups {
  HostArray<uint32_t> first;
  HostArray<int32_t> size;
};

// Numbers the groups of all processes by falling size and then first row, and writes the number and size for each of
// this process's rows. `route` is the one that took the rows to their shares.
void number_groups(Communicator& world, const Route& route, OwnGroups own, const Fragments& fragments, int64_t min_size,
                   Numbers group, Numbers size);

}  // namespace zf::mpi
