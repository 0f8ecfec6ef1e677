#include "forest/grow/plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/parallel.h"
#include "forest/grow/checks.h"

namespace zf::forest {
namespace {

// A tree's whole impurity is about this many bits of importance units. Sums stay exact over 2^17 trees or so.
constexpr int kImportanceBits = 34;

// One numeric output over the rows that can be drawn. The mean and variance are of the numbers divided by 2^exponent,
// so that squares neither overflow nor vanish.
struct Summary {
  double lowest = 0;
  double largest = 0;  // in size
  int exponent = 0;
  double mean = 0;
  double variance = 0;
};

Summary summarise(const Response& response, uint32_t output) {
  const auto each_number = [&, rows = response.rows()](const auto& use) {
    for (size_t row = 0; row < rows; ++row) {
      if (response.is_drawable(row)) use(response.value(row, output));
    }
  };
  Summary found;
  double rows = 0;
  each_number([&](double number) {
    found.largest = larger(found.largest, fabs(number));
    found.lowest = smaller(found.lowest, number);
    ++rows;
  });
  found.exponent = smaller(exponent_above(found.largest), 1022);
  const double scale = power_of_two(-found.exponent);
  each_number([&](double number) { found.mean += number * scale; });
  found.mean /= rows;
  each_number([&](double number) { found.variance += (number * scale - found.mean) * (number * scale - found.mean); });
  found.variance = larger(found.variance / rows, 0x1p-200);
  return found;
}

// Fills in the standardisers and the exponent of the votes. Returns the exponent of a draw's expected impurity.
int describe_numbers(Context& context, const Response& response, Training& training,
                     std::vector<Standardiser>& standardisers) {
  std::vector<Summary> summaries(response.width());
  parallel_for(context, summaries.size(), 1,
               [&](size_t output, size_t, int) { summaries[output] = summarise(response, output); });
  const bool poisson = training.scoring.criterion == Criterion::poisson;
  double largest = 0;
  int impurity_exponent = INT32_MIN;
  for (uint32_t output = 0; output < response.width(); ++output) {
    const auto [lowest, own_largest, exponent, mean, variance] = summaries[output];
    if (poisson && !(lowest >= 0)) throw InputError("The Poisson `criterion` needs a response that is not negative.");
    const double scale = power_of_two(-exponent);
    standardisers.push_back({mean / scale, smaller(larger(sqrt(variance) / scale, 1e-300), 1e308)});
    largest = larger(largest, own_largest);
    const double factor = training.form() != Form::values ? 1 : response.scales[output];
    // The Poisson deviance is about variance / mean, but its scores round at a share of the mean.
    impurity_exponent = larger(impurity_exponent,
                               poisson ? exponent_above(variance / larger(mean, 0x1p-100) + mean * 0x1p-30) + exponent
                                       : exponent_above(variance * factor * factor) + 2 * exponent);
  }
  training.vote_exponent = exponent_above(largest);
  training.standardisers = standardisers.data();
  if (!training.relabels()) return impurity_exponent;
  return with_relabelling_target(response.target, [&](auto target) {
    training.vote_exponent = target.kVoteExponent;
    return exponent_above(target.impurity(training.standardisers));
  });
}

Training describe_training(Context& context, const Table& table, const Response& response, const GrowthOptions& options,
                           std::vector<Standardiser>& standardisers) {
  check_table(table);
  check_response(response, table.rows);
  check_options(options, response);
  Training training{};
  training.response = response;
  training.seed = options.sampling.seed;
  training.scoring.criterion = options.criterion;
  training.mtry = smaller<uint32_t>(options.mtry, table.columns.size());
  training.min_leaf_size = options.min_leaf_size;
  training.set_min_node_size(options.min_node_size);
  training.max_leaves = options.max_leaves;
  training.max_depth = smaller(options.max_depth, options.max_leaves - 1);

  double impurity = 1;
  if (options.criterion == Criterion::tabulated) {
    training.scoring.table = options.impurity.data();
    training.scoring.table_steps = static_cast<uint32_t>(options.impurity.size() - 1);
    impurity = 0x1p-60;
    for (const double value : options.impurity) impurity = larger(impurity, 4 * fabs(value));
  }
  training.importance_exponent =
      training.has_labels() ? exponent_above(impurity) : describe_numbers(context, response, training, standardisers);
  return training;
}

// Growth knows of weights only what the bags leave to multiply the draws, and nothing if that is the same for all.
void use_masses(Training& training, const Bags& bags) {
  const Span<const double> masses = are_uneven(bags.masses()) ? bags.masses() : Span<const double>();
  training.response.weights = masses;
  // A relabelled node counts its gain in draws, whatever they weigh.
  if (!masses.empty() && !training.relabels()) {
    training.importance_exponent += exponent_above(*std::max_element(masses.begin(), masses.end()));
  }
  training.importance_exponent += bit_width(bags.expected_draws()) - kImportanceBits;
}

}  // namespace

Plan::Plan(Context& context, const Table& table, const Response& response, const GrowthOptions& options)
    : table(table),
      training(describe_training(context, table, response, options, standardisers)),
      bags(response, options.sampling),
      first_tree(static_cast<uint32_t>(options.first_tree)),
      trees(static_cast<uint32_t>(options.trees)) {
  use_masses(training, bags);
  if (training.form() != Form::values && !training.relabels()) return;
  const uint32_t width = response.width();
  by_rows = HostArray<double>(response.values.size());
  parallel_each(context, table.rows, [&](size_t row) {
    for (uint32_t output = 0; output < width; ++output) by_rows[row * width + output] = response.value(row, output);
  });
  training.response.values = by_rows.span();
  training.response.row_stride = width;
  training.response.output_stride = 1;
}

}  // namespace zf::forest
