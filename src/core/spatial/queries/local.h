// The Reducers of zlocal(): weighted figures of a column of numbers, and the weighted vote of a column of categories.
// What cannot be computed is R's NA.
#pragma once

#include "spatial/missing.h"
#include "spatial/queries/integer_sum.h"
#include "spatial/queries/reducer.h"

namespace zf::spatial {

struct Weighting {
  enum Kernel : uint8_t { kFlat, kInverse, kGaussian };

  Kernel kernel;
  double power;          // Of kInverse: from 0 to 1,000, which keeps exponents in range.
  WideNumber bandwidth;  // Of kGaussian: positive.

  // An inverse distance of 0 would be an infinite weight. If a query has such pairs, they get a weight of 1 each, and
  // all its other pairs get none.
  ZF_HD bool takes_all(const Pair& pair) const { return kernel == kInverse && pair.square == 0; }

  ZF_HD WideNumber weight(const Pair& pair) const {
    const WideNumber one{1, 0};
    if (kernel == kFlat || takes_all(pair)) return one;
    const WideNumber square = squared_length(pair);
    if (kernel == kInverse) return power == 2 ? one / square : WideNumber::exp2(-0.5 * power * square.log2());
    return WideNumber::exp2((square / (bandwidth * bandwidth)).narrow() * (-0.5 / WideNumber::kLn2));
  }

  double nanoseconds() const { return kernel == kFlat ? 0 : kernel == kInverse && power == 2 ? 5 : 40; }

 private:
  // Only the globe needs a square root.
  ZF_HD static WideNumber squared_length(const Pair& pair) {
    const int exponent = 2 * WideNumber::of(pair.ruler.unscale).exponent;
    if (pair.ruler.surface == Surface::kFlat) return WideNumber::of(pair.square, exponent);
    const WideNumber length = is_normalised(pair.ruler.surface) ? WideNumber::of(pair.square, exponent - 1)
                                                                : WideNumber::of(pair.ruler.length(pair.square));
    return length * length;
  }
};

// What the pairs that have weight add up to.
template <class Sums>
struct Weighted : Sums {
  bool is_taken = false;  // By pairs that take all the weight.

  // Whether pairs of this kind have any weight. The first that takes it all clears the sums.
  ZF_HD bool makes_way_for(bool takes_all) {
    if (takes_all && !is_taken) *this = {{}, true};
    return takes_all == is_taken;
  }
};

// The count, the weighted sum and mean, and the extremes; or with `centres` the weighted deviation from those.
struct LocalFigures : ReducerDefaults {
  struct Sums {
    IntegerSum weights;
    IntegerSum terms;
    // Whether a value with weight was infinite. A missing one counts as both, since either gives no number.
    bool has_plus_infinity = false;
    bool has_minus_infinity = false;
  };
  struct State {
    Weighted<Sums> sums;
    // The extremes, as ordered_bits(). A missing value takes both to the ends of their range, which read back as NaN.
    uint64_t least = ~uint64_t{0};
    uint64_t greatest = 0;
    double centre = 0;
    int32_t count = 0;
  };

  Weighting weighting;
  const double* values;
  const double* centres = nullptr;
  // Any of the results may be null. With `centres` only `sd` has a meaning, and without them all the others.
  int32_t* n = nullptr;
  double* mean = nullptr;
  double* sum = nullptr;
  double* min = nullptr;
  double* max = nullptr;
  double* sd = nullptr;

  ZF_HD State start(uint32_t query) const {
    State state;
    if (centres != nullptr) state.centre = centres[query];
    return state;
  }

  ZF_HD void pair(State& state, const Pair& pair) const {
    const double value = centres != nullptr ? values[pair.row] - state.centre : values[pair.row];
    const uint64_t order = ordered_bits(value);
    const uint64_t magnitude = bit_cast<uint64_t>(value) << 1 >> 1;
    const bool is_missing = magnitude > bit_cast<uint64_t>(kInfinity);
    ++state.count;
    state.least = smaller(state.least, is_missing ? 0 : order);
    state.greatest = larger(state.greatest, is_missing ? ~uint64_t{0} : order);
    if (!state.sums.makes_way_for(weighting.takes_all(pair))) return;
    const WideNumber weight = weighting.weight(pair);
    state.sums.weights.add(weight);
    if (magnitude < bit_cast<uint64_t>(kInfinity)) {
      const WideNumber term = WideNumber::of(value);
      state.sums.terms.add(weight * (centres != nullptr ? term * term : term));
    } else if (!weight.is_zero()) {
      state.sums.has_plus_infinity |= is_missing || value > 0;
      state.sums.has_minus_infinity |= is_missing || value < 0;
    }
  }

  ZF_HD static void merge(State& state, const State& other) {
    state.count += other.count;
    state.least = smaller(state.least, other.least);
    state.greatest = larger(state.greatest, other.greatest);
    if (!state.sums.makes_way_for(other.sums.is_taken)) return;
    state.sums.weights.merge(other.sums.weights);
    state.sums.terms.merge(other.sums.terms);
    state.sums.has_plus_infinity |= other.sums.has_plus_infinity;
    state.sums.has_minus_infinity |= other.sums.has_minus_infinity;
  }

  ZF_HD void finish(uint32_t query, const State& state) const {
    const Sums& sums = state.sums;
    const double missing = bit_cast<double>(kMissingRealBits);
    const bool is_finite = !sums.has_plus_infinity && !sums.has_minus_infinity;
    const double infinite = (sums.has_plus_infinity ? kInfinity : 0) - (sums.has_minus_infinity ? kInfinity : 0);
    const WideNumber weight = sums.weights.value();
    const WideNumber total = sums.terms.value();
    const WideNumber average = weight.is_zero() ? weight : total / weight;
    const double least = from_ordered_bits(state.least);
    const double greatest = from_ordered_bits(state.greatest);
    // Rounding may not take a mean outside its values, so equal values are their own mean and have no deviation.
    const double held = smaller(larger(average.narrow(), least), greatest);
    if (n != nullptr) n[query] = state.count;
    put_figure(mean, query, weight.is_zero() ? missing : is_finite ? held : infinite);
    put_figure(sum, query, is_finite ? total.narrow() : infinite);
    put_figure(min, query, least);
    put_figure(max, query, greatest);
    if (sd != nullptr) put_figure(sd, query, weight.is_zero() || !is_finite ? missing : average.root().narrow());
  }

  std::vector<Column> columns() {
    return {{Column::kOfPoints, values}, {Column::kOfQueries, centres}, {Column::kResult, n},   {Column::kResult, mean},
            {Column::kResult, sum},      {Column::kResult, min},        {Column::kResult, max}, {Column::kResult, sd}};
  }
  double pair_nanoseconds() const { return 20 + weighting.nanoseconds(); }
};

// The category with the most weight, and of those the lowest.
//
// A state has no room for every category. So each round counts only the lowest few that a query's neighbours have and
// that it has not counted yet. The caller runs rounds until every ballot is closed, which is mostly after the first.
struct LocalVote : ReducerDefaults {
  static constexpr int kSlots = 8;
  static constexpr int32_t kNoCode = std::numeric_limits<int32_t>::max();

  struct Ballot {
    WideNumber weight;
    int32_t winner = kMissingInteger;
    int32_t counted = 0;  // The codes up to this one.

    ZF_HD bool is_closed() const { return counted == kNoCode; }
  };
  struct Sums {
    int32_t codes[kSlots] = {};  // The first `used` ascend.
    IntegerSum weights[kSlots];
    int32_t used = 0;
    bool has_more = false;
    bool has_missing = false;
  };
  struct State {
    Weighted<Sums> sums;
    Ballot before;
    int32_t count = 0;
  };

  Weighting weighting;
  const int32_t* codes;            // From 1, or kMissingInteger.
  const Ballot* before = nullptr;  // Null in the first round.
  Ballot* after = nullptr;
  int32_t* n = nullptr;  // May be null, and must be after the first round.

  ZF_HD State start(uint32_t query) const { return {{}, before != nullptr ? before[query] : Ballot{}}; }
  ZF_HD static bool is_done(const State& state) { return state.before.is_closed(); }

  ZF_HD void pair(State& state, const Pair& pair) const {
    ++state.count;
    if (!state.sums.makes_way_for(weighting.takes_all(pair))) return;
    const WideNumber weight = weighting.weight(pair);
    const int32_t code = codes[pair.row];
    if (weight.is_zero()) return;
    state.sums.has_missing |= code == kMissingInteger;
    if (code <= state.before.counted) return;
    if (IntegerSum* sum = slot_for(state.sums, code)) sum->add(weight);
  }

  ZF_HD static void merge(State& state, const State& other) {
    state.count += other.count;
    if (!state.sums.makes_way_for(other.sums.is_taken)) return;
    state.sums.has_missing |= other.sums.has_missing;
    state.sums.has_more |= other.sums.has_more;
    for (int slot = 0; slot < other.sums.used; ++slot) {
      if (IntegerSum* sum = slot_for(state.sums, other.sums.codes[slot])) sum->merge(other.sums.weights[slot]);
    }
  }

  ZF_HD void finish(uint32_t query, const State& state) const {
    const Sums& sums = state.sums;
    Ballot ballot = state.before;
    for (int slot = 0; slot < sums.used; ++slot) {
      const WideNumber weight = sums.weights[slot].value();
      if (weight.exceeds(ballot.weight)) ballot = {weight, sums.codes[slot]};
    }
    ballot.counted = sums.has_more ? sums.codes[kSlots - 1] : int32_t{kNoCode};
    after[query] = sums.has_missing ? Ballot{{}, kMissingInteger, kNoCode} : ballot;
    if (n != nullptr) n[query] = state.count;
  }

  std::vector<Column> columns() {
    return {{Column::kOfPoints, codes}, {Column::kOfQueries, before}, {Column::kResult, after}, {Column::kResult, n}};
  }
  double pair_nanoseconds() const { return 20 + weighting.nanoseconds(); }

 private:
  // Null if the slots are full of lower codes. A code that stays to the end is never put out, so its sum is whole.
  ZF_HD static IntegerSum* slot_for(Sums& sums, int32_t code) {
    int slot = 0;
    while (slot < sums.used && sums.codes[slot] < code) ++slot;
    if (slot < sums.used && sums.codes[slot] == code) return &sums.weights[slot];
    sums.has_more |= sums.used == kSlots;
    if (slot == kSlots) return nullptr;
    if (sums.used < kSlots) ++sums.used;
    for (int later = sums.used - 1; later > slot; --later) {
      sums.codes[later] = sums.codes[later - 1];
      sums.weights[later] = sums.weights[later - 1];
    }
    sums.codes[slot] = code;
    sums.weights[slot] = {};
    return &sums.weights[slot];
  }
};

}  // namespace zf::spatial
