// Walker's alias method: picks one of many items, each with its own chance, from one cell of a table.
#pragma once

#include "base/span.h"
#include "forest/random.h"

namespace zf::forest {

// The cell's own item has `share` / 2^32 of it, and the item `other` has the rest.
struct alignas(8) AliasCell {
  uint32_t share;
  uint32_t other;
};

// Fills a cell for each item. Chances are in proportion to `weights`, whose sum must be finite and above 0.
void fill_aliases(Span<const double> weights, Span<AliasCell> cells);

ZF_HD uint32_t pick_item(Span<const AliasCell> cells, RandomWords words) {
  const uint32_t item = uniform_below(static_cast<uint32_t>(cells.size()), words.a, words.b);
  const AliasCell cell = cells[item];
  return words.c < cell.share ? item : cell.other;
}

}  // namespace zf::forest
