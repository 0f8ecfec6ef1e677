#include "cuda/forest/ranks.cuh"

#include "cuda/forest/grow.h"
#include "cuda/primitives.cuh"
#include "cuda/transfer.cuh"
#include "cuda/warp.cuh"
#include "forest/arithmetic.h"

namespace zf::cuda {
namespace {

using forest::Column;
using forest::Field;

// Some columns of a table, whose cells are numbered column after column.
struct Chunk {
  const Column* columns;
  uint32_t rows;
  uint32_t cells;

  __device__ double value(uint32_t cell) const { return columns[cell / rows].value(cell % rows); }

  // Missing values sort last. A factor needs no ranks, so all its cells count as missing here.
  __device__ uint64_t key(uint32_t cell) const {
    const double number = value(cell);
    return number != number || columns[cell / rows].levels > 0 ? UINT64_MAX : forest::sort_key(number);
  }
};

__global__ void make_keys(Chunk chunk, uint64_t* keys, uint32_t* order) {
  const size_t cell = thread_index();
  if (cell >= chunk.cells) return;
  keys[cell] = chunk.key(cell);
  order[cell] = cell;
}

__global__ void find_columns(Chunk chunk, const uint32_t* order, uint32_t* columns) {
  const size_t place = thread_index();
  if (place < chunk.cells) columns[place] = order[place] / chunk.rows;
}

__global__ void flag_new_values(Chunk chunk, const uint32_t* order, uint32_t* flags) {
  const size_t place = thread_index();
  if (place > chunk.cells) return;
  const uint64_t key = place < chunk.cells ? chunk.key(order[place]) : UINT64_MAX;
  const bool is_new =
      key != UINT64_MAX && (static_cast<uint32_t>(place) % chunk.rows == 0 || key != chunk.key(order[place - 1]));
  flags[place] = is_new ? 1 : 0;
}

// values_before[place] counts the chunk's distinct values at earlier places of the order.
__global__ void assign_ranks(Chunk chunk, const uint32_t* order, const uint32_t* values_before, double* values,
                             uint32_t* cells, Field* fields) {
  if (thread_index() >= chunk.cells) return;
  const auto place = static_cast<uint32_t>(thread_index());
  const uint32_t column = place / chunk.rows;
  const uint32_t first = values_before[column * chunk.rows];
  const uint32_t seen = values_before[place + 1];
  const uint32_t levels = chunk.columns[column].levels;
  const uint32_t cell = order[place];
  const double value = chunk.value(cell);
  bool missing = value != value;
  if (levels > 0) {
    cells[cell] = forest::factor_cell(value, levels);
    missing = cells[cell] == 0;
  } else {
    cells[cell] = seen - first - (missing ? 0 : 1);
    if (seen != values_before[place]) values[seen - 1] = value + 0.0;
  }
  Field& field = fields[column];
  if (missing) field.has_missing = true;
  if (place % chunk.rows != chunk.rows - 1) return;
  field.order_at = levels > 0 ? 0 : forest::kNoOrder;
  field.distinct = levels > 0 ? levels : seen - first;
  field.values = values + first;
}

// Sorts all the columns at once: by value, then stably by column. Returns their distinct values.
DeviceArray<double> encode_chunk(Span<const Column> columns, uint32_t rows, uint32_t* cells, Field* fields) {
  const auto bytes_of = [&](const Column& column) { return divide_up(column.cell_bytes() * rows, 8) * 8; };
  size_t bytes = 0;
  for (const Column& column : columns) bytes += bytes_of(column);
  const DeviceArray<char> raw(bytes);
  std::vector<Column> copies(columns.begin(), columns.end());
  std::vector<Copy> transfers;
  char* next = raw.data();
  for (Column& column : copies) {
    transfers.push_back({next, column.data, column.cell_bytes() * rows});
    column.data = next;
    next += bytes_of(column);
  }
  upload(transfers);
  const DeviceArray<Column> on_device = to_device(copies);
  const Chunk chunk{on_device.data(), rows, static_cast<uint32_t>(rows * columns.size())};

  DeviceArray<uint32_t> order(chunk.cells);
  {
    DeviceArray<uint64_t> keys(chunk.cells);
    launch(make_keys, grid_for(chunk.cells), chunk, keys.data(), order.data());
    sort_pairs(keys, order);
  }
  {
    DeviceArray<uint32_t> keys(chunk.cells);
    launch(find_columns, grid_for(chunk.cells), chunk, order.data(), keys.data());
    sort_pairs(keys, order, bit_width(columns.size() - 1));
  }
  const DeviceArray<uint32_t> values_before(chunk.cells + size_t{1});
  launch(flag_new_values, grid_for(values_before.size()), chunk, order.data(), values_before.data());
  exclusive_sum(values_before.data(), values_before.size());
  DeviceArray<double> values(read_value(values_before.data() + chunk.cells));
  launch(assign_ranks, grid_for(chunk.cells), chunk, order.data(), values_before.data(), values.data(), cells, fields);
  return values;
}

// A warp packs four words of 32 rows.
__global__ void pack_rows(forest::RankView table, const uint32_t* cells, const uint32_t* columns_by_word,
                          const uint32_t* word_starts, uint4* words) {
  const uint32_t quads = table.stride / 4;
  const size_t warp = thread_index() / kWarpSize;
  const size_t row = warp / quads * kWarpSize + lane_index();
  const auto quad = static_cast<uint32_t>(warp % quads);
  if (row >= table.rows) return;
  const auto pack = [&](uint32_t word) {
    uint32_t packed = 0;
    for (uint32_t place = word_starts[word]; place < word_starts[word + 1]; ++place) {
      const size_t column = columns_by_word[place];
      packed |= cells[column * table.rows + row] << table.fields[column].shift;
    }
    return packed;
  };
  words[row * quads + quad] = make_uint4(pack(4 * quad), pack(4 * quad + 1), pack(4 * quad + 2), pack(4 * quad + 3));
}

}  // namespace

RankTable::RankTable(const forest::Table& table) : rows_(static_cast<uint32_t>(table.rows)) {
  constexpr size_t kScratchPerCell = 48;
  const size_t columns = table.columns.size();
  const DeviceArray<uint32_t> cells(columns * rows_);
  fields_ = zeros<Field>(columns);
  size_t at_once = smaller(columns, divide_up(size_t{1} << 25, rows_));
  for (size_t first = 0; first < columns; first += at_once) {
    while (at_once > 1 && !can_allocate(at_once * rows_ * kScratchPerCell)) at_once /= 2;
    values_.push_back(encode_chunk(table.columns.slice(first, smaller(at_once, columns - first)), rows_,
                                   cells.data() + first * rows_, fields_.data() + first));
  }

  std::vector<Field> fields = to_host(fields_.data(), columns);
  layout_ = forest::lay_out_row(fields, rows_);
  for (const Field& field : fields) highest_rank_ = larger(highest_rank_, field.distinct);
  fields_ = to_device(fields);
  factors_ = to_device(layout_.factors);
  words_ = DeviceArray<uint32_t>(size_t{layout_.stride} * rows_);
  launch(pack_rows, grid_for(divide_up<size_t>(rows_, kWarpSize) * kWarpSize * (layout_.stride / 4)), view(),
         cells.data(), to_device(layout_.columns_by_word).data(), to_device(layout_.word_starts).data(),
         reinterpret_cast<uint4*>(words_.data()));
}

forest::RankView RankTable::view() const { return layout_.view(words_.data(), fields_.data(), rows_); }

size_t RankTable::bytes() const {
  size_t bytes = words_.bytes() + fields_.bytes();
  for (const DeviceArray<double>& values : values_) bytes += values.bytes();
  return bytes;
}

std::shared_ptr<RankTable> rank_table(const forest::Table& table, CacheKey key) {
  return cached_on_device<RankTable>(key, [&] { return RankTable(table); });
}

void prepare_table(const forest::Table& table, CacheKey key) { rank_table(table, key); }

bool holds_ranks(CacheKey key, int device) { return is_cached<RankTable>(key, device); }

}  // namespace zf::cuda
