// Numbers groups whose sizes are weights, on the host. numbering.h does so for counts of rows, on either backend.
#pragma once

#include <vector>

#include "base/span.h"

namespace zf::spatial {

struct GroupTotal {
  uint32_t size;
  uint32_t first_row;
};

// Each group's number from 1, by falling size and then first row.
std::vector<int32_t> rank_groups(const std::vector<GroupTotal>& groups);

// Changes groups that are numbered and sized by their rows to go by the rows' weights.
void weigh_groups(Span<const int32_t> weights, int32_t* group, int32_t* size);

}  // namespace zf::spatial
