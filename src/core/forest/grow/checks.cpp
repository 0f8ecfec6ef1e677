#include "forest/grow/checks.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "forest/targets/target.h"

namespace zf::forest {
namespace {

void require(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

template <class T, class Test>
bool all_are(Span<const T> values, Test test) {
  return std::all_of(values.begin(), values.end(), test);
}

void check_cohort(const Response& response) {
  const size_t rows = response.rows();
  require(response.order.size() == rows && response.scales.size() == response.outputs &&
              all_are(response.scales, [](double share) { return share >= 0 && share <= 1; }),
          "The survival times lack their order or their causes.");
  std::pair<double, int64_t> before{0, -1};
  for (const uint32_t row : response.order) {
    require(row < rows, "The survival times are out of order.");
    const std::pair<double, int64_t> own{response.value(row, Survival::kTime), row};
    require(before < own, "The survival times are negative or out of order.");
    before = own;
    const auto is_within = [&](Survival::Input input, double most) {
      return response.value(row, input) >= 0 && response.value(row, input) <= most;
    };
    require(is_within(Survival::kCause, response.outputs) && is_within(Survival::kLater, 1) &&
                is_within(Survival::kHazard, kInfinity),
            "A survival time has an unknown cause.");
  }
}

}  // namespace

void check_table(const Table& table) {
  require(table.rows >= 1 && table.rows <= kMaxRows, "A forest needs from 1 to 1,073,741,823 rows.");
  require(!table.columns.empty() && table.columns.size() <= kMaxColumns,
          "A forest needs from 1 to 16,777,216 predictors.");
}

void check_weights(Span<const double> weights) {
  require(all_are(weights, [](double weight) { return weight >= 0 && weight < kInfinity; }),
          "`weights` must be finite and not negative.");
}

void check_response(const Response& response, int64_t rows) {
  require(is_possible(response.target, response.outputs),
          "The response can have at most 4,096 classes, or 64 numbers in a row.");
  // A tree counts the values in its leaves in 32 bits.
  require(response.values.size() <= UINT32_MAX, "The responses can have at most 4,294,967,295 values in all.");
  require(static_cast<int64_t>(response.rows()) == rows, "The response needs one value for each row.");
  require(all_are(response.labels,
                  [&](int32_t label) { return label >= 1 && static_cast<uint32_t>(label) <= response.outputs; }),
          "The response has a missing or unknown class.");
  require(all_are(response.values, [](double value) { return std::isfinite(value); }), "The response must be finite.");
  if (form_of(response.target) == Form::values) {
    // Products of the two must not overflow.
    const auto is_moderate = [](double value) { return fabs(value) < 1e75; };
    require(response.scales.size() == response.outputs && all_are(response.scales, is_moderate) &&
                all_are(response.values, is_moderate),
            "The responses are too far from the size of those that the forest was first fitted on.");
  }
  if (is_target<Survival>(response.target)) check_cohort(response);
  if (is_target<Causal>(response.target)) {
    const auto is_scaled = [](double value) { return fabs(value) <= 1; };
    require(all_are(response.values, is_scaled) && all_are(response.weights, is_scaled),
            "A causal forest's treatment, outcome and weights must be scaled to at most 1.");
  }
  if (response.weights.empty()) return;
  require(response.weights.size() == response.rows(), "`weights` needs one value for each row.");
  check_weights(response.weights);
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
  require(with_target(response.target, [&](auto target) { return target.accepts(options.criterion); }),
          "The `criterion` does not suit the response.");
  require(options.criterion != Criterion::tabulated ||
              (options.impurity.size() >= 2 && all_are(options.impurity, [](double f) { return fabs(f) < 1e12; })),
          "The `criterion` must give finite values, below 1e12 in size.");
}

}  // namespace zf::forest
