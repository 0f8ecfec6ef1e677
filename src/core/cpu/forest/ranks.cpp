#include "cpu/forest/ranks.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "cpu/forest/digit_sort.h"
#include "forest/arithmetic.h"

namespace zf::cpu {
namespace {

using forest::Column;
using forest::Field;

// One column's cells, and what they turn out to be.
struct Encoding {
  Span<uint32_t> cells;
  Field& field;
  HostArray<double>& values;
};

void encode_factor(const Column& column, const Encoding& out) {
  out.field.order_at = 0;
  out.field.distinct = column.levels;
  for (uint32_t row = 0; row < out.cells.size(); ++row) {
    out.cells[row] = forest::factor_cell(column.value(row), column.levels);
    out.field.has_missing |= out.cells[row] == 0;
  }
}

// Whole numbers in a short range need no sort. False for any other column.
bool encode_by_counting(const Column& column, const Encoding& out) {
  const auto rows = static_cast<uint32_t>(out.cells.size());
  double lowest = kInfinity;
  double highest = -kInfinity;
  for (uint32_t row = 0; row < rows; ++row) {
    const double value = column.value(row);
    if (std::isnan(value)) continue;
    if (!(fabs(value) < 0x1p31) || static_cast<int32_t>(value) != value) return false;
    lowest = smaller(lowest, value);
    highest = larger(highest, value);
  }
  if (!(lowest <= highest && highest - lowest < rows + 256.0)) return false;

  const auto missing = static_cast<uint32_t>(highest - lowest) + 1;
  std::vector<uint32_t> rank_of(missing + 1);
  for (uint32_t row = 0; row < rows; ++row) {
    const double value = column.value(row);
    out.cells[row] = std::isnan(value) ? missing : static_cast<uint32_t>(value - lowest);
    rank_of[out.cells[row]] = 1;
  }
  out.field.has_missing = rank_of[missing] != 0;
  out.values = HostArray<double>(std::count(rank_of.begin(), rank_of.end() - 1, 1));
  for (uint32_t offset = 0; offset < missing; ++offset) {
    if (rank_of[offset] == 0) continue;
    out.values[out.field.distinct] = lowest + offset + 0.0;
    rank_of[offset] = out.field.distinct++;
  }
  rank_of[missing] = out.field.distinct;
  for (uint32_t& cell : out.cells) cell = rank_of[cell];
  return true;
}

struct KeyedRow {
  uint32_t low;
  uint32_t high;
  uint32_t row;

  uint64_t key() const { return uint64_t{high} << 32 | low; }
};

void encode_by_sorting(Context& context, const Column& column, const Encoding& out) {
  HostArray<KeyedRow> sorted(out.cells.size());
  HostArray<KeyedRow> other(out.cells.size());
  uint32_t count = 0;
  uint64_t changed = 0;
  for (uint32_t row = 0; row < out.cells.size(); ++row) {
    const double value = column.value(row);
    if (std::isnan(value)) continue;
    const uint64_t key = forest::sort_key(value);
    sorted[count++] = {static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32), row};
    changed |= key ^ sorted[0].key();
  }
  const int bits = count < 4096 ? 8 : kMaxDigitBits;
  for (int shift = 0; shift < 64; shift += bits) {
    if ((changed >> shift & low_bits(bits)) == 0) continue;
    context.poll();
    sort_by_digit(sorted.data(), other.data(), count, bits,
                  [&](const KeyedRow& item) { return item.key() >> shift & low_bits(bits); });
    std::swap(sorted, other);
  }
  other = {};

  const auto is_new = [&](uint32_t index) { return index == 0 || sorted[index].key() != sorted[index - 1].key(); };
  for (uint32_t index = 0; index < count; ++index) out.field.distinct += is_new(index) ? 1 : 0;
  out.field.has_missing = count < out.cells.size();
  if (out.field.has_missing) std::fill(out.cells.begin(), out.cells.end(), out.field.distinct);
  out.values = HostArray<double>(out.field.distinct);
  uint32_t seen = 0;
  for (uint32_t index = 0; index < count; ++index) {
    if (is_new(index)) out.values[seen++] = from_ordered_bits(sorted[index].key());
    out.cells[sorted[index].row] = seen - 1;
  }
}

}  // namespace

RankTable::RankTable(Context& context, const forest::Table& table)
    : rows_(static_cast<uint32_t>(table.rows)), fields_(table.columns.size()), values_(table.columns.size()) {
  const size_t columns = fields_.size();
  const HostArray<uint32_t> cells(columns * rows_);

  // Few enough columns are sorted at once that their scratch stays within the size of the cells.
  const size_t sorters = larger<size_t>(cells.bytes(), 200'000'000) / (2 * sizeof(KeyedRow) * rows_);
  const size_t useful = smaller(columns, divide_up(cells.size(), 20'000));
  std::atomic<size_t> next{0};
  run_together(context, static_cast<int>(std::clamp<size_t>(smaller(sorters, useful), 1, context.threads)), [&](int) {
    for (size_t index = next++; index < columns; index = next++) {
      context.poll();
      const Column& column = table.columns[index];
      Field field;
      const Encoding out{cells.span().slice(index * rows_, rows_), field, values_[index]};
      if (column.levels > 0) {
        encode_factor(column, out);
      } else if (!encode_by_counting(column, out)) {
        encode_by_sorting(context, column, out);
      }
      field.values = values_[index].data();
      fields_[index] = field;
    }
  });

  layout_ = forest::lay_out_row(fields_, rows_);
  const size_t stride = layout_.stride;
  // Room to start the rows on a cache line, and to read a whole vector at the last.
  words_ = HostArray<uint32_t>(stride * rows_ + 24);
  auto* words = const_cast<uint32_t*>(view().words);
  parallel_for(context, rows_, larger<size_t>(64, 32768 / stride), [&](size_t begin, size_t end, int) {
    std::fill(words + begin * stride, words + end * stride, 0);
    for (size_t index = 0; index < columns; ++index) {
      const Field field = fields_[index];
      if (field.mask == 0) continue;
      const uint32_t* column = cells.data() + index * rows_;
      for (size_t row = begin; row < end; ++row) words[row * stride + field.word] |= column[row] << field.shift;
    }
  });
}

forest::RankView RankTable::view() const {
  const uint32_t* words = words_.data() + (64 - reinterpret_cast<uintptr_t>(words_.data()) % 64) / 4;
  return layout_.view(words, fields_.data(), rows_);
}

size_t RankTable::bytes() const {
  size_t bytes = words_.bytes() + fields_.size() * sizeof(Field);
  for (const HostArray<double>& values : values_) bytes += values.bytes();
  return bytes;
}

std::shared_ptr<RankTable> rank_table(Context& context, const forest::Table& table, CacheKey key) {
  return cached<RankTable>(key, kCpuDevice, host_cache_limit(), [&] { return RankTable(context, table); });
}

}  // namespace zf::cpu
