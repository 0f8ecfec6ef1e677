// Growing forests.
#pragma once

#include "base/cache.h"
#include "base/context.h"
#include "forest/options.h"
#include "forest/table.h"

namespace zf::api {

// Grows the trees that `options` numbers, on the context's device. The encoded table is kept under
// `table_key`. Throws InputError for anything outside the ranges in forest/options.h.
void fit_forest(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
                const forest::GrowthOptions& options, const forest::FitOutput& output);

// Encodes a table ahead of many fits, and keeps it under `table_key`.
void prepare_table(Context& context, const forest::Table& table, CacheKey table_key);

}  // namespace zf::api
