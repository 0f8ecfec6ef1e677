#include "cpu/forest/fit_summary.h"

#include <numeric>

#include "base/parallel.h"

namespace zf::cpu {
namespace {

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
}

// The storage is a constant here, which takes the choice of it out of the loop.
template <forest::Storage kStorage>
uint64_t hash_cells(const void* data, size_t begin, size_t end, size_t first_cell) {
  const forest::Column column{data, kStorage, 0};
  uint64_t sum = 0;
  for (size_t row = begin; row < end; ++row) {
    const double value = column.value(static_cast<int64_t>(row));
    sum +=
        scramble((std::isnan(value) ? 1 : bit_cast<uint64_t>(value + 0.0)) + (first_cell + row) * 0x9E3779B97F4A7C15);
  }
  return sum;
}

// The loss of the prediction from total(index) over `voters` trees.
template <class Total>
double row_loss(const forest::Shape& shape, const forest::Response& response, size_t row, uint32_t voters,
                const Total& total) {
  double mean = 0;
  int32_t label = 0;
  void* cell = shape.classes == 0 ? static_cast<void*>(&mean) : static_cast<void*>(&label);
  forest::finish_row({forest::Wanted::response, cell, 1}, shape, 0, voters, total);
  if (shape.classes != 0) return label == response.labels[row] ? 0 : 1;
  return (mean - response.values[row]) * (mean - response.values[row]);
}

bool has_weight(const forest::Response& response, size_t row) {
  return response.weights.empty() || response.weights[row] > 0;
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
      const size_t row = cell % rows;
      const size_t count = smaller(rows - row, end - cell);
      const bool is_real = column.storage == forest::Storage::real;
      const auto hash = is_real ? hash_cells<forest::Storage::real> : hash_cells<forest::Storage::integer>;
      sum += hash(column.data, row, row + count, cell - row);
      cell += count;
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

double out_of_bag_error(Context& context, const forest::Shape& shape, const forest::Response& response,
                        const double* votes, const int32_t* voters) {
  // Pieces of a fixed length, added in order, make the sum the same on any number of threads.
  constexpr size_t kRowsPerPiece = size_t{1} << 14;
  const size_t rows = response.rows();
  std::vector<double> losses(divide_up(rows, kRowsPerPiece));
  std::atomic<size_t> scored{0};
  parallel_for(context, rows, kRowsPerPiece, [&](size_t begin, size_t end, int) {
    double loss = 0;
    size_t count = 0;
    for (size_t row = begin; row < end; ++row) {
      if (voters[row] == 0 || !has_weight(response, row)) continue;
      loss += row_loss(shape, response, row, voters[row], [&](int total) { return votes[total * rows + row]; });
      ++count;
    }
    losses[begin / kRowsPerPiece] = loss;
    scored += count;
  });
  if (scored == 0) return bit_cast<double>(kMissingRealBits);
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(scored);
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
    if (!has_weight(response, row)) continue;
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
        loss = row_loss(shape, response, row, ++voters, [&](int total) { return totals[total]; });
      }
      errors[number] += loss;
      scored[number] += voters > 0 ? 1 : 0;
    }
  }
  for (uint32_t number = 0; number < shape.trees; ++number) errors[number] /= scored[number];
  return errors;
}

}  // namespace zf::cpu
