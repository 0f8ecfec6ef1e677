// From a grown tree to the stored one of model/tree.h: its thresholds, its header and the values in its leaves. Each
// backend's layout file calls these, and so writes the same bytes.
#pragma once

#include "forest/grow/growth.h"
#include "forest/model/cohorts.h"
#include "forest/model/tree.h"

namespace zf::forest {

// At least `low` and below `high`, even for adjacent, huge or infinite values.
ZF_HD double midway(double low, double high) {
  const double middle = low / 2 + high / 2;
  return middle >= low && middle < high ? middle : low;
}

// The last rank whose value is at most the threshold, which holds for `within` and not for `above`. Each look may miss
// the cache, so the first few interpolate, which is enough where values lie evenly.
ZF_HD uint32_t last_rank_within(const double* values, uint32_t within, uint32_t above, double threshold) {
  constexpr int kInterpolations = 8;
  for (int look = 0; above - within > 1; ++look) {
    uint32_t step = (above - within) / 2;
    if (look < kInterpolations && step > 8) {
      const double share = (threshold - values[within]) / (values[above] - values[within]);
      if (share >= 0 && share <= 1) step = 1 + static_cast<uint32_t>(share * (above - within - 2));
    }
    const uint32_t tried = within + step;
    (values[tried] <= threshold ? within : above) = tried;
  }
  return within;
}

// Writes a split for raw values, and its equal for ranks. The threshold lies midway between the
// node's own neighbouring values.
ZF_HD void finish_split(const GrownSplit& grown, uint32_t left_splits, const Field* fields, Split& stored,
                        RankSplit& ranked) {
  Split split{0, grown.column_and_flags, left_splits};
  const Field& field = fields[split.column()];
  const bool all_left = grown.lowest_right == UINT32_MAX;
  uint32_t limit = all_left ? field.distinct - 1 : grown.highest_left;
  if (field.is_factor()) {
    if (!all_left) limit += (grown.lowest_right - limit) / 2;
    split.rule = uint64_t{field.order_at} << 32 | limit;
  } else if (all_left) {
    split.rule = bit_cast<uint64_t>(+kInfinity);
  } else {
    const double threshold = midway(field.values[limit], field.values[grown.lowest_right]);
    split.rule = bit_cast<uint64_t>(threshold);
    // Rows out of bag have values between the neighbours.
    limit = last_rank_within(field.values, limit, grown.lowest_right, threshold);
  }
  stored = split;
  if (field.is_factor() || (field.has_missing && split.missing_left())) {
    ranked = {RankSplit::kByField, split.column_and_flags, limit, left_splits};
  } else {
    ranked = {field.word, field.mask << field.shift, limit << field.shift, left_splits};
  }
}

// `shares` are those of all the tree's mixed leaves, and `most_draws` those of its fullest leaf.
ZF_HD TreeHeader tree_header(const Training& training, uint32_t splits, uint32_t entries, uint32_t shares,
                             uint32_t most_draws) {
  const uint32_t outputs = training.response.outputs;
  TreeHeader header{splits,         (splits + 1) * (outputs - 1), training.table.order_words,
                    sizeof(double), bytes_for_draws(most_draws),  static_cast<int16_t>(training.vote_exponent)};
  if (holds_shares(training.response.target)) {
    header.extras = shares;
    header.leaf_bytes = shares == 0 && outputs <= 256 ? 1 : 4;
  }
  if (training.lists_rows()) {
    header.extras =
        static_cast<uint32_t>(divide_up(CohortLayout(header, outputs, entries).end - header.extras_at(), 8));
  }
  return header;
}

// What a leaf of values holds for one output: the mean over its draws. Several threads may share the entries, each
// taking those from `first` on, `stride` apart. The last two arguments then combine the threads' extents and sums.
template <class JoinExtents, class JoinSums>
ZF_HD double leaf_mean(const Training& training, Span<const Entry> entries, uint32_t output, size_t first,
                       size_t stride, const JoinExtents& join_extents, const JoinSums& join_sums) {
  Extent extent;
  for (size_t index = first; index < entries.size(); index += stride) {
    training.count(extent, entries[index]);
    extent.include(training.response.value(entries[index].row, output));
  }
  const Scale<int64_t> scale(join_extents(extent), Origin::middle);
  int64_t mass = 0;
  int64_t sum = 0;
  for (size_t index = first; index < entries.size(); index += stride) {
    mass += training.mass(scale, entries[index]);
    sum += training.sum(scale, entries[index], training.response.value(entries[index].row, output));
  }
  return scale.mean(join_sums(sum), join_sums(mass));
}

}  // namespace zf::forest
