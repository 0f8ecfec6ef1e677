// The tables, fits and uses of a forest that its tests share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "api/forest_descent.h"
#include "api/forest_fit.h"
#include "api/forest_importance.h"
#include "api/forest_leaves.h"
#include "api/forest_shap.h"
#include "api/forest_use.h"
#include "forest/model/draws.h"
#include "forest/model/members.h"
#include "forest/model/node_table.h"
#include "forest/model/quantize.h"
#include "forest/predict/curves.h"
#include "forest/predict/out_of_bag.h"

namespace zf::forest {

// A smooth column, one with gaps, an indicator and a factor, and a response of `classes` classes or of numbers.
struct Data {
  std::vector<double> smooth, gappy, values, wide, scales, weights;
  std::vector<int32_t> flag, level, labels, order;
  std::vector<uint32_t> by_time;
  std::vector<int32_t> levels{0, 0, 0, 40};
  std::vector<Column> columns;
  Response response;

  Data(size_t rows, int classes, bool weighted) : order(rows) {
    std::mt19937 random(rows);
    const auto uniform = [&] { return std::ldexp(random(), -32); };
    for (size_t row = 0; row < rows; ++row) {
      smooth.push_back(uniform());
      gappy.push_back(uniform() < 0.2 ? kMissing : std::floor(300 * uniform()));
      flag.push_back(uniform() < 0.1 ? 1 : 0);
      level.push_back(uniform() < 0.05 ? kMissingInteger : 1 + static_cast<int32_t>(40 * uniform()));
      values.push_back(0.8 * smooth.back() + 0.1 * flag.back() + 0.1 * uniform());
      labels.push_back(1 + static_cast<int32_t>(classes * values.back()));
      if (weighted) weights.push_back(row % 5 == 4 ? 0 : 0.1 + uniform());
    }
    std::iota(order.begin(), order.end(), 1);
    std::sort(order.begin(), order.end(), [&](int32_t a, int32_t b) { return values[a - 1] < values[b - 1]; });
    columns = {{smooth.data()}, {gappy.data()}, {flag.data(), Storage::integer}, {level.data(), Storage::integer, 40}};
    response.target = classes == 0 ? 0 : 1;
    response.outputs = larger(classes, 1);
    if (classes == 0) response.values = values;
    if (classes != 0) response.labels = labels;
    response.weights = weights;
  }

  // Turns a response of numbers into one of `count` numbers a row.
  void widen(uint32_t count) {
    wide = values;
    for (size_t cell = rows(); cell < count * rows(); ++cell)
      wide.push_back(values[cell % rows()] + smooth[cell / 2 % rows()]);
    scales.assign(count, 3);
    response = {2, count, 0, {}, wide, scales, {}, weights, 1, rows()};
  }

  // Turns it into tied times, which are censored or have one of so many causes.
  void censor(uint32_t causes) {
    wide.assign(Survival::kInputs * rows(), 0.5);
    for (size_t row = 0; row < rows(); ++row) {
      wide[row] = std::floor(40 * values[row]);
      wide[rows() + row] = static_cast<double>(row % (causes + 1));
      by_time.push_back(row);
    }
    std::stable_sort(by_time.begin(), by_time.end(), [&](uint32_t a, uint32_t b) { return wide[a] < wide[b]; });
    scales.assign(causes, 1.0 / causes);
    response = {3, causes, Survival::kInputs, {}, wide, scales, by_time, weights, 1, rows()};
  }

  // Turns it into the outcome of a treatment.
  void treat() {
    wide.clear();
    for (size_t row = 0; row < rows(); ++row) wide.push_back(row % 2 == 0 ? 0.5 : -0.5);
    for (int input = 1; input <= 2; ++input) wide.insert(wide.end(), values.begin(), values.end());
    for (double& weight : weights) weight /= 2;
    response = {4, Causal::kMoments, Causal::kInputs, {}, wide, {}, {}, weights, 1, rows()};
  }

  size_t rows() const { return smooth.size(); }
  Table table() const { return {columns, static_cast<int64_t>(rows())}; }
};

// As a min_node_size, asks grow() for the best.
constexpr int32_t kTuned = 0;

struct Fit {
  std::vector<uint8_t> bytes;
  std::vector<double> votes, importance;
  std::vector<int32_t> voters, trace;
  GrowthOptions options;
  Shape shape;
  bool quantized = false;

  StoredForest open() const { return {bytes, quantized, shape, 0}; }
};

class Forest : public testing::Test {
 protected:
  Forest() {
    context_.device = kCpuDevice;
    context_.threads = 3;
  }

  Fit grow(const Data& data, Criterion criterion, int trees, GrowthOptions options = {}) {
    static const std::vector<double> impurity{0, 0.2, 0.25, 0.2, 0};
    options.criterion = criterion;
    options.impurity = impurity;
    options.trees = trees;
    options.mtry = 2;
    Fit fit;
    fit.options = options;
    fit.shape = {static_cast<uint32_t>(trees), 4, data.response.target, data.response.outputs};
    fit.votes.resize(data.rows() * vote_width(fit.shape.target, fit.shape.outputs));
    fit.importance.resize(4);
    fit.voters.resize(data.rows());
    fit.trace.resize(traced_rows(data.table().rows) * trees);
    const auto allocate = [&](size_t bytes) {
      fit.bytes.resize(bytes);
      return fit.bytes.data();
    };
    const FitOutput output{allocate, fit.votes, fit.voters, fit.importance, fit.trace};
    if (options.min_node_size == kTuned) {
      api::fit_best_size(context_, data.table(), 0, data.response, options, output);
    } else {
      api::fit_forest(context_, data.table(), 0, data.response, options, output);
    }
    return fit;
  }

  Fit quantize(Fit fit) {
    const std::vector<uint8_t> bytes = forest::quantize(context_, fit.open());
    fit.bytes = std::vector<uint8_t>(bytes.begin(), bytes.end());
    fit.quantized = true;
    return fit;
  }

  // As bits, which compare equal for missing values too.
  std::vector<uint64_t> predict(const Fit& fit, const Data& data, Wanted wanted) {
    Predictions out{wanted, nullptr, data.rows()};
    const size_t cells = data.rows() * out.columns(fit.shape);
    std::vector<uint64_t> bits(out.holds_reals(fit.shape) ? cells : divide_up(cells, 2));
    out.cells = bits.data();
    api::predict_forest(context_, fit.open(), data.table(), 0, out);
    return bits;
  }

  // The medians of all rows, by all trees and then out of bag. `damage` may change the leaves' lists first.
  std::vector<double> medians(
      const Fit& fit, const Data& data,
      const std::function<void(std::vector<uint32_t>&)>& damage = [](auto& /*words*/) {}) {
    const StoredForest stored = fit.open();
    std::vector<uint32_t> ends(stored.leaves()), members(data.rows() * fit.shape.trees);
    api::predict_forest(context_, stored, data.table(), 0, {Wanted::leaves, members.data(), data.rows()});
    forest::build_leaf_lists(context_, stored, data.order, members, ends);
    damage(ends);
    damage(members);
    std::vector<double> responses, weights, found(2 * data.rows());
    for (const int32_t row : data.order) {
      responses.push_back(data.values[row - 1]);
      if (!data.weights.empty()) weights.push_back(data.weights[row - 1]);
    }
    const std::vector<double> half{0.5};
    const StoredLists given{responses, weights, ends, members};
    api::predict_quantiles(context_, stored, data.table(), 0, {given, half, found.data()});
    api::out_of_bag_quantiles(context_, stored, data.response, fit.options.sampling, data.order,
                              {given, half, &found[data.rows()]});
    return found;
  }

  // Each reads the stored bytes in its own way.
  std::vector<std::function<void()>> uses(const Fit& fit, const Data& data) {
    return {
        [&] { predict(fit, data, Wanted::response); },
        [&] { predict(fit, data, Wanted::trees); },
        [&] { predict(fit, data, Wanted::nodes); },
        [&] { node_table(fit.open(), fit.shape.trees - 1, data.levels); },
        [&] {
          const std::vector<uint32_t> first{0};
          const api::Sweep sweep{first, 2, [&](size_t) { return data.table().columns.slice(0, 1); }};
          std::vector<double> means(sweep.points * fit.shape.outputs);
          api::partial_dependence(context_, fit.open(), data.table(), sweep, false, means.data());
        },
        [&] {
          api::permutation_importance(context_, fit.open(), data.table(), 0, data.response, fit.options.sampling,
                                      {{}, data.weights, fit.voters, {}});
        },
        [&] { forest::error_curve(context_, fit.open(), data.response, fit.trace, nullptr, nullptr); },
        [&] { recover_draws(context_, fit.open(), data.table(), Bags(data.response, fit.options.sampling)); },
        [&] { predict(form_of(fit.shape.target) == Form::values ? fit : quantize(fit), data, Wanted::response); },
        [&] { form_of(fit.shape.target) == Form::value ? medians(fit, data) : std::vector<double>(); },
    };
  }

  // These take longer, and so get fewer cases.
  std::vector<std::function<void()>> uses_of_leaves(const Fit& fit, const Data& data) {
    return {
        [&] {
          const Table few{data.columns, 9};
          const std::vector<double> scales(fit.shape.outputs, 1);
          std::vector<double> values(few.rows * few.columns.size() * scales.size());
          std::vector<double> pairs(values.size() * few.columns.size());
          api::shap_values(context_, fit.open(), few, {values.data(), pairs.data(), 9, scales});
        },
        [&] {
          api::reliance(context_, fit.open(), data.table(), 0, data.response, fit.options.sampling,
                        {{}, data.weights, fit.voters, {}}, Loss::brier);
        },
        [&] {
          std::vector<double> spreads(data.rows() * fit.shape.outputs), ratios(spreads.size());
          api::jackknife(context_, fit.open(), Bags(data.response, fit.options.sampling), data.table(), 0,
                         {spreads.data(), ratios.data(), data.rows()});
        },
        [&] {
          std::vector<int32_t> closest(data.rows() * 3);
          std::vector<double> shares(closest.size());
          api::proximities(context_, fit.open(), data.table(), 0, 3, closest, shares);
        },
        [&] {
          std::vector<int32_t> rows(data.rows()), starts(data.rows() + 1), sources;
          std::iota(rows.begin(), rows.end(), 1);
          std::vector<double> weights;
          const auto allocate = [&](size_t cells) {
            sources.resize(cells);
            weights.resize(cells);
            return std::pair(sources.data(), weights.data());
          };
          api::row_weights(context_, fit.open(), Bags(data.response, fit.options.sampling), {rows, rows.size()},
                           {data.table(), 0}, {data.table(), 0}, true, {starts, allocate});
        },
    };
  }

  // All that the host adds up from the leaves of a survival or causal forest, out of bag, as bits.
  std::vector<uint64_t> sum_leaves(const Fit& fit, const Data& data) {
    const StoredForest stored = fit.open();
    const Bags bags(data.response, fit.options.sampling);
    const Descent descent = api::descend(context_, stored, {data.table(), 0}, &bags);
    const size_t cells = data.rows() * fit.shape.outputs;
    std::vector<double> found(4 * cells);
    mean_values(context_, descent, found.data());
    if (is_target<Causal>(fit.shape.target)) {
      sum_twin_products(context_, descent, found.data(), &found[cells]);
    } else {
      const std::vector<double> times{10, 30};
      mean_curves(context_, descent, data.response, Curve::incidence, times, &found[cells]);
      median_times(context_, descent, data.response, &found[3 * cells]);
    }
    std::vector<uint64_t> bits(found.size());
    std::transform(found.begin(), found.end(), bits.begin(), bit_cast<uint64_t, double>);
    return bits;
  }

  // `causes` is 0 for a causal forest.
  Fit grow_relabelled(Data& data, uint32_t causes, int trees) {
    GrowthOptions options;
    if (causes == 0) options.sampling = {7, false, 0.5};
    causes == 0 ? data.treat() : data.censor(causes);
    return grow(data, Criterion::mse, trees, options);
  }

  Context context_;
};

}  // namespace zf::forest
