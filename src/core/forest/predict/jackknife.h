// The infinitesimal jackknife (Efron 2014; Wager, Hastie and Efron 2014): a prediction's variance over training sets is
// the sum, over the units that trees draw, of the squared covariance between a unit's draws and the trees' predictions.
//
// A series is the trees' predictions of one number. Its covariances are one row of a matrix product, which is nearly
// all the work and is what the backends do. Both matrices are bytes, so the product is exact in any order. Rounding a
// series to a byte adds under a thousandth of its variance, as noise that the correction for a finite forest removes.
#pragma once

#include "base/context.h"
#include "base/host_array.h"
#include "forest/grow/bag.h"
#include "forest/model/stored.h"

namespace zf::forest {

// A byte for each tree, line by line. Both sizes are padded with zeros to a multiple of kTile.
struct TreeLines {
  static constexpr size_t kTile = 64;

  TreeLines(size_t lines, size_t trees);

  int8_t* line(size_t index) const { return &cells[index * pitch]; }

  size_t lines;
  size_t pitch;
  HostArray<int8_t> cells;
};

// Adds to each line of `series` the sum, over the lines of `draws`, of the square of their dot product.
using SquareProducts = std::function<void(const TreeLines& series, const TreeLines& draws, Span<uint64_t> sums)>;

// Column-major matrices of rows by outputs, in the caller's memory.
struct JackknifeOutput {
  double* spreads;  // the standard deviation of the trees' predictions
  double* ratios;   // the variance over the square of that: unbiased for endless trees, and so perhaps negative
  size_t rows;
};

// With B trees, a ratio whose true value is r is estimated with a variance of about fixed / B^2 + r * growing / B.
struct JackknifeNoise {
  double fixed;
  double growing;
};

// The host's part of the estimate: all but finding the leaves and the matrix product.
class Jackknife {
 public:
  // Throws InputError if the forest has too few or too many trees, or if some unit is in every bag.
  Jackknife(Context& context, const StoredForest& stored, const Bags& bags);

  JackknifeNoise noise() const { return noise_; }

  // Fills the rows of `out` from `first` on. `leaves` is a column-major matrix of those rows by trees.
  void estimate(Span<const uint32_t> leaves, size_t first, const SquareProducts& square_products,
                const JackknifeOutput& out) const;

 private:
  void draw_bags(const Bags& bags);
  void measure_draws(size_t units);
  double ratio_of(const int8_t* series, uint64_t squared_products) const;

  Context& context_;
  FullView forest_;
  TreeLines draws_;
  double draw_unit_ = 1;              // what stands for one draw in `draws_`
  std::vector<double> tree_squares_;  // for each tree, the units' squared deviations from their mean draws, summed
  JackknifeNoise noise_{};
};

}  // namespace zf::forest
