// Predictions and errors from a fit's out-of-bag votes. The host works them out, whichever device grew the trees.
#pragma once

#include "base/context.h"
#include "forest/grow/options.h"
#include "forest/predict/loss.h"
#include "forest/predict/prediction.h"

namespace zf::forest {

// Predictions from FitOutput::oob_votes and FitOutput::oob_trees.
void finish_out_of_bag(Context& context, const Shape& shape, const double* votes, const int32_t* voters,
                       const Predictions& out);

// The mean vote_loss() of those predictions, by the response's weights. NA if no row counts.
double out_of_bag_error(Context& context, const Shape& shape, const Response& response, const double* votes,
                        const int32_t* voters, Loss loss = Loss::error, int exponent = 0);

// The out-of-bag error of the traced rows after each of the forest's last trees, whose FitOutput::trace this is.
// `votes` and `voters` are those of the trees before them, or null if there are none. NaN until a row has a vote.
std::vector<double> error_curve(Context& context, const StoredForest& stored, const Response& response,
                                Span<const int32_t> trace, const double* votes, const int32_t* voters);

}  // namespace zf::forest
