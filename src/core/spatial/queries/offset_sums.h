// The sums of up to 2^31 - 1 offsets and of their products, whose bits depend neither on their order nor on how they
// are split between sums.
//
// The reason is that of integer_sum.h: terms are cut along fixed binary places into bins of 32, which never carry.
// Here all sums keep the same places, set by the longest offset so far, and so a term costs a third as much. It
// loses under 2^-64 of that offset, or of its square.
#pragma once

#include "spatial/cluster/catalogue.h"

namespace zf::spatial {

// Each function takes the number of axes in use.
template <int MostAxes>
class OffsetSums {
 public:
  ZF_HD void add(const double* offset, int axes) {
    uint32_t exponent = 0;
    for (int axis = 0; axis < axes; ++axis) {
      exponent = larger(exponent, static_cast<uint32_t>(bit_cast<uint64_t>(offset[axis]) << 1 >> 53));
    }
    ++count_;
    is_finite_ &= exponent != kExponentOfInfinity;
    if (!is_finite_) return;
    raise_to(exponent / 32, axes);
    double scaled[MostAxes] = {};
    for (int axis = 0; axis < axes; ++axis) {
      scaled[axis] = offset[axis] * scale();
      offsets_[axis].add(scaled[axis]);
      const double lowered = scaled[axis] * 0x1p-32;
      for (int other = 0; other <= axis; ++other) products_[triangle_size(axis) + other].add(lowered * scaled[other]);
    }
  }

  ZF_HD void merge(OffsetSums other, int axes) {
    raise_to(other.level_, axes);
    other.raise_to(level_, axes);
    for (int axis = 0; axis < axes; ++axis) offsets_[axis].merge(other.offsets_[axis]);
    for (int cell = 0; cell < triangle_size(axes); ++cell) products_[cell].merge(other.products_[cell]);
    count_ += other.count_;
    is_finite_ &= other.is_finite_;
  }

  ZF_HD uint32_t count() const { return count_; }
  // Otherwise the sums have no meaning.
  ZF_HD bool is_finite() const { return is_finite_; }

  // A power of two that brings the longest offset from 1 to under 2^32. The sums are of offsets times this.
  ZF_HD double scale() const { return bit_cast<double>(uint64_t{2046 - 32 * level_} << 52); }
  ZF_HD double sum(int axis) const { return offsets_[axis].value(); }
  // `other` is at most `axis`.
  ZF_HD double products(int axis, int other) const { return products_[triangle_size(axis) + other].value() * 0x1p32; }

 private:
  static constexpr uint32_t kExponentOfInfinity = 0x7FF;

  // The first bin counts whole numbers. Terms are under 2^32.
  template <int Count>
  struct Bins {
    int64_t parts[Count] = {};

    ZF_HD void add(double term) {
      for (int bin = 0; bin < Count; ++bin) {
        const auto whole = static_cast<int64_t>(term);
        parts[bin] += whole;
        term = (term - static_cast<double>(whole)) * 0x1p32;
      }
    }
    ZF_HD void merge(const Bins& other) {
      for (int bin = 0; bin < Count; ++bin) parts[bin] += other.parts[bin];
    }
    ZF_HD void drop(int bins) {
      for (int bin = Count - 1; bin >= 0; --bin) parts[bin] = bin >= bins ? parts[bin - bins] : 0;
    }
    ZF_HD double value() const {
      double total = 0;
      for (int bin = Count - 1; bin >= 0; --bin) total = total * 0x1p-32 + static_cast<double>(parts[bin]);
      return total;
    }
  };

  // Three steps empty all bins.
  ZF_HD void raise_to(uint32_t level, int axes) {
    if (level <= level_) return;
    for (uint32_t steps = smaller(level - level_, 3U); steps > 0; --steps) {
      for (int axis = 0; axis < axes; ++axis) offsets_[axis].drop(1);
      for (int cell = 0; cell < triangle_size(axes); ++cell) products_[cell].drop(2);
    }
    level_ = level;
  }

  Bins<3> offsets_[MostAxes];
  Bins<4> products_[triangle_size(MostAxes)];
  uint32_t level_ = 0;
  uint32_t count_ = 0;
  bool is_finite_ = true;
};

}  // namespace zf::spatial
