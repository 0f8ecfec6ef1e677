#include "forest/predict/out_of_bag.h"

#include <numeric>

#include "base/parallel.h"

namespace zf::forest {
namespace {

// The loss of the prediction from total(index) over `voters` trees.
template <class Total>
double row_loss(const Shape& shape, const Response& response, size_t row, uint32_t voters, const Total& total) {
  double mean = 0;
  int32_t label = 0;
  void* cell = shape.classes == 0 ? static_cast<void*>(&mean) : static_cast<void*>(&label);
  finish_row({Wanted::response, cell, 1}, shape, 0, voters, total);
  if (shape.classes != 0) return label == response.labels[row] ? 0 : 1;
  return (mean - response.values[row]) * (mean - response.values[row]);
}

bool has_weight(const Response& response, size_t row) { return response.weights.empty() || response.weights[row] > 0; }

}  // namespace

void finish_out_of_bag(Context& context, const Shape& shape, const double* votes, const int32_t* voters,
                       const Predictions& out) {
  parallel_each(context, out.rows, [&](size_t row) {
    finish_row(out, shape, row, voters[row], [&](int total) { return votes[total * out.rows + row]; });
  });
}

double out_of_bag_error(Context& context, const Shape& shape, const Response& response, const double* votes,
                        const int32_t* voters) {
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

std::vector<double> error_curve(Context& context, const StoredForest& stored, const Response& response,
                                const int32_t* trace) {
  const FullView view = stored.full();
  const Shape& shape = view.shape;
  const auto rows = static_cast<int64_t>(response.rows());
  const int64_t traced = traced_rows(rows);
  std::vector<double> errors(shape.trees);
  std::vector<double> scored(shape.trees);
  for (int64_t index = 0; index < traced; ++index) {
    context.poll();
    const int64_t row = traced_row(index, rows);
    if (!has_weight(response, row)) continue;
    std::vector<double> totals(vote_width(shape.classes));
    uint32_t voters = 0;
    double loss = 0;
    for (uint32_t number = 0; number < shape.trees; ++number) {
      if (const int32_t leaf = trace[number * traced + index]; leaf >= 0) {
        const Tree tree = view.tree(number);
        const auto add = [&](int total, int64_t vote) { totals[total] += static_cast<double>(vote); };
        if (static_cast<uint32_t>(leaf) > tree.header.splits ||
            !cast_votes(tree, leaf, shape.classes, shape.exponent, add)) {
          throw_damaged();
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

}  // namespace zf::forest
