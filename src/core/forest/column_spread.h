// Means and deviations of columns. Runs of a fixed length are summed in row order and merged in
// row order, so the bits depend on no schedule.
#pragma once

#include <cmath>

#include "forest/arithmetic.h"
#include "forest/table.h"

namespace zf::forest {

inline constexpr int64_t kSpreadRun = 512;

// Of the values that are not missing, in units of 2^exponent so that no square overflows or vanishes.
struct ColumnSpread {
  double count = 0;
  double mean = 0;
  double squares = 0;  // about the mean
  int exponent = -900;
  int padding = 0;  // so that the GPU writes every byte that is copied from it

  // Chan, Golub and LeVeque's update.
  void merge(ColumnSpread other) {
    if (other.count == 0) return;
    rescale(larger(exponent, other.exponent));
    other.rescale(exponent);
    const double gap = other.mean - mean;
    const double share = other.count / (count + other.count);
    mean += gap * share;
    squares += other.squares + gap * gap * count * share;
    count += other.count;
  }

  void rescale(int wanted) {
    mean = std::ldexp(mean, exponent - wanted);
    squares = std::ldexp(squares, 2 * (exponent - wanted));
    exponent = wanted;
  }
};

ZF_HD ColumnSpread run_spread(const Column& column, int64_t run, int64_t rows) {
  const int64_t begin = run * kSpreadRun;
  const int64_t end = smaller(begin + kSpreadRun, rows);
  const auto each_value = [&](const auto& use) {
    for (int64_t row = begin; row < end; ++row) {
      const double value = column.value(row);
      if (value <= kInfinity) use(value);
    }
  };
  ColumnSpread spread;
  double largest = 0;
  double origin = 0;
  each_value([&](double value) {
    largest = larger(largest, fabs(value));
    origin = value;
    spread.count += 1;
  });
  if (spread.count == 0) return spread;
  spread.exponent = smaller(exponent_above(largest), 1022);
  const double unit = power_of_two(-spread.exponent);
  // Summing from one of the values keeps a constant column's mean exact.
  double sum = 0;
  each_value([&](double value) { sum += value * unit - origin * unit; });
  spread.mean = origin * unit + sum / spread.count;
  each_value([&](double value) { spread.squares += (value * unit - spread.mean) * (value * unit - spread.mean); });
  return spread;
}

}  // namespace zf::forest
