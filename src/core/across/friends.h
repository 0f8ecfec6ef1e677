#pragma once

#include "across/inputs.h"

namespace zf::across {

// Friends-of-friends over the points of all ranks. Writes the group and the size of each of this rank's.
void friends(Team& team, const spatial::Points& input, double length, int64_t min_size, Numbers group, Numbers size);

}  // namespace zf::across
