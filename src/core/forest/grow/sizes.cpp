#include "forest/grow/sizes.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "forest/predict/out_of_bag.h"

namespace zf::forest {

SizeChoice choose_size(Context& context, const Plan& plan, const Response& response, Span<const double> votes,
                       Span<const int32_t> voters) {
  const Shape shape = plan.training.shape();
  const int exponent = loss_exponent(shape);
  const size_t each = votes.size() / kSizes;
  SizeChoice choice{};
  for (uint32_t index = 0; index < kSizes; ++index) {
    choice.losses[index] =
        out_of_bag_error(context, shape, response, &votes[index * each], voters.data(), Loss::brier, exponent);
  }
  if (std::isnan(choice.losses[0])) {
    throw InputError("`min_node_size = \"auto\"` needs rows that are out of bag, and every tree drew every row.");
  }
  choice.best =
      static_cast<uint32_t>(std::min_element(choice.losses.begin(), choice.losses.end()) - choice.losses.begin());
  for (double& loss : choice.losses) loss = std::ldexp(loss, 2 * exponent);
  return choice;
}

}  // namespace zf::forest
