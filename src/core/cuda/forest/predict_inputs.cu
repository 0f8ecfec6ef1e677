#include "cuda/forest/predict_inputs.cuh"

#include "cuda/forest/predict.h"
#include "cuda/watchdog.cuh"

namespace zf::cuda {
namespace {

size_t bytes_per_row(const forest::Table& table) {
  size_t bytes = 0;
  for (const forest::Column& column : table.columns) bytes += column.cell_bytes();
  return bytes;
}

}  // namespace

bool holds_forest(CacheKey key, int device) { return is_cached<DeviceForest::Bytes>(key, device); }

bool holds_rows(CacheKey key, int device) { return is_cached<DeviceRows>(key, device); }

DeviceRows::DeviceRows(const forest::Table& table, size_t first, size_t count)
    : cells_(bytes_per_row(table) * count), count_(count) {
  std::vector<forest::Column> columns(table.columns.begin(), table.columns.end());
  std::vector<Copy> copies;
  uint8_t* next = cells_.data();
  // Columns of doubles go before those of integers, so that each is aligned with no gap between them.
  for (const size_t width : {8, 4}) {
    for (forest::Column& column : columns) {
      if (column.cell_bytes() != width) continue;
      copies.push_back({next, static_cast<const uint8_t*>(column.data) + first * width, count * width});
      column.data = next;
      next += count * width;
    }
  }
  upload(copies);
  columns_ = to_device(columns);
}

std::shared_ptr<DeviceRows> all_rows(const forest::Table& table, CacheKey key) {
  return cached_on_device<DeviceRows>(key, [&] { return DeviceRows(table, 0, table.rows); });
}

void for_each_batch(const forest::Table& table, CacheKey key, RowNeeds needs, size_t granule,
                    const std::function<void(const DeviceRows&, size_t)>& use) {
  const auto rows = static_cast<size_t>(table.rows);
  if (rows == 0) return;
  // Holding the cached copy keeps can_allocate() from evicting it.
  auto whole = holds_rows(key, Session::current().device()) ? all_rows(table, key) : nullptr;
  const auto fits = [&](size_t count, size_t per_row) {
    return can_allocate((count + granule) * per_row + table.columns.size() * sizeof(forest::Column));
  };
  const size_t per_row = needs.scratch_bytes + bytes_per_row(table);
  constexpr size_t kQuickWalks = size_t{1} << 27;
  Pace pace(kQuickWalks / larger<size_t>(needs.walks, 1));
  if (rows <= pace.most() && fits(rows, whole ? needs.scratch_bytes : per_row)) {
    use(*all_rows(table, key), 0);
    return;
  }
  whole.reset();
  size_t batch = rows;
  do {
    batch = divide_up(divide_up(batch, 2), granule) * granule;
  } while (batch > granule && !fits(batch, per_row));
  for (size_t first = 0, count = 0; first < rows; first += count) {
    count = smaller(divide_up(smaller(batch, pace.most()), granule) * granule, rows - first);
    use(DeviceRows(table, first, count), first);
    pace.finish(count);
    Session::current().context().set_progress(static_cast<double>(first) / static_cast<double>(rows));
  }
}

void download_rows(void* matrix, MatrixShape shape, const void* batch, size_t first, size_t count) {
  std::vector<Copy> copies;
  copies.reserve(shape.columns);
  for (size_t column = 0; column < shape.columns; ++column) {
    copies.push_back({static_cast<uint8_t*>(matrix) + (column * shape.rows + first) * shape.cell_bytes,
                      static_cast<const uint8_t*>(batch) + column * count * shape.cell_bytes,
                      count * shape.cell_bytes});
  }
  download(copies);
}

DeviceForest::DeviceForest(const forest::StoredForest& stored)
    : stored_(stored),
      bytes_(cached_on_device<Bytes>(stored.key(), [&] { return Bytes{uploaded(stored.bytes())}; })),
      offsets_(to_device(stored.offsets())),
      damage_(zeros<int>(1)) {}

void DeviceForest::wait() const {
  if (read_value(damage_.data()) != 0) forest::throw_damaged();
}

}  // namespace zf::cuda
