// Friends-of-friends across MPI processes. All of them must call it together, with the same length and least size.
#pragma once

#include "mpi/inputs.h"

namespace zf::mpi {

// Friends-of-friends over the points of all processes. Writes the group and the size of each of this process's.
void friends(Communicator& world, const spatial::Points& input, double length, int64_t min_size, Numbers group,
             Numbers size);

}  // namespace zf::mpi
