// Using a stored forest on the CPU.
#pragma once

#include "base/context.h"
#include "forest/moments.h"
#include "forest/permutation.h"
#include "forest/prediction.h"
#include "forest/quantiles.h"

namespace zf::cpu {

void predict(Context& context, const forest::StoredForest& stored, const forest::Table& table,
             const forest::Predictions& out);

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       const forest::QuantileIndex& index, const forest::QuantileQuery& query);

forest::PermutationSums permute_columns(Context& context, const forest::PermutationTask& task);

std::vector<forest::Moments> column_moments(Context& context, const forest::Table& table);

}  // namespace zf::cpu
