#include "spatial/queries/pairs.h"

#include <algorithm>
#include <cmath>

namespace zf::spatial {
namespace {

// An integer of any length, in limbs of 32 bits, lowest first. They have room to spare until they are carried.
class LongInteger {
 public:
  explicit LongInteger(int32_t most_shift) : limbs_(most_shift / 32 + 9) {}

  void add(const ProductSum& sum, int32_t shift) {
    for (int half = 0; half < 6; ++half) {
      const auto bits = static_cast<uint32_t>(sum.words[half / 2] >> (half % 2 * 32));
      const int64_t part = half == 5 ? int64_t{static_cast<int32_t>(bits)} : int64_t{bits};
      const int64_t moved = part * (int64_t{1} << shift % 32);
      limbs_[shift / 32 + half] += moved & 0xFFFFFFFF;
      limbs_[shift / 32 + half + 1] += moved >> 32;
    }
  }

  // Times 2^place, to the nearest double, and to the even one of two.
  double rounded(int32_t place) {
    carry(1);
    const int sign = limbs_.back() < 0 ? -1 : 1;
    carry(sign);
    auto width = static_cast<int32_t>(32 * limbs_.size());
    while (width > 0 && bit(width - 1) == 0) --width;
    // Doubles near 0 have fewer digits.
    const int32_t dropped = std::max({width - 53, -1074 - place, 0});
    uint64_t digits = 0;
    for (int32_t at = width - 1; at >= dropped; --at) digits = digits << 1 | bit(at);
    if (dropped > 0 && dropped <= width && bit(dropped - 1) != 0) {
      bool rounds_up = digits % 2 != 0;
      for (int32_t at = dropped - 2; at >= 0 && !rounds_up; --at) rounds_up = bit(at) != 0;
      digits += rounds_up ? 1 : 0;
    }
    return digits == 0 ? 0 : sign * std::ldexp(static_cast<double>(digits), place + dropped);
  }

 private:
  // Multiplies by `sign`, and leaves every limb but the highest from 0 to under 2^32.
  void carry(int sign) {
    for (int64_t& limb : limbs_) limb *= sign;
    for (size_t at = 0; at + 1 < limbs_.size(); ++at) {
      limbs_[at + 1] += limbs_[at] >> 32;
      limbs_[at] &= 0xFFFFFFFF;
    }
  }

  uint64_t bit(int32_t at) const { return static_cast<uint64_t>(limbs_[at / 32]) >> at % 32 & 1; }

  std::vector<int64_t> limbs_;
};

}  // namespace

PairRequest PairRequest::in_squares(const Ruler& ruler) const {
  PairRequest squared = *this;
  for (double& limit : squared.breaks) limit = ruler.square_within(limit);
  if (second == SecondBinning::kDepth) {
    for (double& limit : squared.second_breaks) limit = ruler.square_within(limit);
  }
  return squared;
}

double PairRequest::reach() const {
  if (second != SecondBinning::kDepth) return breaks.back();
  // The two parts of a square add up to it only to within their rounding.
  return (breaks.back() + second_breaks.back()) * (1 + 0x1p-40) + 0x1p-1020;
}

PairBins PairRequest::view_bins() const {
  const auto edges = [](const std::vector<double>& limits) {
    return limits.empty() ? Edges{} : Edges{limits.data(), static_cast<uint32_t>(limits.size() - 1), limits.back()};
  };
  return {edges(breaks), edges(second_breaks), second, sight, own_axes, skips_coincident, reach()};
}

PairTotals PairRequest::totals(const std::vector<uint64_t>& pairs, const std::vector<ProductSum>& sums) const {
  PairTotals all{std::vector<uint64_t>(bins())};
  int32_t place = scale.place() + query_scale.place();
  for (size_t first = 0; first < pairs.size(); first += bins(), place -= kBandPlaces) {
    for (size_t bin = 0; bin < all.pairs.size(); ++bin) all.pairs[bin] += pairs[first + bin];
    if (!sums.empty()) all.sums[place].assign(sums.data() + first, sums.data() + first + bins());
  }
  return all;
}

void PairTotals::add(const PairTotals& other) {
  pairs.resize(larger(pairs.size(), other.pairs.size()));
  for (size_t bin = 0; bin < other.pairs.size(); ++bin) pairs[bin] += other.pairs[bin];
  for (const auto& [place, terms] : other.sums) {
    std::vector<ProductSum>& own = sums[place];
    own.resize(terms.size());
    for (size_t bin = 0; bin < terms.size(); ++bin) own[bin].add(terms[bin]);
  }
}

double PairTotals::weight(size_t bin) const {
  if (sums.empty() || pairs[bin] == 0) return 0;
  const int32_t lowest = sums.begin()->first;
  LongInteger whole(sums.rbegin()->first - lowest);
  for (const auto& [place, terms] : sums) whole.add(terms[bin], place - lowest);
  return whole.rounded(lowest);
}

}  // namespace zf::spatial
