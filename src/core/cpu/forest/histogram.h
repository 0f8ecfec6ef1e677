// The sums that a node's cuts are scored from: over all its rows, and over those in each bin of a column.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "cpu/forest/node.h"

namespace zf::cpu {

// A node's sums: overall, and for each of its separate channels.
template <class Sum>
struct Totals {
  Tally<Sum> all{};
  std::vector<Sum> by_channel;

  void reset(const NodeSurvey& node) {
    all = {};
    by_channel.assign(node.separate_channels(), 0);
  }

  void add(const Tally<Sum>& row, const RowSums<Sum>& sums = {}, size_t index = 0) {
    if (!by_channel.empty()) sums.add_to(by_channel.data(), index, row);
    all += row;
  }
};

// One column's sums by bin. After collect_steps(), it can be the steps of a Scanner.
template <class Sum>
class Histogram {
 public:
  static constexpr bool kStepsAreRows = false;

  // The last bin is for missing values.
  void reset(uint32_t bins, const NodeSurvey& node) {
    channels_ = node.separate_channels();
    bins_.assign(bins, {});
    by_channel_.assign(bins * channels_, 0);
  }

  // `sums` starts with the row's own.
  void add(const Tally<Sum>& row, const RowSums<Sum>& sums, uint32_t bin) {
    bins_[bin] += row;
    if (channels_ != 0) sums.add_to(&by_channel_[bin * channels_], 0, row);
  }

  // Adds rows 0 to count - 1.
  template <class BinOf>
  void add(const Tally<Sum>* rows, const RowSums<Sum> sums, uint32_t count, BinOf bin_of) {
    Tally<Sum>* bins = bins_.data();
    if (channels_ == 0) {
      for (uint32_t index = 0; index < count; ++index) bins[bin_of(index)] += rows[index];
      return;
    }
    Sum* by_channel = by_channel_.data();
    const size_t channels = channels_;
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t bin = bin_of(index);
      const Tally<Sum> row = rows[index];
      bins[bin] += row;
      sums.add_to(by_channel + bin * channels, index, row);
    }
  }

  // Takes the draws of each of `classes` classes in each bin, when those are all that there is to sum.
  void set_counts(const uint32_t* counts, size_t classes) {
    for (size_t bin = 0; bin < bins_.size(); ++bin, counts += classes) {
      const Sum draws = std::accumulate(counts, counts + classes, Sum{0});
      bins_[bin] = {draws, draws, counts[0], 0};
      std::copy_n(counts, channels_, by_channel_.data() + bin * channels_);
    }
  }

  Totals<Sum> totals() const {
    Totals<Sum> totals{{}, std::vector<Sum>(channels_)};
    for (size_t bin = 0; bin < bins_.size(); ++bin) {
      totals.all += bins_[bin];
      for (size_t channel = 0; channel < channels_; ++channel) {
        totals.by_channel[channel] += by_channel_[bin * channels_ + channel];
      }
    }
    return totals;
  }

  // The steps of a scan are the bins that hold a row.
  uint32_t collect_steps() {
    filled_.resize(bins_.size());
    uint32_t steps = 0;
    for (uint32_t bin = 0; bin < bins_.size(); ++bin) {
      filled_[steps] = bin;
      steps += bins_[bin].draws != 0 ? 1 : 0;
    }
    return steps;
  }

  bool has_missing() const { return bins_.back().draws != 0; }
  uint32_t bin(uint32_t step) const { return filled_[step]; }
  const Tally<Sum>& tally(uint32_t step) const { return bins_[filled_[step]]; }
  static bool ends_run(uint32_t /*step*/) { return true; }
  void add_channels(uint32_t step, Sum* sums) const {
    const Sum* bin = &by_channel_[filled_[step] * channels_];
    for (size_t channel = 0; channel < channels_; ++channel) sums[channel] += bin[channel];
  }

 private:
  size_t channels_ = 0;
  std::vector<Tally<Sum>> bins_;
  std::vector<Sum> by_channel_;
  std::vector<uint32_t> filled_;
};

}  // namespace zf::cpu
