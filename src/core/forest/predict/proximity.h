// Each row's k closest rows, by the number of trees in which they share a leaf.
//
// Only the rows in a row's own leaves are counted, so the work follows the sizes of the leaves, and nothing is as large
// as rows by rows.
#pragma once

#include "forest/model/members.h"

namespace zf::forest {

// The greater key is the closer row: more shared leaves, and then the lower row. No key is 0.
ZF_HD uint64_t closeness(uint32_t shared, uint32_t row) { return uint64_t{shared} << 32 | ~row; }
ZF_HD uint32_t shared_leaves(uint64_t key) { return static_cast<uint32_t>(key >> 32); }
ZF_HD uint32_t close_row(uint64_t key) { return ~static_cast<uint32_t>(key); }

// The leaves of all rows and the rows of all leaves, in host or device memory.
struct Leafmates {
  uint32_t rows;
  Span<const TreeLists> trees;
  Span<const uint32_t> leaves;  // tree by tree, each row's
  Span<const uint32_t> ends;    // as in members.h
  Span<const uint32_t> members;

  // The rows in a row's leaf, ascending, itself among them.
  ZF_HD Span<const uint32_t> of(uint32_t tree, uint32_t row) const {
    const uint32_t leaf = leaves[size_t{tree} * rows + row];
    const uint32_t* end = &ends[trees[tree].first_leaf + leaf];
    const uint32_t begin = leaf == 0 ? 0 : end[-1];
    return members.slice(size_t{tree} * rows + begin, *end - begin);
  }

  // Rows are taken in the order of the first tree's leaves, so that those taken together read the same lists.
  ZF_HD uint32_t row_at(size_t turn) const { return members[turn]; }
};

// What a backend is asked for: turn by turn, the row's k greatest keys in any order. k is below the number of rows.
struct ProximityTask {
  Leafmates mates;
  uint32_t k;
  Span<uint64_t> keys;
};

}  // namespace zf::forest
