#include "api/forest_importance.h"

#include <algorithm>
#include <cmath>

#include "api/forest_cost.h"
#include "base/parallel.h"
#include "cpu/forest/predict.h"
#include "cuda/forest/predict.h"
#include "forest/grow/bag.h"
#include "forest/grow/fixed_point.h"

namespace zf::api {
namespace {

// Walks from a row's own splits on, beside its walk from the root.
constexpr double kWalksPerRow = 12;

// A prediction lies among the training responses, so no error is wider than their range.
int error_exponent(const forest::Response& response) {
  int exponent = forest::holds_shares(response.target) ? 0 : INT16_MIN;
  for (uint32_t output = 0; !response.values.empty() && output < response.outputs; ++output) {
    forest::Extent extent;
    for (size_t row = 0, rows = response.rows(); row < rows; ++row) {
      if (response.is_drawable(row)) extent.include(response.value(row, output));
    }
    const double half_range = larger(extent.highest / 2 - extent.lowest / 2, 0.0);
    const double scale = response.scales.empty() ? 1 : response.scales[output];
    exponent = larger(exponent, forest::exponent_above(half_range * scale) + 1);
  }
  return exponent;
}

void divide_by_greatest(std::vector<double>& values) {
  const double greatest = values.empty() ? 0 : *std::max_element(values.begin(), values.end());
  for (double& value : values) value = greatest > 0 ? value / greatest : 0;
}

// The rows' weights, at most 1, and the table that donors are picked from. Both are empty for equal weights.
struct Population {
  explicit Population(Span<const double> given) : weights(given.begin(), given.end()), donors(given.size()) {
    divide_by_greatest(weights);
    if (!weights.empty()) forest::fill_aliases(weights, donors);
  }

  std::vector<double> weights;
  std::vector<forest::AliasCell> donors;
};

// The weight that has gone into each fold's sums, from which those give a mean and its standard error.
class Folds {
 public:
  explicit Folds(Span<const uint32_t> of_row)
      : of_row_(of_row), weights_(of_row.empty() ? 1 : *std::max_element(of_row.begin(), of_row.end()) + size_t{1}) {}

  size_t count() const { return weights_.size(); }
  uint32_t of(size_t row) const { return of_row_.empty() ? 0 : of_row_[row]; }
  void add(size_t row, double weight) {
    weights_[of(row)] += weight;
    weight_ += weight;
  }

  // `sum_of(fold)` gives the parts of `total`. The unit of both is 2^exponent.
  template <class SumOf>
  void summarise(double total, const SumOf& sum_of, int exponent, Importance& out) const {
    const double mean = total / weight_;
    double squares = 0;
    double filled = 0;
    for (size_t fold = 0; fold < count(); ++fold) {
      const double excess = (sum_of(fold) - mean * weights_[fold]) / weight_;
      squares += excess * excess;
      filled += weights_[fold] > 0 ? 1 : 0;
    }
    const auto missing = bit_cast<double>(kMissingRealBits);
    out.means.push_back(filled > 0 ? std::ldexp(mean, exponent) : missing);
    out.errors.push_back(filled > 1 ? std::ldexp(std::sqrt(squares * filled / (filled - 1)), exponent) : missing);
  }

 private:
  Span<const uint32_t> of_row_;
  std::vector<double> weights_;
  double weight_ = 0;  // added up by itself, so that the folds cannot change a mean's last bit
};

HostArray<uint32_t> out_of_bag_bits(Context& context, const forest::Bags& bags, uint32_t trees) {
  const size_t words = divide_up(bags.rows(), 32);
  HostArray<uint32_t> bits(words * trees);
  parallel_for(context, trees, 1, [&](size_t tree, size_t, int) {
    const HostArray<uint8_t> cells = bags.bag_of(tree);
    std::fill_n(&bits[tree * words], words, 0);
    for (size_t row = 0; row < cells.size(); ++row)
      bits[tree * words + row / 32] |= (cells[row] == 0 ? 1U : 0U) << row % 32;
  });
  return bits;
}

}  // namespace

Importance permutation_importance(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                                  CacheKey table_key, const forest::Response& response,
                                  const forest::Sampling& sampling, const Shuffling& shuffling) {
  const size_t columns = stored.shape().columns;
  const Population population(shuffling.weights);
  // Heavy rows are seldom out of bag, so a row's weight is shared among the trees that it is out of bag in.
  std::vector<double> factors = population.weights;
  for (size_t row = 0; row < factors.size(); ++row) {
    factors[row] = shuffling.voters[row] > 0 ? factors[row] / shuffling.voters[row] : 0;
  }
  divide_by_greatest(factors);
  Folds folds(shuffling.folds);
  for (size_t row = 0; row < shuffling.voters.size(); ++row) {
    if (response.is_drawable(row)) folds.add(row, shuffling.voters[row] * (factors.empty() ? 1 : factors[row]));
  }

  const forest::Permuter permuter{
      {stored.full(), table.columns.data(), sampling.seed, shuffling.groups, population.donors},
      response,
      error_exponent(response),
      62 - bit_width(response.rows() * stored.shape().trees),
      factors,
      shuffling.folds};
  const forest::PermutationTask task{stored, table, table_key, sampling, permuter, folds.count() * columns};
  Cost cost = walk_cost(context, stored, table, table_key, kWalksPerRow);
  cost.gpu.overhead += 2 * kGpuCall;
  const std::vector<int64_t> sums = dispatch(
      context, cost, [&] { return cpu::permute_columns(context, task); }, [&] { return cuda::permute_columns(task); });
  Importance importance;
  for (size_t column = 0; column < columns; ++column) {
    int64_t total = 0;
    for (size_t fold = 0; fold < folds.count(); ++fold) total += sums[fold * columns + column];
    const auto sum_of = [&](size_t fold) { return static_cast<double>(sums[fold * columns + column]); };
    folds.summarise(static_cast<double>(total), sum_of, 2 * permuter.error_exponent - permuter.loss_bits, importance);
  }
  return importance;
}

Importance reliance(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                    CacheKey table_key, const forest::Response& response, const forest::Sampling& sampling,
                    const Shuffling& shuffling, forest::Loss loss) {
  const size_t columns = stored.shape().columns;
  const auto rows = static_cast<uint32_t>(table.rows);
  // A small table is shuffled several times, so that the luck of one shuffle does not decide the result.
  const uint32_t rounds = std::clamp(20000 / rows, 1U, 20U);
  const Population population(shuffling.weights);
  const auto weight_of = [&](size_t row) { return population.weights.empty() ? 1 : population.weights[row]; };
  Folds folds(shuffling.folds);
  for (size_t row = 0; row < rows; ++row) {
    if (shuffling.voters.empty() || shuffling.voters[row] > 0) folds.add(row, rounds * weight_of(row));
  }
  HostArray<uint32_t> bits;
  if (!shuffling.voters.empty())
    bits = out_of_bag_bits(context, forest::Bags(response, sampling), stored.shape().trees);

  // Each sum takes its rows in order, so neither the batches nor the threads can change it.
  std::vector<double> sums;
  std::vector<double> totals;
  size_t rows_done = 0;
  const auto take = [&](size_t first, size_t count, const double* rises) {
    parallel_for(context, columns, divide_up(size_t{1} << 16, count), [&](size_t begin, size_t end, int) {
      for (size_t column = begin; column < end; ++column) {
        for (size_t row = first; row < first + count; ++row) {
          if (weight_of(row) == 0) continue;
          const double rise = weight_of(row) * rises[column * count + row - first];
          sums[column * folds.count() + folds.of(row)] += rise;
          totals[column] += rise;
        }
      }
    });
    context.set_progress(static_cast<double>(rows_done += count) / rounds / rows);
  };
  const forest::Reliance measure{
      {stored.full(), table.columns.data(), sampling.seed, shuffling.groups, population.donors},
      response,
      loss,
      rows,
      bits.span()};
  const forest::RelianceTask task{stored, table, table_key, measure, rounds, take};
  const auto afresh = [&](const auto& work) {
    sums.assign(columns * folds.count(), 0);
    totals.assign(columns, 0);
    rows_done = 0;
    work();
  };
  Cost cost = walk_cost(context, stored, table, table_key, kWalksPerRow * rounds);
  cost.gpu.overhead += rounds * kGpuCall;
  dispatch(
      context, cost, [&] { afresh([&] { cpu::measure_reliance(context, task); }); },
      [&] { afresh([&] { cuda::measure_reliance(task); }); });
  Importance importance;
  for (size_t column = 0; column < columns; ++column) {
    const double* own = &sums[column * folds.count()];
    folds.summarise(totals[column], [&](size_t fold) { return own[fold]; }, 2 * measure.exponent(), importance);
  }
  return importance;
}

}  // namespace zf::api
