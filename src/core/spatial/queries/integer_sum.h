// A sum of up to 2^31 - 1 numbers whose bits do not depend on their order, or on how they are split between sums.
//
// Binary places are grouped into bins of 32, at fixed powers of two. Each term is cut along those bins, and each bin is
// summed as an integer, with no carry into the next. Only the four highest bins that any term reaches are kept. A bin
// that is kept in the end was kept all along, so it holds the exact sum of all terms' parts in it, in whatever order
// they came. Terms down to 2^-32 of the largest thus count exactly, and others lose less than 2^-84 of the largest.
#pragma once

#include "spatial/queries/wide_number.h"

namespace zf::spatial {

class IntegerSum {
 public:
  ZF_HD void add(WideNumber term) {
    if (term.is_zero()) return;
    const auto bits = bit_cast<uint64_t>(term.digits);
    const uint64_t whole = (bits << 12 >> 12) | uint64_t{1} << 52;
    const int32_t lowest_place = term.exponent - 52;
    const int shift = lowest_place & 31;
    const int64_t sign = bits >> 63 != 0 ? -1 : 1;
    const uint64_t upper = whole >> (32 - shift);
    IntegerSum alone;
    alone.top_ = (lowest_place >> 5) + 2;
    alone.bins_[0] = sign * static_cast<int64_t>(upper >> 32);
    alone.bins_[1] = sign * static_cast<uint32_t>(upper);
    alone.bins_[2] = sign * static_cast<uint32_t>(whole << shift);
    merge(alone);
  }

  ZF_HD void merge(IntegerSum other) {
    raise_to(other.top_);
    other.raise_to(top_);
    for (int bin = 0; bin < kBins; ++bin) bins_[bin] += other.bins_[bin];
  }

  // Rounded once, to the nearest.
  ZF_HD WideNumber value() const {
    const int sign = carried(1).bins_[0] < 0 ? -1 : 1;
    const IntegerSum magnitude = carried(sign);
    // Gathers the leading 64 bits. Any set bit after them is noted in the last, which is enough to round correctly.
    auto head = static_cast<uint64_t>(magnitude.bins_[0]);
    int32_t place = 32 * top_;
    for (int bin = 1; bin < kBins; ++bin) {
      const auto next = static_cast<uint64_t>(magnitude.bins_[bin]);
      const int taken = smaller(64 - bit_width(head), 32);
      head = head << taken | next >> (32 - taken) | ((next & low_bits(32 - taken)) != 0 ? 1 : 0);
      place -= taken;
    }
    return WideNumber::of(sign * static_cast<double>(head), place);
  }

 private:
  static constexpr int kBins = 4;

  // The bins move one at a time, since an index that varies would take them out of a GPU's registers.
  ZF_HD void raise_to(int32_t top) {
    for (int32_t steps = smaller(top - top_, int32_t{kBins}); steps > 0; --steps) {
      for (int bin = kBins - 1; bin > 0; --bin) bins_[bin] = bins_[bin - 1];
      bins_[0] = 0;
    }
    top_ = larger(top_, top);
  }

  // The sum times `sign`, with every bin but the highest from 0 to under 2^32.
  ZF_HD IntegerSum carried(int sign) const {
    IntegerSum sum = *this;
    for (int64_t& bin : sum.bins_) bin *= sign;
    for (int bin = kBins - 1; bin > 0; --bin) {
      sum.bins_[bin - 1] += sum.bins_[bin] >> 32;
      sum.bins_[bin] &= 0xFFFFFFFF;
    }
    return sum;
  }

  int64_t bins_[kBins] = {};  // Highest first. Bin b counts in units of 2^(32 (top_ - b)).
  int32_t top_ = -(1 << 25);  // Below that of any term.
};

}  // namespace zf::spatial
