#include "forest/grow/bag.h"

#include <algorithm>
#include <cmath>

#include "forest/targets/target.h"

namespace zf::forest {

Bags::Bags(const Response& response, const Sampling& sampling) : sampling_(sampling) {
  const size_t row_count = response.rows();
  const bool by_class = sampling.balance && form_of(response.target) == Form::label;
  const auto stratum_of = [&](size_t row) { return by_class ? response.label(row) : 0; };

  std::vector<uint32_t> next(by_class ? response.outputs : 1);
  if (by_class || !response.weights.empty()) {
    for (size_t row = 0; row < row_count; ++row) next[stratum_of(row)] += response.is_drawable(row) ? 1 : 0;
  } else {
    next[0] = static_cast<uint32_t>(row_count);
  }

  uint32_t smallest = UINT32_MAX;
  starts_.push_back(0);
  for (uint32_t& slot : next) {
    const uint32_t size = slot;
    slot = starts_.back();
    if (size == 0) continue;
    smallest = smaller(smallest, size);
    starts_.push_back(slot + size);
  }
  draws_per_stratum_ = larger(1U, static_cast<uint32_t>(std::llround(sampling.fraction * smallest)));

  if (!by_class && starts_.back() == row_count) return;
  rows_.resize(starts_.back());
  for (size_t row = 0; row < row_count; ++row) {
    if (response.is_drawable(row)) rows_[next[stratum_of(row)]++] = static_cast<uint32_t>(row);
  }
}

Bagger Bags::bagger() const {
  const auto strata = static_cast<uint32_t>(starts_.size() - 1);
  const uint32_t* rows = rows_.empty() ? nullptr : rows_.data();
  return {sampling_.seed, sampling_.replace, strata, draws_per_stratum_, starts_.data(), rows};
}

double Bags::expected_entries() const {
  double entries = 0;
  for (size_t stratum = 0; stratum + 1 < starts_.size(); ++stratum) {
    const double rows = starts_[stratum + 1] - starts_[stratum];
    entries += sampling_.replace ? -rows * std::expm1(-(draws_per_stratum_ / rows)) : draws_per_stratum_;
  }
  return entries;
}

void Bags::count_draws(int64_t tree, Span<uint8_t> counts) const {
  std::fill(counts.begin(), counts.end(), 0);
  const Bagger source = bagger();
  for (uint32_t pair = 0; pair < source.pairs(); ++pair) {
    source.draw_pair(static_cast<uint32_t>(tree), pair, [&](uint32_t row) { ++counts[row]; });
  }
}

}  // namespace zf::forest
