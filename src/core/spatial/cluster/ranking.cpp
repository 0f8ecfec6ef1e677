#include "spatial/cluster/ranking.h"

#include <algorithm>

#include "base/portable.h"

namespace zf::spatial {

std::vector<int32_t> rank_groups(const std::vector<GroupTotal>& groups) {
  std::vector<std::pair<uint64_t, uint32_t>> sorted(groups.size());
  for (uint32_t at = 0; at < groups.size(); ++at) {
    sorted[at] = {uint64_t{~groups[at].size} << 32 | groups[at].first_row, at};
  }
  std::sort(sorted.begin(), sorted.end());
  std::vector<int32_t> numbers(groups.size());
  for (size_t place = 0; place < sorted.size(); ++place)
    numbers[sorted[place].second] = static_cast<int32_t>(place + 1);
  return numbers;
}

void weigh_groups(Span<const int32_t> weights, int32_t* group, int32_t* size) {
  std::vector<GroupTotal> totals;
  for (uint32_t row = 0; row < weights.size(); ++row) {
    if (group[row] == kMissingInteger) continue;
    totals.resize(larger<size_t>(totals.size(), group[row]), {0, ~0U});
    GroupTotal& total = totals[group[row] - 1];
    total = {total.size + weights[row], smaller(total.first_row, row)};
  }
  const std::vector<int32_t> numbers = rank_groups(totals);
  for (size_t row = 0; row < weights.size(); ++row) {
    if (group[row] == kMissingInteger) continue;
    size[row] = static_cast<int32_t>(totals[group[row] - 1].size);
    group[row] = numbers[group[row] - 1];
  }
}

}  // namespace zf::spatial
