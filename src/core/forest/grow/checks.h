// The checks of a fit's input. Each throws InputError, with a message for the user. Growth relies on them, and checks
// nothing again.
#pragma once

#include "forest/grow/options.h"
#include "forest/table.h"

namespace zf::forest {

// The table must be within kMaxRows and kMaxColumns.
void check_table(const Table& table);

// Each weight must be finite and not negative.
void check_weights(Span<const double> weights);

// The response must suit its target, and have so many rows.
void check_response(const Response& response, int64_t rows);

// The options must be within the ranges in options.h, and the criterion must suit the response.
void check_options(const GrowthOptions& options, const Response& response);

}  // namespace zf::forest
