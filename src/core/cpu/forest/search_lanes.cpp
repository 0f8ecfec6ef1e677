// The LaneSearch of search.h, which scores eight columns side by side.
//
// For Gini and squared error without weights, the products in a score are exact in 32-bit integers and in doubles, so
// vectors give the same bits as forest/targets/criterion.h. They do for relabelled rows too, whose scores are in single
// precision.
#include "cpu/forest/lane_sort.h"
#include "cpu/forest/search.h"

namespace zf::cpu {

#ifdef ZF_X86_SIMD
namespace {

using Floats = float __attribute__((vector_size(32), may_alias));

// The square of this many draws fits 31 bits.
constexpr uint32_t kMostDraws = 46340;

ZF_TARGET_AVX2 Floats to_floats(Words words) {
  return __builtin_convertvector(reinterpret_cast<Integers>(words), Floats);
}

// left * whole_mass - whole * left_mass, for four lanes.
ZF_TARGET_AVX2 __m128 wide_imbalance(__m128i left, double whole_mass, double whole, __m128i left_mass) {
  return _mm256_cvtpd_ps(_mm256_cvtepi32_pd(left) * whole_mass - whole * _mm256_cvtepi32_pd(left_mass));
}

}  // namespace

ZF_TARGET_AVX2 void LaneSearch::sort(const NodeSurvey& node, const ColumnLanes& lanes, const uint32_t* orders) {
  const forest::RankView table = training_.table;
  const LaneReader reader(lanes, orders);
  const forest::Entry* entries = node.entries.data();
  const uint32_t count = count_;
  const int tag_bits = tag_bits_;
  Words* keys = &as_words(keys_[0]);
  for (uint32_t index = 0; index < count; ++index) {
    keys[index] = reader.ranks(table.row(entries[index].row)) << tag_bits | tags_[index];
  }
  for (uint32_t index = 0; index < lane_sort::kBlock; ++index) keys[count + index] = ~Words{};
  lane_sort::sort(keys, divide_up(count, lane_sort::kBlock) * lane_sort::kBlock);
}

// score_at(step, key, left draws) adds the step's draws to those, and returns the score of the cut after it.
template <class Score>
ZF_TARGET_AVX2 inline void LaneSearch::sweep(uint32_t draws, Score score_at) {
  const Words* keys = &as_words(keys_[0]);
  const auto highest_tag = static_cast<int32_t>(low_bits(tag_bits_));
  const auto too_few = static_cast<int32_t>(training_.min_leaf_size - 1);
  Words left{};
  Floats best = Floats{} + forest::kNoScore;
  Words best_key{};
  Words best_left{};
  for (uint32_t step = 0, last = count_ - 1; step < last; ++step) {
    const Words key = keys[step];
    const Floats score = score_at(step, key, left);
    const Words right = draws - left;
    const Integers ends_run = (key | highest_tag) != (keys[step + 1] | highest_tag);
    const Integers allowed = ends_run & (reinterpret_cast<Integers>(lower(left, right)) > too_few);
    const auto candidate = allowed != 0 ? score : Floats{} + forest::kNoScore;
    const Integers better = candidate > best;
    best = _mm256_max_ps(candidate, best);
    best_key = better != 0 ? key : best_key;
    best_left = better != 0 ? left : best_left;
  }
  memcpy(scores_.data(), &best, sizeof best);
  as_words(last_ranks_) = best_key >> tag_bits_;
  as_words(left_masses_) = best_left;
}

// The same where terms() returns the sum of the squared imbalances.
template <class Terms>
ZF_TARGET_AVX2 inline void LaneSearch::sweep_squares(uint32_t draws, Terms terms) {
  sweep(draws, [&](uint32_t step, Words key, Words& left) ZF_TARGET_AVX2 {
    const Floats sum = terms(step, key, left);
    return sum / (to_floats(left) * to_floats(draws - left));
  });
}

// forest::pair_score() and forest::Room in lanes. A tag is a row's place in the node.
ZF_TARGET_AVX2 void LaneSearch::score_labels(uint32_t draws, forest::Room room) {
  const uint32_t place_mask = low_bits(tag_bits_);
  struct Left {
    Words mass;
    Words value;
  };
  const auto add_pair = [&](size_t channel, Words key, Left& left) ZF_TARGET_AVX2 {
    left.mass += gather_words(sums_[channel].data(), key & place_mask);
    left.value += gather_words(sums_[channel + 1].data(), key & place_mask);
    const int32_t whole = wholes_[channel];
    const Floats excess = to_floats(left.value - left.mass);
    const Floats masses = to_floats(left.mass) * to_floats(whole - left.mass);
    return masses > 0 ? excess * excess * static_cast<float>(whole) / masses : Floats{};
  };
  const Words* keys = &as_words(keys_[0]);
  auto* earlier = reinterpret_cast<Floats*>(terms_.data());
  const size_t last = sums_.size() - 2;
  for (size_t channel = 0; channel < last; channel += 2) {
    Left left{};
    for (uint32_t step = 0; step + 1 < count_; ++step) {
      const Floats score = add_pair(channel, keys[step], left);
      earlier[step] = channel == 0 ? score : earlier[step] + score;
    }
  }
  const auto holds = [=](Words all, Words marks) ZF_TARGET_AVX2 {
    return (all >= room.draws) & (marks >= room.marked) & (all - marks >= room.unmarked);
  };
  Left sums{};
  Words counts{};
  sweep(draws, [&](uint32_t step, Words key, Words& left) ZF_TARGET_AVX2 {
    counts += gather_words(draws_.data(), key & place_mask);
    left = counts & low_bits(forest::Counts::kMarkShift);
    const Words marks = counts >> forest::Counts::kMarkShift;
    const Floats own = add_pair(last, key, sums);
    const Floats score = last == 0 ? own : earlier[step] + own;
    return (holds(left, marks) & holds(draws - left, marks_ - marks)) != 0 ? score : Floats{} + forest::kNoScore;
  });
}

// A tag is a row's place in the node. All channels but the last leave their terms in terms_.
ZF_TARGET_AVX2 void LaneSearch::score_numbers(uint32_t draws) {
  const uint32_t place_mask = low_bits(tag_bits_);
  const auto squared_imbalance = [=](Words sum, double whole, Words mass) ZF_TARGET_AVX2 {
    const Floats imbalance = _mm256_set_m128(
        wide_imbalance(_mm256_extracti128_si256(raw(sum), 1), draws, whole, _mm256_extracti128_si256(raw(mass), 1)),
        wide_imbalance(_mm256_castsi256_si128(raw(sum)), draws, whole, _mm256_castsi256_si128(raw(mass))));
    return imbalance * imbalance;
  };
  const Words* keys = &as_words(keys_[0]);
  auto* earlier = reinterpret_cast<Floats*>(terms_.data());
  const size_t last = sums_.size() - 1;
  for (size_t channel = 0; channel < last; ++channel) {
    const int32_t* sums = sums_[channel].data();
    const double whole = wholes_[channel];
    Words mass{};
    Words sum{};
    for (uint32_t step = 0, count = count_; step + 1 < count; ++step) {
      mass += gather_words(draws_.data(), keys[step] & place_mask);
      sum += gather_words(sums, keys[step] & place_mask);
      const Floats term = squared_imbalance(sum, whole, mass);
      earlier[step] = channel == 0 ? term : earlier[step] + term;
    }
  }
  const int32_t* sums = sums_[last].data();
  const double whole = wholes_[last];
  Words sum{};
  sweep_squares(draws, [&](uint32_t step, Words key, Words& left) ZF_TARGET_AVX2 {
    left += gather_words(draws_.data(), key & place_mask);
    sum += gather_words(sums, key & place_mask);
    const Floats term = squared_imbalance(sum, whole, left);
    return last == 0 ? term : earlier[step] + term;
  });
}

// A tag has a row's draws in its low kDrawBits, and its channel in the rest. A row adds draws * (whole mass - the
// class's) to its own class's imbalance, and takes draws * the class's mass from each of the others.
ZF_TARGET_AVX2 void LaneSearch::score_classes(uint32_t draws, uint32_t channels) {
  const uint32_t draw_mask = low_bits(kDrawBits);
  const uint32_t channel_mask = low_bits(tag_bits_) & ~draw_mask;
  const auto squared_imbalance = [=](Words key, uint32_t channel_tag, uint32_t whole, Words& imbalance) ZF_TARGET_AVX2 {
    imbalance += (key & draw_mask) * ((reinterpret_cast<Words>((key & channel_mask) == channel_tag) & draws) - whole);
    return to_floats(imbalance) * to_floats(imbalance);
  };
  const Words* keys = &as_words(keys_[0]);
  auto* earlier = reinterpret_cast<Floats*>(terms_.data());
  const uint32_t count = count_;
  for (uint32_t channel = 0; channels > 2 && channel + 1 < channels; ++channel) {
    const uint32_t channel_tag = channel << kDrawBits;
    const uint32_t whole = wholes_[channel];
    Words imbalance{};
    for (uint32_t step = 0; step < count; ++step) {
      const Floats term = squared_imbalance(keys[step], channel_tag, whole, imbalance);
      earlier[step] = channel == 0 ? term : earlier[step] + term;
    }
  }
  const uint32_t channel_tag = (channels - 1) << kDrawBits;
  const uint32_t whole = wholes_[channels - 1];
  Words imbalance{};
  sweep_squares(draws, [&](uint32_t step, Words key, Words& left) ZF_TARGET_AVX2 {
    left += key & draw_mask;
    const Floats term = squared_imbalance(key, channel_tag, whole, imbalance);
    return (channels == 2 ? term : earlier[step]) + term;
  });
}

void LaneSearch::load_labels(const NodeSurvey& node) {
  const forest::Labels<int32_t> labels = node.exact_labels();
  marks_ = 0;
  for (uint32_t place = 0; place < count_; ++place) {
    draws_[place] = labels.counts(place);
    marks_ += forest::Counts::marks(draws_[place]);
    tags_[place] = place;
  }
  for (uint32_t channel = 0; channel < sums_.size(); ++channel) {
    int32_t whole = 0;
    for (uint32_t place = 0; place < count_; ++place) whole += sums_[channel][place] = labels.at(place, channel);
    wholes_[channel] = whole;
  }
  tag_bits_ = bit_width(count_ - 1);
}

bool LaneSearch::prepare(const NodeSurvey& node, const forest::Scale<int32_t>& scale) {
  count_ = static_cast<uint32_t>(node.entries.size());
  const auto channels = node.channels();
  // The work grows with the classes and the logarithm of the rows, but not with the lanes in use.
  const uint32_t lanes = smaller(training_.mtry, kColumnLanes);
  const bool pays = channels <= kMostChannels && (count_ <= 32 || node.classes.size() + bit_width(count_) <= 4 * lanes);
  if (!usable_ || !pays || node.extent.draws > kMostDraws) return false;
  if (training_.relabels()) {
    load_labels(node);
    return true;
  }

  const forest::Entry* entries = node.entries.data();
  if (!training_.has_labels()) {
    const auto fill = [&](uint32_t channel, auto number_of) {
      int32_t whole = 0;
      int32_t* sums = sums_[channel].data();
      for (uint32_t index = 0, count = count_; index < count; ++index) {
        const forest::Entry entry = entries[index];
        whole += sums[index] = scale.unit_value(1, number_of(entry)) * entry.count;
        draws_[index] = entry.count;
        tags_[index] = index;
      }
      wholes_[channel] = whole;
    };
    if (training_.form() == forest::Form::value) fill(0, [&](forest::Entry entry) { return training_.number(entry); });
    for (uint32_t channel = 0; training_.form() == forest::Form::values && channel < channels; ++channel) {
      fill(channel, [&](forest::Entry entry) { return training_.number(entry, channel, node.extent); });
    }
    tag_bits_ = bit_width(count_ - 1);
    return true;
  }
  std::fill_n(wholes_.begin(), channels, 0);
  for (uint32_t index = 0, count = count_; index < count; ++index) {
    const uint32_t channel = node.channel(entries[index]);
    wholes_[channel] += entries[index].count;
    tags_[index] = channel << kDrawBits | entries[index].count;
  }
  tag_bits_ = kDrawBits + bit_width(channels - 1);
  return true;
}

bool LaneSearch::search(const NodeSurvey& node, const ColumnLanes& lanes, const uint32_t* orders) {
  if (bit_width(lanes.all_ranks) + tag_bits_ > 32) return false;
  sort(node, lanes, orders);
  if (training_.relabels()) {
    score_labels(node.extent.draws, node.relabelling.room);
  } else if (node.classes.empty()) {
    score_numbers(node.extent.draws);
  } else {
    score_classes(node.extent.draws, static_cast<uint32_t>(node.classes.size()));
  }
  return true;
}

#else

bool LaneSearch::prepare(const NodeSurvey& /*node*/, const forest::Scale<int32_t>& /*scale*/) { return false; }
bool LaneSearch::search(const NodeSurvey& /*node*/, const ColumnLanes& /*lanes*/, const uint32_t* /*orders*/) {
  return false;
}

#endif

}  // namespace zf::cpu
