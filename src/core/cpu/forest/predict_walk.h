// Drops blocks of rows down every tree.
#pragma once

#include <array>

#include "base/context.h"
#include "base/host_array.h"
#include "forest/predict/prediction.h"

namespace zf::cpu {

// As many rows as stay in a core's cache beside a tree, and few enough that every thread gets a block.
inline size_t rows_per_block(const Context& context, size_t rows, size_t bytes_per_row) {
  constexpr size_t kBlockBytes = size_t{1} << 20;
  constexpr size_t kFewestRows = 16;
  const size_t most = larger(kBlockBytes / bytes_per_row, kFewestRows);
  const size_t blocks = divide_up(divide_up(larger<size_t>(rows, 1), most), context.threads) * context.threads;
  return larger(divide_up(rows, blocks), kFewestRows);
}

// One step is a chain of cache misses and a branch that cannot be predicted. So many walks advance
// in turns, without branching on the direction, and those that reach a leaf drop out.
template <class AnyTree, class Cell, class Reach>
void walk_rows(const AnyTree tree, const Cell* cells, uint32_t columns, uint32_t rows, const Reach& reach) {
  constexpr uint32_t kWalks = 64;  // their rows should stay in the first cache
  struct Walk {
    forest::Node node;
    uint32_t row;
  };
  std::array<Walk, kWalks> walks;
  std::array<uint32_t, kWalks> leaves;
  for (uint32_t first = 0; first < rows; first += kWalks) {
    const uint32_t count = smaller(kWalks, rows - first);
    const Cell* group = cells + size_t{first} * columns;
    for (uint32_t row = 0; row < count; ++row) {
      walks[row] = {tree.root(), row};
      leaves[row] = 0;
    }
    for (uint32_t active = tree.root().is_leaf() ? 0 : count; active > 0;) {
      uint32_t kept = 0;
      for (uint32_t index = 0; index < active; ++index) {
        Walk walk = walks[index];
        const Cell* own = group + size_t{walk.row} * columns;
        if (!tree.step(walk.node, columns, [&](uint32_t column) { return own[column]; })) forest::throw_damaged();
        __builtin_prefetch(tree.split_address(walk.node.split));
        leaves[walk.row] = walk.node.leaf;
        walks[kept] = walk;
        kept += walk.node.is_leaf() ? 0 : 1;
      }
      active = kept;
    }
    for (uint32_t row = 0; row < count; ++row) reach(first + row, leaves[row]);
  }
}

// Calls reach(tree, its index, row from `begin`, leaf) for every tree and row.
template <class View, class Reach>
void walk_block(Context& context, const View& view, const forest::Table& table, size_t begin, size_t end,
                const Reach& reach) {
  const uint32_t columns = view.shape.columns;
  const auto rows = static_cast<uint32_t>(end - begin);
  const HostArray<typename View::Cell> cells(size_t{rows} * columns);
  for (uint32_t index = 0; index < columns; ++index) {
    const forest::Column column = table.columns[index];
    for (size_t row = 0; row < rows; ++row) {
      cells[row * columns + index] = view.cell(index, column, static_cast<int64_t>(begin + row));
    }
  }
  for (uint32_t index = 0; index < view.shape.trees; ++index) {
    if (index % 16 == 15) context.poll();
    const auto tree = view.tree(index);
    walk_rows(tree, cells.data(), columns, rows, [&](uint32_t row, uint32_t leaf) { reach(tree, index, row, leaf); });
  }
}

}  // namespace zf::cpu
