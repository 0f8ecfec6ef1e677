#include "forest/predict/out_of_bag.h"

#include <numeric>

#include "base/parallel.h"

namespace zf::forest {
namespace {

// The loss of the prediction from total(index) over `voters` trees.
template <class Total>
double row_loss(const Shape& shape, const Response& response, size_t row, uint32_t voters, const Total& total) {
  return with_target(response.target, [&](auto target) {
    using Leaves = typename decltype(target)::Leaves;
    return target.loss(response, row, [&](uint32_t index) { return Leaves::of_votes(total, voters, shape, index); }, 0);
  });
}

// A traced row's votes so far.
struct Tracked {
  size_t index;  // in a tree's trace
  size_t row;
  std::vector<double> totals;
  uint32_t voters;
  double loss;

  void score(const Shape& shape, const Response& response) {
    loss = row_loss(shape, response, row, voters, [&](uint32_t total) { return totals[total]; });
  }
};

struct LossSum {
  double loss = 0;
  double rows = 0;
};

}  // namespace

void finish_out_of_bag(Context& context, const Shape& shape, const double* votes, const int32_t* voters,
                       const Predictions& out) {
  parallel_each(context, out.rows, [&](size_t row) {
    finish_row(out, shape, row, voters[row], [&](uint32_t total) { return votes[total * out.rows + row]; });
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
      if (voters[row] == 0 || !response.is_drawable(row)) continue;
      loss += row_loss(shape, response, row, voters[row], [&](uint32_t total) { return votes[total * rows + row]; });
      ++count;
    }
    losses[begin / kRowsPerPiece] = loss;
    scored += count;
  });
  if (scored == 0) return bit_cast<double>(kMissingRealBits);
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(scored);
}

std::vector<double> error_curve(Context& context, const StoredForest& stored, const Response& response,
                                Span<const int32_t> trace, const double* votes, const int32_t* voters) {
  const FullView view = stored.full();
  const Shape& shape = view.shape;
  const size_t rows = response.rows();
  const auto traced = static_cast<size_t>(traced_rows(static_cast<int64_t>(rows)));
  if (traced == 0 || trace.size() % traced != 0 || trace.size() / traced > shape.trees) {
    throw_damaged("its part `trace` has the wrong type or length");
  }
  const auto trees = static_cast<uint32_t>(trace.size() / traced);
  // Each piece of rows goes through the trees together, so that the reads of their leaves overlap.
  constexpr size_t kRowsPerPiece = 128;
  std::vector<std::vector<LossSum>> pieces(divide_up(traced, kRowsPerPiece), std::vector<LossSum>(trees));
  parallel_for(context, traced, kRowsPerPiece, [&](size_t begin, size_t end, int) {
    std::vector<Tracked> piece;
    for (size_t index = begin; index < end; ++index) {
      const auto row = static_cast<size_t>(traced_row(static_cast<int64_t>(index), static_cast<int64_t>(rows)));
      if (!response.is_drawable(row)) continue;
      piece.push_back({index, row, std::vector<double>(vote_width(shape.target, shape.outputs)), 0, 0});
      if (voters == nullptr || voters[row] == 0) continue;
      Tracked& own = piece.back();
      own.voters = voters[row];
      for (size_t total = 0; total < own.totals.size(); ++total) own.totals[total] = votes[total * rows + row];
      own.score(shape, response);
    }
    for (uint32_t number = 0; number < trees; ++number) {
      if (number % 256 == 255) context.poll();
      const Tree tree = view.tree(shape.trees - trees + number);
      const int32_t* leaves = &trace[number * traced];
      const size_t leaf_stride = holds_shares(shape.target) ? tree.header.leaf_bytes : sizeof(double) * shape.outputs;
      for (const Tracked& own : piece) {
        const size_t leaf = smaller<uint32_t>(leaves[own.index], tree.header.splits);
        __builtin_prefetch(tree.bytes + tree.header.leaves_at() + leaf * leaf_stride);
      }
      LossSum sum;
      for (Tracked& own : piece) {
        if (const int32_t leaf = leaves[own.index]; leaf >= 0) {
          const auto add = [&](uint32_t total, int64_t vote) { own.totals[total] += static_cast<double>(vote); };
          if (static_cast<uint32_t>(leaf) > tree.header.splits || !cast_votes(tree, leaf, shape, add)) throw_damaged();
          ++own.voters;
          own.score(shape, response);
        }
        sum = {sum.loss + own.loss, sum.rows + (own.voters > 0 ? 1 : 0)};
      }
      pieces[begin / kRowsPerPiece][number] = sum;
    }
  });
  std::vector<double> errors(trees);
  for (uint32_t number = 0; number < trees; ++number) {
    LossSum all;
    for (const auto& piece : pieces) all = {all.loss + piece[number].loss, all.rows + piece[number].rows};
    errors[number] = all.loss / all.rows;
  }
  return errors;
}

}  // namespace zf::forest
