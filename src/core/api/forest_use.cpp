#include "api/forest_use.h"

#include <algorithm>

#include "api/forest_cost.h"
#include "cpu/forest/predict.h"
#include "cuda/forest/predict.h"

namespace zf::api {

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

std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table, CacheKey table_key) {
  const Cost cost{3 * cell_count(table) * kCpuCell / context.threads, call_with_table(table, table_key)};
  return dispatch(
      context, cost, [&] { return cpu::column_spreads(context, table); },
      [&] { return cuda::column_spreads(table, table_key); });
}

}  // namespace zf::api
