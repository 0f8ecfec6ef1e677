// Device copies of a stored forest and of the rows to predict.
#pragma once

#include <functional>

#include "cuda/transfer.cuh"
#include "forest/predict/prediction.h"

namespace zf::cuda {

// A range of a table's rows, in the types that the caller holds them in.
class DeviceRows {
 public:
  DeviceRows(const forest::Table& table, size_t first, size_t count);

  const forest::Column* columns() const { return columns_.data(); }
  size_t count() const { return count_; }
  size_t bytes() const { return cells_.bytes() + columns_.bytes(); }

 private:
  DeviceArray<uint8_t> cells_;
  DeviceArray<forest::Column> columns_;
  size_t count_;
};

// Uploads the whole table, unless the cache has it under `key`.
std::shared_ptr<DeviceRows> all_rows(const forest::Table& table, CacheKey key);

// What one row of a batch takes: bytes beside its own, and work, counted in walks down a tree.
struct RowNeeds {
  size_t scratch_bytes;
  size_t walks;
};

// Calls use(rows, the first's index) on batches that fit the memory and the watchdog, and start at multiples of
// `granule`. A table that goes in one batch is kept under `key`.
void for_each_batch(const forest::Table& table, CacheKey key, RowNeeds needs, size_t granule,
                    const std::function<void(const DeviceRows&, size_t)>& use);

// The host's matrix of results.
struct MatrixShape {
  size_t rows, columns, cell_bytes;
};
// Copies a batch's column-major results into their rows of that matrix.
void download_rows(void* matrix, MatrixShape shape, const void* batch, size_t first, size_t count);

// A stored forest on the device. Only its bytes are cached: the shape and the trees' offsets come from the host's copy,
// which is checked at every call.
class DeviceForest {
 public:
  explicit DeviceForest(const forest::StoredForest& stored);

  const forest::StoredForest& stored() const { return stored_; }
  forest::FullView full() const { return {bytes_->array.data(), offsets_.data(), stored_.full().shape}; }

  template <class Use>
  void visit(const Use& use) const {
    stored_.visit(bytes_->array.data(), offsets_.data(), use);
  }

  // A word that kernels set where they meet damage. wait() then throws.
  int* damage() const { return damage_.data(); }
  void wait() const;

  struct Bytes {
    DeviceArray<uint8_t> array;
    size_t bytes() const { return array.bytes(); }
  };

 private:
  const forest::StoredForest& stored_;
  std::shared_ptr<Bytes> bytes_;
  DeviceArray<size_t> offsets_;
  DeviceArray<int> damage_;
};

// Fills `out`, which is in device memory, and waits.
void predict_batch(const DeviceForest& model, const DeviceRows& rows, const forest::Predictions& out);

// What predict_batch() allocates for each row.
size_t walk_bytes_per_row(const forest::Shape& shape);

}  // namespace zf::cuda
