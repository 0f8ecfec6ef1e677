#include "forest/predict/out_of_bag.h"

#include <algorithm>

#include "base/parallel.h"

namespace zf::forest {
namespace {

// A traced row's votes so far.
struct Tracked {
  size_t index;  // in a tree's trace
  size_t row;
  double weight;
  std::vector<double> totals;
  uint32_t voters;
  double loss;

  void score(const Shape& shape, const Response& response) {
    loss =
        weight * vote_loss(Loss::error, shape, response, row, voters, 0, [&](uint32_t total) { return totals[total]; });
  }
};

struct LossSum {
  double loss = 0;
  double weight = 0;

  void add(const LossSum& other) { *this = {loss + other.loss, weight + other.weight}; }
};

// Each row's weight over the heaviest, so that sums cannot overflow.
class RelativeWeights {
 public:
  explicit RelativeWeights(const Response& response)
      : weights_(response.weights),
        heaviest_(weights_.empty() ? 1 : *std::max_element(weights_.begin(), weights_.end())) {}

  double operator[](size_t row) const { return weights_.empty() ? 1 : weights_[row] / heaviest_; }

 private:
  Span<const double> weights_;
  double heaviest_;
};

}  // namespace

void finish_out_of_bag(Context& context, const Shape& shape, const double* votes, const int32_t* voters,
                       const Predictions& out) {
  parallel_each(context, out.rows, [&](size_t row) {
    finish_row(out, shape, row, voters[row], [&](uint32_t total) { return votes[total * out.rows + row]; });
  });
}

double out_of_bag_error(Context& context, const Shape& shape, const Response& response, const double* votes,
                        const int32_t* voters, Loss loss, int exponent) {
  // Pieces of a fixed length, added in order, make the sum the same on any number of threads.
  constexpr size_t kRowsPerPiece = size_t{1} << 14;
  const size_t rows = response.rows();
  const RelativeWeights weights(response);
  std::vector<LossSum> pieces(divide_up(rows, kRowsPerPiece));
  parallel_for(context, rows, kRowsPerPiece, [&](size_t begin, size_t end, int) {
    LossSum sum;
    for (size_t row = begin; row < end; ++row) {
      const double weight = weights[row];
      if (voters[row] == 0 || !(weight > 0)) continue;
      const auto total = [&](uint32_t index) { return votes[index * rows + row]; };
      sum.add({weight * vote_loss(loss, shape, response, row, voters[row], exponent, total), weight});
    }
    pieces[begin / kRowsPerPiece] = sum;
  });
  LossSum all;
  for (const LossSum& piece : pieces) all.add(piece);
  return all.weight == 0 ? bit_cast<double>(kMissingRealBits) : all.loss / all.weight;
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
  const RelativeWeights weights(response);
  // Each piece of rows goes through the trees together, so that the reads of their leaves overlap.
  constexpr size_t kRowsPerPiece = 128;
  std::vector<std::vector<LossSum>> pieces(divide_up(traced, kRowsPerPiece), std::vector<LossSum>(trees));
  parallel_for(context, traced, kRowsPerPiece, [&](size_t begin, size_t end, int) {
    std::vector<Tracked> piece;
    for (size_t index = begin; index < end; ++index) {
      const auto row = static_cast<size_t>(traced_row(static_cast<int64_t>(index), static_cast<int64_t>(rows)));
      if (!(weights[row] > 0)) continue;
      piece.push_back({index, row, weights[row], std::vector<double>(vote_width(shape.target, shape.outputs)), 0, 0});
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
        sum.add({own.loss, own.voters > 0 ? own.weight : 0});
      }
      pieces[begin / kRowsPerPiece][number] = sum;
    }
  });
  std::vector<double> errors(trees);
  for (uint32_t number = 0; number < trees; ++number) {
    LossSum all;
    for (const auto& piece : pieces) all.add(piece[number]);
    errors[number] = all.loss / all.weight;
  }
  return errors;
}

}  // namespace zf::forest
