#pragma once

#include "across/links.h"
#include "across/share.h"

namespace zf::across {

// The groups of one rank's points alone, numbered from 1 by falling size and then by first point.
struct OwnGroups {
  HostArray<int32_t> group;
  HostArray<int32_t> size;
};

// Numbers the groups of all ranks in the same way, and writes the number and size for each of this rank's rows.
void number_groups(Team& team, const Share& share, const OwnGroups& own, const Fragments& fragments, int64_t min_size,
                   Numbers group, Numbers size);

}  // namespace zf::across
