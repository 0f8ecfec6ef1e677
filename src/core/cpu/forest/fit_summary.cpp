#include "cpu/forest/fit_summary.h"

#include "base/parallel.h"

namespace zf::cpu {
namespace {

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
}

}  // namespace

uint64_t fingerprint(Context& context, const forest::Table& table) {
  constexpr size_t kCellsPerPiece = size_t{1} << 17;
  const auto rows = static_cast<size_t>(table.rows);
  std::atomic<uint64_t> total{0};
  parallel_for(context, rows * table.columns.size(), kCellsPerPiece, [&](size_t cell, size_t end, int) {
    uint64_t sum = 0;
    while (cell < end) {
      const forest::Column column = table.columns[cell / rows];
      for (size_t row = cell % rows; row < rows && cell < end; ++row, ++cell) {
        const double value = column.value(static_cast<int64_t>(row));
        sum += scramble((std::isnan(value) ? 1 : bit_cast<uint64_t>(value + 0.0)) + cell * 0x9E3779B97F4A7C15);
      }
    }
    total += sum;
  });
  return total;
}

void finish_out_of_bag(Context& context, const forest::Shape& shape, const double* votes, const int32_t* voters,
                       const forest::Predictions& out) {
  parallel_each(context, out.rows, [&](size_t row) {
    forest::finish_row(out, shape, row, voters[row], [&](int total) { return votes[total * out.rows + row]; });
  });
}

std::vector<double> error_curve(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                                const int32_t* trace) {
  const forest::FullView view = stored.full();
  const forest::Shape& shape = view.shape;
  const auto rows = static_cast<int64_t>(response.rows());
  const int64_t traced = forest::traced_rows(rows);
  std::vector<double> errors(shape.trees);
  std::vector<double> scored(shape.trees);
  for (int64_t index = 0; index < traced; ++index) {
    context.poll();
    const int64_t row = forest::traced_row(index, rows);
    if (!response.weights.empty() && response.weights[row] == 0) continue;
    std::vector<double> totals(forest::vote_width(shape.classes));
    uint32_t voters = 0;
    double loss = 0;
    for (uint32_t number = 0; number < shape.trees; ++number) {
      if (const int32_t leaf = trace[number * traced + index]; leaf >= 0) {
        const forest::Tree tree = view.tree(number);
        const auto add = [&](int total, int64_t vote) { totals[total] += static_cast<double>(vote); };
        if (static_cast<uint32_t>(leaf) > tree.header.splits ||
            !forest::cast_votes(tree, leaf, shape.classes, shape.exponent, add)) {
          forest::throw_damaged();
        }
        double mean = 0;
        int32_t label = 0;
        const forest::Predictions out{forest::Wanted::response,
                                      shape.classes == 0 ? static_cast<void*>(&mean) : static_cast<void*>(&label), 1};
        forest::finish_row(out, shape, 0, ++voters, [&](int total) { return totals[total]; });
        const double error = shape.classes == 0 ? mean - response.values[row] : label != response.labels[row] ? 1 : 0;
        loss = error * error;
      }
      errors[number] += loss;
      scored[number] += voters > 0 ? 1 : 0;
    }
  }
  for (uint32_t number = 0; number < shape.trees; ++number) errors[number] /= scored[number];
  return errors;
}

}  // namespace zf::cpu
