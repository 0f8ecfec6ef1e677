// How wrong the prediction is that a row's votes add up to.
#pragma once

#include "forest/targets/target.h"

namespace zf::forest {

// The last two judge the shares of classes. For numbers, all three are the target's squared error.
enum class Loss : int32_t { error, brier, log_loss };

// A class that gets no vote has this probability in a log loss, which is then below 35.
inline constexpr double kLeastProbability = 1e-15;

// An exponent for vote_loss() near the response's own, at which squared errors neither overflow nor vanish. Several
// responses need none, since they are standardised.
ZF_HD int loss_exponent(const Shape& shape) { return form_of(shape.target) == Form::value ? shape.exponent : 0; }

// `total(index)` gives the row's totals over `voters` trees. A squared error is in units of 4^exponent.
template <class Total>
ZF_HD double vote_loss(Loss loss, const Shape& shape, const Response& response, size_t row, uint32_t voters,
                       int exponent, const Total& total) {
  if (loss == Loss::error || !holds_shares(shape.target)) {
    return with_target(response.target, [&](auto target) {
      using Leaves = typename decltype(target)::Leaves;
      const auto predicted = [&](uint32_t index) { return Leaves::of_votes(total, voters, shape, index); };
      return row_loss<decltype(target)>(response, row, predicted, exponent);
    });
  }
  double sum = 0;
  for (uint32_t label = 0; label < shape.outputs; ++label) sum += total(label);
  const uint32_t own = response.label(row);
  if (loss == Loss::log_loss) return -logarithm(larger(total(own) / sum, double{kLeastProbability}));
  double squares = 0;
  for (uint32_t label = 0; label < shape.outputs; ++label) {
    const double miss = total(label) / sum - (label == own ? 1 : 0);
    squares += miss * miss;
  }
  return squares;
}

}  // namespace zf::forest
