// A fit's input, checked and turned into what growth reads.
#pragma once

#include "base/context.h"
#include "base/host_array.h"
#include "forest/grow/bag.h"
#include "forest/grow/growth.h"
#include "forest/grow/options.h"
#include "forest/table.h"

namespace zf::forest {

struct Plan {
  // Throws InputError for anything that checks.h refuses. The table, the response and the options point to memory that
  // must outlast the plan.
  Plan(Context& context, const Table& table, const Response& response, const GrowthOptions& options);

  Table table;
  std::vector<Standardiser> standardisers;
  HostArray<double> by_rows;  // several numbers a row, side by side, so that one read from memory fetches them
  Training training;          // points to those and to the caller's memory, and lacks the encoded table
  Bags bags;
  uint32_t first_tree;
  uint32_t trees;
};

}  // namespace zf::forest
