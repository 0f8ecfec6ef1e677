// forest/column_spread.h, with a thread for each run. The host merges the runs in order.
#include "cuda/forest/predict.h"
#include "cuda/forest/predict_inputs.cuh"

namespace zf::cuda {
namespace {

__global__ void sum_runs(const forest::Column* columns, int64_t rows, size_t runs, Span<forest::ColumnSpread> parts) {
  const size_t part = thread_index();
  if (part < parts.size())
    parts[part] = forest::run_spread(columns[part / runs], static_cast<int64_t>(part % runs), rows);
}

}  // namespace

std::vector<forest::ColumnSpread> column_spreads(const forest::Table& table, CacheKey table_key) {
  std::vector<forest::ColumnSpread> spread(table.columns.size());
  const size_t scratch = divide_up(sizeof(forest::ColumnSpread) * spread.size(), forest::kSpreadRun);
  for_each_batch(table, table_key, {scratch, 1}, forest::kSpreadRun, [&](const DeviceRows& rows, size_t) {
    const size_t runs = divide_up(rows.count(), forest::kSpreadRun);
    // The padding travels home too.
    const auto parts = zeros<forest::ColumnSpread>(runs * spread.size());
    launch(sum_runs, grid_for(parts.size(), 64), rows.columns(), static_cast<int64_t>(rows.count()), runs,
           Span<forest::ColumnSpread>(parts.data(), parts.size()));
    const std::vector<forest::ColumnSpread> found = to_host(parts.data(), parts.size());
    for (size_t part = 0; part < found.size(); ++part) spread[part / runs].merge(found[part]);
  });
  return spread;
}

}  // namespace zf::cuda
