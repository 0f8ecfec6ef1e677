// What one pass over a node's rows tells of it, and what each row then adds to the sums that its cuts are scored by.
#pragma once

#include <algorithm>
#include <vector>

#include "base/span.h"
#include "cpu/forest/relabel.h"

namespace zf::cpu {

// How many entries ahead of its use a row is fetched.
inline constexpr size_t kPrefetchDistance = 24;

// A row's contribution, or a sum of them. `value` is the one channel of Form::value, or the mass of the first class.
template <class Sum>
struct alignas(4 * sizeof(Sum)) Tally {
  Sum draws;
  Sum mass;
  Sum value;
  Sum channel;  // of a single row, among more than two classes; or the marked draws of relabelled rows

  Tally& operator+=(const Tally& other) {
    draws += other.draws;
    mass += other.mass;
    value += other.value;
    channel += other.channel;
    return *this;
  }
};

// What rows add to the channels under Form::values, or with several pairs of labels: `count` sums for each row, side by
// side. Otherwise there are none.
template <class Sum>
struct RowSums {
  const Sum* sums = nullptr;
  size_t count = 0;

  // Adds row `index`, whose tally this is, to a node's channels. Under Form::label that is its mass to one of them.
  void add_to(Sum* channels, size_t index, const Tally<Sum>& tally) const {
    if (count == 0) channels[tally.channel] += tally.mass;
    for (size_t channel = 0; channel < count; ++channel) channels[channel] += sums[index * count + channel];
  }
};

// Describes the node that survey() was last given. Only the classes that occur in it get a channel.
class NodeSurvey {
 public:
  explicit NodeSurvey(const forest::Training& training)
      : training_(training), channel_of_(training.labels(), kAbsent) {}

  void survey(Span<const forest::Entry> rows) {
    entries = rows;
    for (const uint16_t label : classes) channel_of_[label] = kAbsent;
    classes.clear();
    if (training_.counts_classes() && training_.labels() <= 32) {
      count_few_classes();
    } else {
      measure();
    }
    for (size_t channel = 0; channel < classes.size(); ++channel) channel_of_[classes[channel]] = channel;
  }

  // Under Form::relabelled, must come between survey() and the search. False if the target does not let the node split.
  bool relabel(uint32_t depth) {
    relabelling = entries.size() <= forest::kExactRows ? labels_.fill<int32_t>(training_, entries, extent, depth)
                                                       : labels_.fill<int64_t>(training_, entries, extent, depth);
    return relabelling.may_split;
  }

  const forest::Labels<int32_t>& exact_labels() const { return labels_.view<int32_t>(); }

  uint32_t channel(forest::Entry entry) const { return channel_of_[entry.label]; }
  uint32_t channels() const { return static_cast<uint32_t>(classes.size()) + training_.fixed_channels(); }

  // The channels that are summed apart from the tallies: none if a tally's `value` tells all.
  size_t separate_channels() const {
    return channels() > 2 || training_.form() == forest::Form::values ? channels() : 0;
  }

  // Here and in row_sums(), pass the node's own entries and not copies: an entry's address is how its labels are found.
  template <class Sum>
  Tally<Sum> tally(const forest::Scale<Sum>& scale, const forest::Entry& entry) const {
    if (training_.relabels()) {
      const forest::Labels<Sum>& labels = labels_.view<Sum>();
      const uint32_t place = place_of(entry);
      const auto marks = static_cast<Sum>(forest::Counts::marks(static_cast<uint32_t>(labels.counts(place))));
      return {entry.count, labels.mass(place, 0), labels.value(place, 0), marks};
    }
    Tally<Sum> tally{entry.count, training_.mass(scale, entry), 0, 0};
    if (training_.form() == forest::Form::value) tally.value = training_.sum(scale, entry, training_.number(entry));
    if (training_.has_labels()) {
      tally.channel = channel_of_[entry.label];
      tally.value = tally.mass & -static_cast<Sum>(tally.channel == 0);
    }
    return tally;
  }

  // Works out the RowSums of some entries, in `room`.
  template <class Sum>
  RowSums<Sum> row_sums(const forest::Scale<Sum>& scale, Span<const forest::Entry> rows, std::vector<Sum>& room) const {
    if (training_.relabelled_channels() > 2) return {&labels_.view<Sum>().mass(place_of(rows[0]), 0), channels()};
    if (training_.form() != forest::Form::values) return {};
    const uint32_t count = training_.numbers();
    room.resize(larger(room.size(), rows.size() * count));
    Sum* next = room.data();
    for (const forest::Entry entry : rows) {
      for (uint32_t channel = 0; channel < count; ++channel) {
        *next++ = training_.sum(scale, entry, training_.number(entry, channel, extent));
      }
    }
    return {room.data(), count};
  }

  Span<const forest::Entry> entries;
  forest::Extent extent;
  std::vector<uint16_t> classes;  // those present, ascending: one per channel
  forest::Relabelling relabelling{};

 private:
  uint32_t place_of(const forest::Entry& entry) const { return static_cast<uint32_t>(&entry - entries.data()); }

  void count_few_classes() {
    uint32_t draws = 0;
    uint32_t present = 0;
    for (const forest::Entry entry : entries) {
      draws += entry.count;
      present |= 1U << entry.label;
    }
    extent = {draws};
    for (; present != 0; present &= present - 1) classes.push_back(lowest_bit(present));
  }

  void measure() {
    forest::Extent found;
    // Parting keeps the rows in order.
    found.anchor = entries[0].row;
    for (const forest::Entry entry : entries) training_.extend(found, entry);
    extent = found;
    if (!training_.has_labels()) return;
    for (const forest::Entry entry : entries) {
      if (channel_of_[entry.label] != kAbsent) continue;
      channel_of_[entry.label] = 0;
      classes.push_back(entry.label);
    }
    std::sort(classes.begin(), classes.end());
  }

  static constexpr uint16_t kAbsent = UINT16_MAX;
  const forest::Training& training_;
  std::vector<uint16_t> channel_of_;
  NodeLabels labels_;
};

}  // namespace zf::cpu
