// The rows that are explained together, their totals, and the results that come of those.
//
// Rows are in tiles of `lanes`, and the last tile repeats the last row. A tile has a run of lanes for each column, and
// in the totals one for each output and cell. A cell is a column, or with interactions a pair of columns.
#pragma once

#include "forest/shap/outputs.h"
#include "forest/table.h"

namespace zf::forest::shap {

// What the rows and totals of a batch may take, where memory is no concern.
inline constexpr size_t kBatchBytes = size_t{1} << 28;

// A column's pair with itself holds its whole value.
ZF_HD size_t pair_cell(uint32_t one, uint32_t other) {
  const size_t high = larger(one, other);
  return high * (high + 1) / 2 + smaller(one, other);
}

// Column-major arrays in the caller's memory: rows by columns by outputs, and rows by columns by columns by outputs.
struct Results {
  double* values;
  double* interactions;  // null if they are not wanted
  size_t rows;
  Span<const double> scales;  // what each output's numbers are multiplied by
};

// Where a tile's values and totals lie in a batch's arrays.
struct Layout {
  uint32_t lanes;
  uint32_t columns;
  uint32_t outputs;  // those that are walked
  bool interactions;

  ZF_HD size_t cells() const { return interactions ? pair_cell(columns, 0) : columns; }
  ZF_HD size_t values_at(size_t tile) const { return tile * columns * lanes; }
  ZF_HD size_t totals_at(size_t tile, uint32_t output) const { return (tile * outputs + output) * cells() * lanes; }
  size_t tile_bytes() const { return sizeof(double) * values_at(1) + sizeof(uint64_t) * totals_at(1, 0); }
};

// What a backend is asked for: the totals of some tiles of rows.
struct Batch {
  Layout layout;
  size_t tiles;
  Span<const double> values;
  Span<uint64_t> totals;
  double done_before;  // the share of the whole call that earlier batches were
  double share_of_call;

  // Sets the call's progress, given the share of this batch that is done.
  void report(Context& context, double done) const { context.set_progress(done_before + done * share_of_call); }
};

// Explains a table in batches of at most `most_bytes`, or of one tile. fill_totals() must set all of a batch's totals.
void explain_in_batches(Context& context, const Outputs& outputs, const Table& table, uint32_t lanes, size_t most_bytes,
                        const Results& results, const std::function<void(const Batch&)>& fill_totals);

}  // namespace zf::forest::shap
