#include "forest/grow/plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "forest/targets/leaves.h"

namespace zf::forest {
namespace {

// A tree's whole impurity is about this many bits of importance units. Sums stay exact over 2^17 trees or so.
constexpr int kImportanceBits = 34;

void require(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

template <class T, class Test>
bool all_are(Span<const T> values, Test test) {
  return std::all_of(values.begin(), values.end(), test);
}

void check_response(const Response& response, int64_t rows) {
  require(response.classes >= 0 && response.classes <= kMaxClasses, "The response can have at most 4,096 classes.");
  require(static_cast<int64_t>(response.rows()) == rows, "The response needs one value for each row.");
  require(all_are(response.labels, [&](int32_t label) { return label >= 1 && label <= response.classes; }),
          "The response has a missing or unknown class.");
  require(all_are(response.values, [](double value) { return std::isfinite(value); }), "The response must be finite.");
  if (response.weights.empty()) return;
  require(response.weights.size() == response.rows(), "`weights` needs one value for each row.");
  require(all_are(response.weights, [](double weight) { return weight >= 0 && weight < kInfinity; }),
          "`weights` must be finite and not negative.");
  require(!all_are(response.weights, [](double weight) { return weight == 0; }), "`weights` must not all be 0.");
}

void check_options(const GrowthOptions& options, const Response& response) {
  require(options.first_tree >= 0 && options.trees >= 1 && options.trees <= kMaxTrees - options.first_tree,
          "A forest has from 1 to 4,194,304 `trees`.");
  require(options.mtry >= 1 && options.min_leaf_size >= 1 && options.max_leaves >= 1,
          "`mtry`, `min_leaf_size` and `max_leaves` must be at least 1.");
  require(options.min_node_size >= 0 && options.max_depth >= 0,
          "`min_node_size` and `max_depth` must not be negative.");
  require(options.sampling.fraction > 0 && options.sampling.fraction <= 1,
          "`sample_fraction` must be above 0 and at most 1.");
  const bool numeric = options.criterion == Criterion::mse || options.criterion == Criterion::poisson;
  require(numeric == (response.classes == 0), "The `criterion` does not suit the response.");
  require(options.criterion != Criterion::tabulated ||
              (options.impurity.size() >= 2 && all_are(options.impurity, [](double f) { return fabs(f) < 1e12; })),
          "The `criterion` must give finite values, below 1e12 in size.");
}

// Rows of weight 0 have no part in anything.
template <class Visit>
void for_each_drawable(const Response& response, Visit visit) {
  for (size_t row = 0; row < response.rows(); ++row) {
    const double weight = response.weights.empty() ? 1 : response.weights[row];
    if (weight > 0) visit(row, weight);
  }
}

// Returns the exponent of a draw's expected impurity.
int describe_numeric_response(const Response& response, Training& training) {
  double largest = 0;
  double lowest = 0;
  double rows = 0;
  for_each_drawable(response, [&](size_t row, double /*weight*/) {
    largest = larger(largest, fabs(response.values[row]));
    lowest = smaller(lowest, response.values[row]);
    ++rows;
  });
  const bool poisson = training.scoring.criterion == Criterion::poisson;
  require(!poisson || lowest >= 0, "The Poisson `criterion` needs a response that is not negative.");

  // Scaled, so that squares neither overflow nor vanish.
  training.vote_exponent = exponent_above(largest);
  const int exponent = smaller(training.vote_exponent, 1022);
  const double scale = power_of_two(-exponent);
  double mean = 0;
  for_each_drawable(response, [&](size_t row, double /*weight*/) { mean += response.values[row] * scale; });
  mean /= rows;
  double variance = 0;
  for_each_drawable(response, [&](size_t row, double /*weight*/) {
    const double deviation = response.values[row] * scale - mean;
    variance += deviation * deviation;
  });
  variance = larger(variance / rows, 0x1p-200);
  training.response_mean = mean / scale;
  training.response_deviation = smaller(larger(sqrt(variance) / scale, 1e-300), 1e308);
  // The Poisson deviance is about variance / mean, but its scores round at a share of the mean.
  if (poisson) return exponent_above(variance / larger(mean, 0x1p-100) + mean * 0x1p-30) + exponent;
  return exponent_above(variance) + 2 * exponent;
}

Training describe_training(const Table& table, const Response& response, const GrowthOptions& options) {
  check_table(table);
  check_response(response, table.rows);
  check_options(options, response);
  Training training{};
  training.labels = response.classes == 0 ? nullptr : response.labels.data();
  training.responses = response.classes == 0 ? response.values.data() : nullptr;
  training.seed = options.sampling.seed;
  training.scoring.criterion = options.criterion;
  training.classes = response.classes;
  training.mtry = smaller<uint32_t>(options.mtry, table.columns.size());
  training.min_leaf_size = options.min_leaf_size;
  training.fewest_draws = larger<uint32_t>(options.min_node_size + 1U, 2U * options.min_leaf_size);
  training.max_leaves = options.max_leaves;
  training.max_depth = smaller(options.max_depth, options.max_leaves - 1);

  double lightest = kInfinity;
  double heaviest = 0;
  for (const double weight : response.weights) {
    if (weight > 0) lightest = smaller(lightest, weight);
    heaviest = larger(heaviest, weight);
  }
  if (lightest < heaviest) training.weights = response.weights.data();

  double impurity = 1;
  if (options.criterion == Criterion::tabulated) {
    training.scoring.table = options.impurity.data();
    training.scoring.table_steps = static_cast<uint32_t>(options.impurity.size() - 1);
    impurity = 0x1p-60;
    for (const double value : options.impurity) impurity = larger(impurity, 4 * fabs(value));
  }
  training.importance_exponent =
      (response.classes == 0 ? describe_numeric_response(response, training) : exponent_above(impurity)) +
      (lightest < heaviest ? exponent_above(heaviest) : 0) - kImportanceBits;
  return training;
}

}  // namespace

void check_table(const Table& table) {
  require(table.rows >= 1 && table.rows <= kMaxRows, "A forest needs from 1 to 1,073,741,823 rows.");
  require(!table.columns.empty() && table.columns.size() <= kMaxColumns,
          "A forest needs from 1 to 16,777,216 predictors.");
}

Plan::Plan(const Table& table, const Response& response, const GrowthOptions& options)
    : table(table),
      training(describe_training(table, response, options)),
      bags(response, options.sampling),
      first_tree(static_cast<uint32_t>(options.first_tree)),
      trees(static_cast<uint32_t>(options.trees)) {
  training.importance_exponent += bit_width(bags.bagger().draws());
}

}  // namespace zf::forest
