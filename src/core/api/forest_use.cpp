#include "api/forest_use.h"

#include <algorithm>

#include "api/dispatch.h"
#include "cpu/forest/predict.h"
#include "cuda/forest/predict.h"
#include "forest/grow/fixed_point.h"

namespace zf::api {
namespace {

// Seconds, as measured on an H100 and its host.
constexpr double kCpuStep = 3e-9;
constexpr double kCpuCell = 1.5e-9;
constexpr double kGpuStep = 8e-12;
constexpr double kGpuCall = 2e-4;
constexpr double kCopyByte = 1 / 15e9;

double cells(const forest::Table& table) {
  return static_cast<double>(table.rows) * static_cast<double>(table.columns.size());
}

// A call that sends a table to the GPU, where it stays if it has a key.
GpuWork call_with_table(const forest::Table& table, CacheKey key) {
  GpuWork work{kGpuCall};
  if constexpr (kWithCuda) {
    if (cuda::holds_rows(key, warm_gpu())) return work;
  }
  (key != 0 ? work.once : work.overhead) += 8 * cells(table) * kCopyByte;
  return work;
}

double forest_upload(const forest::StoredForest& stored, size_t extra_bytes = 0) {
  if constexpr (kWithCuda) {
    if (cuda::holds_forest(stored.key(), warm_gpu())) return 0;
  }
  return static_cast<double>(stored.bytes().size() + extra_bytes) * kCopyByte;
}

// The cost of `walks` trips down every tree for each row, with the forest on the device.
Cost walk_cost(const Context& context, const forest::StoredForest& stored, const forest::Table& table,
               CacheKey table_key, double walks) {
  const double steps = static_cast<double>(table.rows) * stored.shape().trees * stored.depth() * walks;
  const auto threads = static_cast<double>(std::clamp<int64_t>(table.rows / 16, 1, context.threads));
  GpuWork gpu = call_with_table(table, table_key);
  gpu.compute = steps * kGpuStep;
  // A full forest compares doubles at each step.
  gpu.doubles = steps / 10;
  return {(steps * kCpuStep + cells(table) * kCpuCell) / threads, gpu};
}

forest::Permuter make_permuter(const forest::StoredForest& stored, const forest::Table& table,
                               const forest::Response& response, uint64_t seed) {
  // A prediction lies among the responses, so no error is wider than their range.
  int error_exponent = forest::holds_shares(response.target) ? 0 : INT16_MIN;
  for (uint32_t output = 0; !response.values.empty() && output < response.outputs; ++output) {
    forest::Extent extent;
    for (size_t row = 0, rows = response.rows(); row < rows; ++row) {
      if (response.is_drawable(row)) extent.include(response.value(row, output));
    }
    const double half_range = larger(extent.highest / 2 - extent.lowest / 2, 0.0);
    const double scale = response.scales.empty() ? 1 : response.scales[output];
    error_exponent = larger(error_exponent, forest::exponent_above(half_range * scale) + 1);
  }
  const int loss_bits = 62 - bit_width(response.rows() * stored.shape().trees);
  return {stored.full(), table.columns.data(), response, seed, error_exponent, loss_bits};
}

}  // namespace

void predict_forest(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                    CacheKey table_key, const forest::Predictions& out) {
  Cost cost = walk_cost(context, stored, table, table_key, 1);
  cost.gpu.once += forest_upload(stored);
  dispatch(
      context, cost, [&] { cpu::predict(context, stored, table, out); },
      [&] { cuda::predict(stored, table, table_key, out); });
}

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       CacheKey table_key, const forest::QuantileQuery& query) {
  const auto index = forest::open_leaf_lists(context, stored, query.source);
  Cost cost = walk_cost(context, stored, table, table_key, 2 + static_cast<double>(query.probabilities.size()));
  cost.gpu.once += forest_upload(stored, sizeof(uint32_t) * query.source.members.size());
  dispatch(
      context, cost, [&] { cpu::predict_quantiles(context, stored, table, *index, query); },
      [&] { cuda::predict_quantiles(stored, table, table_key, *index, query); });
}

void out_of_bag_quantiles(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                          const forest::Sampling& sampling, Span<const int32_t> order,
                          const forest::QuantileQuery& query) {
  cpu::out_of_bag_quantiles(context, stored, response, sampling, order, query);
}

std::vector<double> partial_dependence(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                                       size_t column, Span<const double> grid) {
  const auto rows = static_cast<size_t>(table.rows);
  const HostArray<double> constant(rows);
  std::vector<forest::Column> columns(table.columns.begin(), table.columns.end());
  columns[column] = {constant.data(), forest::Storage::real, columns[column].levels};
  const forest::Table changed{columns, table.rows};
  const HostArray<double> predicted(rows * stored.shape().outputs);
  const auto wanted = forest::holds_shares(stored.shape().target) ? forest::Wanted::shares : forest::Wanted::response;
  const forest::Predictions out{wanted, predicted.data(), rows};

  const auto sweep = [&](const auto& predict) {
    std::vector<double> means;
    for (const double value : grid) {
      std::fill(constant.begin(), constant.end(), value);
      predict();
      for (size_t first = 0; first < predicted.size(); first += rows) {
        // Summing from one of the values keeps the mean of equal predictions exact.
        double mean = 0;
        for (const double cell : predicted.span().slice(first, rows)) {
          mean += (cell - predicted[first]) / static_cast<double>(rows);
        }
        means.push_back(predicted[first] + mean);
      }
    }
    return means;
  };
  const Cost each = walk_cost(context, stored, table, 0, 1);
  const auto points = static_cast<double>(grid.size());
  const GpuWork gpu{each.gpu.overhead * points, each.gpu.compute * points, each.gpu.doubles * points,
                    forest_upload(stored)};
  return dispatch(
      context, {each.cpu * points, gpu}, [&] { return sweep([&] { cpu::predict(context, stored, changed, out); }); },
      [&] { return sweep([&] { cuda::predict(stored, changed, 0, out); }); });
}

std::vector<double> permutation_importance(Context& context, const forest::StoredForest& stored,
                                           const forest::Table& table, CacheKey table_key,
                                           const forest::Response& response, const forest::Sampling& sampling) {
  const forest::PermutationTask task{stored, table, table_key, sampling,
                                     make_permuter(stored, table, response, sampling.seed)};
  Cost cost = walk_cost(context, stored, table, table_key, 12);
  cost.gpu.once += forest_upload(stored);
  cost.gpu.overhead += 2 * kGpuCall;
  const forest::PermutationSums sums = dispatch(
      context, cost, [&] { return cpu::permute_columns(context, task); }, [&] { return cuda::permute_columns(task); });
  std::vector<double> importance;
  importance.reserve(sums.rises.size());
  for (const int64_t rise : sums.rises) {
    importance.push_back(sums.predictions == 0 ? bit_cast<double>(kMissingRealBits)
                                               : task.permuter.mean_rise(rise, static_cast<double>(sums.predictions)));
  }
  return importance;
}

std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table, CacheKey table_key) {
  const Cost cost{3 * cells(table) * kCpuCell / context.threads, call_with_table(table, table_key)};
  return dispatch(
      context, cost, [&] { return cpu::column_spreads(context, table); },
      [&] { return cuda::column_spreads(table, table_key); });
}

}  // namespace zf::api
