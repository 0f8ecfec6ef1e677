#pragma once

#include "across/inputs.h"
#include "across/links.h"

namespace zf::across {

// The groups of one rank's points alone: each point's first, and there the size, which is 0 at the other points.
struct OwnGroups {
  HostArray<uint32_t> first;
  HostArray<int32_t> size;
};

// Numbers the groups of all ranks by falling size and then first row, and writes the number and size for each of this
// rank's rows. `route` is the one that took the rows to their shares.
void number_groups(Team& team, const Route& route, OwnGroups own, const Fragments& fragments, int64_t min_size,
                   Numbers group, Numbers size);

}  // namespace zf::across
