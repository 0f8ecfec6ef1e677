#include "api/forest_use.h"

#include <utility>

#include "api/forest_cost.h"
#include "cpu/forest/predict.h"
#include "cuda/forest/predict.h"

namespace zf::api {
namespace {

// While it lives, the progress that a prediction reports counts as that of one of several equal steps.
class SteppedProgress {
 public:
  SteppedProgress(Context& context, size_t count) : context_(context), report_(context.on_poll) {
    if (!report_) return;
    context.on_poll = [this, count](double share) {
      report_((static_cast<double>(step_) + share) / static_cast<double>(count));
    };
  }
  SteppedProgress(const SteppedProgress&) = delete;
  SteppedProgress& operator=(const SteppedProgress&) = delete;
  ~SteppedProgress() { context_.on_poll = std::move(report_); }

  void start(size_t step) {
    step_ = step;
    context_.set_progress(0);
    context_.poll();
  }

 private:
  Context& context_;
  std::function<void(double)> report_;
  size_t step_ = 0;
};

// Summing from one of the values keeps the mean of equal predictions exact.
double mean_of(Span<const double> values) {
  double mean = 0;
  for (const double value : values) mean += (value - values[0]) / static_cast<double>(values.size());
  return values[0] + mean;
}

}  // namespace

void predict_forest(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                    CacheKey table_key, const forest::Predictions& out) {
  const Cost cost = walk_cost(context, stored, table, table_key, 1);
  dispatch(
      context, cost, [&] { cpu::predict(context, stored, table, out); },
      [&] { cuda::predict(stored, table, table_key, out); });
}

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       CacheKey table_key, const forest::QuantileQuery& query) {
  const auto index = forest::open_leaf_lists(context, stored, query.given);
  const double walks = 2 + static_cast<double>(query.probabilities.size());
  const Cost cost = walk_cost(context, stored, table, table_key, walks, sizeof(uint32_t) * query.given.members.size());
  dispatch(
      context, cost, [&] { cpu::predict_quantiles(context, stored, table, *index, query); },
      [&] { cuda::predict_quantiles(stored, table, table_key, *index, query); });
}

void out_of_bag_quantiles(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                          const forest::Sampling& sampling, Span<const int32_t> order,
                          const forest::QuantileQuery& query) {
  cpu::out_of_bag_quantiles(context, stored, response, sampling, order, query);
}

void partial_dependence(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                        const Sweep& sweep, bool by_row, double* out) {
  const auto rows = static_cast<size_t>(table.rows);
  const size_t outputs = stored.shape().outputs;
  std::vector<forest::Column> columns(table.columns.begin(), table.columns.end());
  const forest::Table changed{columns, table.rows};
  const HostArray<double> predicted(rows * outputs);
  const auto wanted = forest::holds_shares(stored.shape().target) ? forest::Wanted::shares : forest::Wanted::response;
  const forest::Predictions predictions{wanted, predicted.data(), rows};

  SteppedProgress progress(context, sweep.points);
  const auto run = [&](const auto& predict) {
    for (size_t point = 0; point < sweep.points; ++point) {
      progress.start(point);
      const Span<const forest::Column> cells = sweep.cells_at(point);
      for (size_t j = 0; j < cells.size(); ++j) columns[sweep.columns[j]] = cells[j];
      predict();
      for (size_t output = 0; output < outputs; ++output) {
        const Span<const double> values = predicted.span().slice(output * rows, rows);
        double* first = out + point * outputs + output;
        if (by_row) {
          for (size_t row = 0; row < rows; ++row) first[row * sweep.points * outputs] = values[row];
        } else {
          *first = mean_of(values);
        }
      }
    }
  };
  const Cost each = walk_cost(context, stored, table, 0, 1);
  const auto points = static_cast<double>(sweep.points);
  const GpuWork gpu{each.gpu.overhead * points, each.gpu.compute * points, each.gpu.doubles * points, each.gpu.once};
  dispatch(
      context, {each.cpu * points, gpu}, [&] { run([&] { cpu::predict(context, stored, changed, predictions); }); },
      [&] { run([&] { cuda::predict(stored, changed, 0, predictions); }); });
}

std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table, CacheKey table_key) {
  const Cost cost{3 * cell_count(table) * kCpuCell / context.threads, call_with_table(table, table_key)};
  return dispatch(
      context, cost, [&] { return cpu::column_spreads(context, table); },
      [&] { return cuda::column_spreads(table, table_key); });
}

}  // namespace zf::api
