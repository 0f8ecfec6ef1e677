// What is derived on the host from a fit's input and its out-of-bag totals.
#pragma once

#include "base/context.h"
#include "forest/options.h"
#include "forest/prediction.h"

namespace zf::cpu {

// A hash of the table's values, whatever types hold them.
uint64_t fingerprint(Context& context, const forest::Table& table);

// Predictions from FitOutput::oob_votes and FitOutput::oob_trees.
void finish_out_of_bag(Context& context, const forest::Shape& shape, const double* votes, const int32_t* voters,
                       const forest::Predictions& out);

// The misclassified share or mean squared error of those predictions, without rows of weight 0. NA if none is left.
double out_of_bag_error(Context& context, const forest::Shape& shape, const forest::Response& response,
                        const double* votes, const int32_t* voters);

// The out-of-bag error of the traced rows after each tree, from FitOutput::trace. NaN until a row has a vote.
std::vector<double> error_curve(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                                const int32_t* trace);

}  // namespace zf::cpu
