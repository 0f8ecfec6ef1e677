#include "forest/fingerprint.h"

#include <cmath>

#include "base/parallel.h"

namespace zf::forest {
namespace {

uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
}

// The storage is a constant here, which takes the choice of it out of the loop.
template <Storage kStorage>
uint64_t hash_cells(const void* data, size_t begin, size_t end, size_t first_cell) {
  const Column column{data, kStorage, 0};
  uint64_t sum = 0;
  for (size_t row = begin; row < end; ++row) {
    const double value = column.value(static_cast<int64_t>(row));
    sum +=
        scramble((std::isnan(value) ? 1 : bit_cast<uint64_t>(value + 0.0)) + (first_cell + row) * 0x9E3779B97F4A7C15);
  }
  return sum;
}

}  // namespace

uint64_t fingerprint(Context& context, const Table& table) {
  constexpr size_t kCellsPerPiece = size_t{1} << 17;
  const auto rows = static_cast<size_t>(table.rows);
  std::atomic<uint64_t> total{0};
  parallel_for(context, rows * table.columns.size(), kCellsPerPiece, [&](size_t cell, size_t end, int) {
    uint64_t sum = 0;
    while (cell < end) {
      const Column column = table.columns[cell / rows];
      const size_t row = cell % rows;
      const size_t count = smaller(rows - row, end - cell);
      const bool is_real = column.storage == Storage::real;
      const auto hash = is_real ? hash_cells<Storage::real> : hash_cells<Storage::integer>;
      sum += hash(column.data, row, row + count, cell - row);
      cell += count;
    }
    total += sum;
  });
  return total;
}

}  // namespace zf::forest
