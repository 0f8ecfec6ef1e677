#pragma once

#include "across/inputs.h"
#include "across/links.h"

namespace zf::across {

// The groups of one rank's points alone, numbered from 1. The size is negated at a group's first point.
struct OwnGroups {
  HostArray<int32_t> group;
  HostArray<int32_t> marked_size;
};

// Numbers the groups of all ranks by falling size and then first row, and writes the number and size for each of this
// rank's rows. `route` is the one that took the rows to their shares.
void number_groups(Team& team, const Route& route, OwnGroups own, const Fragments& fragments, int64_t min_size,
                   Numbers group, Numbers size);

}  // namespace zf::across
