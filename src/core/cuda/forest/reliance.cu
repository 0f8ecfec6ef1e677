// forest/predict/reliance.h, with a thread for each pair of a tree and a row of the batch.
#include <algorithm>

#include "cuda/forest/predict.h"
#include "cuda/forest/predict_inputs.cuh"
#include "cuda/forest/response.cuh"
#include "cuda/watchdog.cuh"

namespace zf::cuda {
namespace {

struct Rows {
  uint32_t first;
  uint32_t count;
  int64_t* sums;
};

__global__ void cast_borrowed_votes(const __grid_constant__ forest::Reliance reliance, uint32_t round, Rows rows,
                                    int* damage) {
  const size_t tree = thread_index() / rows.count;
  const auto row = static_cast<uint32_t>(thread_index() % rows.count);
  if (tree >= reliance.borrower.forest.shape.trees) return;
  auto* own = reinterpret_cast<uint64_t*>(rows.sums + row * reliance.sums_per_row());
  const auto add = [own](size_t sum, int64_t amount) {
    if (amount != 0) atomicAdd(as_atomic(own + sum), static_cast<uint64_t>(amount));
  };
  if (!reliance.cast(round, static_cast<uint32_t>(tree), rows.first + row, add)) atomicExch(damage, 1);
}

__global__ void find_rises(const __grid_constant__ forest::Reliance reliance, Rows rows, double* rises) {
  const size_t group = thread_index() / rows.count;
  const auto row = static_cast<uint32_t>(thread_index() % rows.count);
  if (group >= reliance.borrower.forest.shape.columns) return;
  rises[thread_index()] =
      reliance.rise(rows.first + row, static_cast<uint32_t>(group), rows.sums + row * reliance.sums_per_row());
}

// Short enough to be interrupted between, and within the memory there is.
size_t rows_per_batch(const forest::Reliance& reliance) {
  constexpr size_t kMostPairs = size_t{1} << 25;
  constexpr size_t kMostBytes = size_t{1} << 27;
  const forest::Shape& shape = reliance.borrower.forest.shape;
  const size_t bytes = sizeof(int64_t) * (reliance.sums_per_row() + shape.columns);
  size_t count = std::clamp<size_t>(smaller(kMostPairs / shape.trees, kMostBytes / bytes), 1, reliance.rows);
  while (count > 1 && !can_allocate(count * bytes)) count /= 2;
  return count;
}

}  // namespace

void measure_reliance(const forest::RelianceTask& task) {
  const forest::Shape& shape = task.forest.shape();
  const DeviceForest model(task.forest);
  const auto table = all_rows(task.table, task.table_key);
  forest::Reliance reliance = task.reliance;
  reliance.borrower.forest = model.full();
  reliance.borrower.columns = table->columns();
  DeviceCopies copies;
  take_response(copies, reliance.response);
  copies.take(reliance.borrower.groups, reliance.borrower.donors, reliance.out_of_bag);

  const size_t most = rows_per_batch(reliance);
  const HostArray<double> found(most * shape.columns);
  constexpr size_t kQuickPairs = size_t{1} << 22;
  Pace pace(kQuickPairs / shape.trees);
  for (uint32_t round = 0; round < task.rounds; ++round) {
    for (size_t first = 0, count = 0; first < reliance.rows; first += count) {
      count = smaller(smaller(most, pace.most()), reliance.rows - first);
      const auto sums = zeros<int64_t>(count * reliance.sums_per_row());
      const DeviceArray<double> rises(count * shape.columns);
      const Rows rows{static_cast<uint32_t>(first), static_cast<uint32_t>(count), sums.data()};
      launch(cast_borrowed_votes, grid_for(count * shape.trees, 128), reliance, round, rows, model.damage());
      launch(find_rises, grid_for(rises.size()), reliance, rows, rises.data());
      model.wait();
      pace.finish(count);
      download({copy_of(found.data(), rises.data(), rises.size())});
      task.take(first, count, found.data());
    }
  }
}

}  // namespace zf::cuda
