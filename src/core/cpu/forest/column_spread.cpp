// forest/column_spread.h on the CPU. The threads sum the runs, and one then merges them in order.
#include "base/parallel.h"
#include "cpu/forest/predict.h"

namespace zf::cpu {

std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table) {
  const auto runs = static_cast<size_t>(divide_up(table.rows, forest::kSpreadRun));
  std::vector<forest::ColumnSpread> parts(runs * table.columns.size());
  parallel_for(context, parts.size(), 128, [&](size_t begin, size_t end, int) {
    for (size_t part = begin; part < end; ++part) {
      parts[part] = forest::run_spread(table.columns[part / runs], static_cast<int64_t>(part % runs), table.rows);
    }
  });
  std::vector<forest::ColumnSpread> spread(table.columns.size());
  for (size_t part = 0; part < parts.size(); ++part) spread[part / runs].merge(parts[part]);
  return spread;
}

}  // namespace zf::cpu
