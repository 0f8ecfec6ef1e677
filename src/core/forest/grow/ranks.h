// The table as trees grow on it: each cell is its value's rank in its column, packed by rows in the fewest bits.
#pragma once

#include <vector>

#include "base/portable.h"
#include "forest/model/tree.h"

namespace zf::forest {

inline constexpr uint32_t kNoOrder = UINT32_MAX;

// The columns with the fewest values are the likeliest to be constant in a node. They fill a row's first words, which
// are called the probe, so that one load per row settles which of them vary.
inline constexpr uint32_t kProbeWords = 4;

// A column's place in a row. A number's cell holds its rank. A factor's holds its code, or 0 if it
// is missing, and a tree's order of the levels turns that into a rank.
struct alignas(16) Field {
  uint32_t word = 0;
  uint32_t shift = 0;
  uint32_t mask = 0;
  uint32_t order_at = kNoOrder;  // where a factor lies in a tree's orders
  uint32_t distinct = 0;         // the number of values, and so the rank of a missing cell
  bool has_missing = false;
  const double* values = nullptr;  // a number's distinct values, ascending

  ZF_HD bool is_factor() const { return order_at != kNoOrder; }
  ZF_HD uint32_t cell(const uint32_t* row) const { return row[word] >> shift & mask; }

  // An order starts with its number of levels, which is just the rank that a missing cell needs.
  ZF_HD uint32_t rank(const uint32_t* row, const uint32_t* orders) const {
    return is_factor() ? orders[order_at + cell(row)] : cell(row);
  }
};

// The packed rows, in host or device memory.
struct RankView {
  const uint32_t* words;
  const Field* fields;
  uint32_t rows;
  uint32_t columns;
  uint32_t stride;       // words in a row, a multiple of kProbeWords
  uint32_t order_words;  // the length of a tree's orders
  uint32_t probe_words;  // kProbeWords, or 0 where ties are too rare for the probe to pay

  ZF_HD const uint32_t* row(uint32_t index) const { return words + size_t{index} * stride; }
};

// How the columns are packed into a row. The first three are as in RankView.
struct RowLayout {
  uint32_t stride = 0;
  uint32_t order_words = 0;
  uint32_t probe_words = 0;
  std::vector<uint32_t> columns_by_word;  // the columns, in the order in which they lie in a row
  std::vector<uint32_t> word_starts;      // stride + 1 offsets into that
  std::vector<uint32_t> factors;          // the columns that are factors

  RankView view(const uint32_t* words, const Field* fields, uint32_t rows) const {
    return {words, fields, rows, static_cast<uint32_t>(columns_by_word.size()), stride, order_words, probe_words};
  }
};

// Places fields whose `distinct` and `has_missing` are set, and whose `order_at` is 0 for factors.
RowLayout lay_out_row(std::vector<Field>& fields, uint32_t rows);

// The cell of a factor with `levels` levels.
ZF_HD uint32_t factor_cell(double code, uint32_t levels) {
  return code >= 1 && code <= levels ? static_cast<uint32_t>(code) : 0;
}

// A split as the out-of-bag walk uses it, on packed rows.
struct alignas(16) RankSplit {
  static constexpr uint32_t kByField = UINT32_MAX;

  // A row goes left if its word, masked, is at most the limit. Where that cannot say it, `word` is
  // kByField, `mask` is the Split's column and flags, and `limit` is a rank.
  uint32_t word;
  uint32_t mask;
  uint32_t limit;
  uint32_t left_splits;

  ZF_HD bool goes_left(const uint32_t* row, const Field* fields, const uint32_t* orders) const {
    if (word != kByField) return (row[word] & mask) <= limit;
    const Field& field = fields[mask >> Split::kColumnShift];
    const uint32_t rank = field.rank(row, orders);
    return rank == field.distinct ? (mask & Split::kMissingLeft) != 0 : rank <= limit;
  }
};

}  // namespace zf::forest
