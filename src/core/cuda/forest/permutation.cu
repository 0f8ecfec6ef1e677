// The two kinds of permutation importance on a GPU. A thread takes a pair of a tree and a row: for
// forest/predict/permutation.h one of the tree's out-of-bag rows, and for forest/predict/reliance.h any row of a batch.
#include <algorithm>

#include "cuda/forest/bags.cuh"
#include "cuda/forest/predict.h"
#include "cuda/forest/predict_inputs.cuh"
#include "cuda/forest/response.cuh"
#include "cuda/primitives.cuh"
#include "cuda/watchdog.cuh"

namespace zf::cuda {
namespace {

// A batch of trees. Pairs are numbered by tree, then row.
struct PairBatch {
  uint32_t first_tree;
  uint32_t trees;
  uint32_t pitch;              // the numbers that a tree takes
  Span<const uint32_t> pairs;  // those out of bag, ascending
  uint32_t* starts;            // where each tree's begin, and last their number
};

__global__ void mark_out_of_bag(Span<uint8_t> draws, uint32_t pitch, uint32_t rows, forest::Response response) {
  const size_t pair = thread_index();
  if (pair >= draws.size()) return;
  const uint32_t row = static_cast<uint32_t>(pair) % pitch;
  draws[pair] = row < rows && draws[pair] == 0 && response.is_drawable(row) ? 1 : 0;
}

__global__ void find_starts(PairBatch batch) {
  const size_t tree = thread_index();
  if (tree > batch.trees) return;
  uint32_t low = 0;
  for (auto high = static_cast<uint32_t>(batch.pairs.size()); low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    const bool before = batch.pairs[middle] < tree * batch.pitch;
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  batch.starts[tree] = low;
}

// `rises` holds several copies of the sums, because additions to one word queue up.
__global__ void score_pairs(const __grid_constant__ forest::Permuter permuter, PairBatch batch, uint64_t* rises,
                            size_t sums, uint32_t copies, int* damage) {
  if (thread_index() >= batch.pairs.size()) return;
  const auto pair = static_cast<uint32_t>(thread_index());
  const uint32_t tree = batch.pairs[pair] / batch.pitch;
  const uint32_t start = batch.starts[tree];
  const forest::OutOfBag bag{batch.pairs.data() + start, batch.starts[tree + 1] - start, tree * batch.pitch};
  uint64_t* own = rises + pair % copies * sums;
  const auto add = [own](size_t sum, int64_t rise) { atomicAdd(as_atomic(own + sum), static_cast<uint64_t>(rise)); };
  if (!permuter.score_row(batch.first_tree + tree, bag, pair - start, add)) atomicExch(damage, 1);
}

// Short enough to be interrupted between, and within the memory there is.
uint32_t trees_per_batch(uint32_t trees, uint32_t rows) {
  constexpr uint32_t kMostPairs = 1U << 25;
  constexpr size_t kBytesPerPair = 10;
  uint32_t count = smaller(larger(kMostPairs / rows, 1U), trees);
  while (count > 1 && !can_allocate(kBytesPerPair * count * rows)) count /= 2;
  return count;
}

// A batch of rows, with Reliance::sums_per_row() sums for each.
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

std::vector<int64_t> permute_columns(const forest::PermutationTask& task) {
  const forest::Shape& shape = task.forest.shape();
  const DeviceForest model(task.forest);
  const auto table = all_rows(task.table, task.table_key);
  const DeviceBags bags(forest::Bags(task.permuter.response, task.sampling));
  forest::Permuter permuter = task.permuter;
  permuter.borrower.forest = model.full();
  permuter.borrower.columns = table->columns();
  DeviceCopies arrays;
  take_response(arrays, permuter.response);
  arrays.take(permuter.borrower.groups, permuter.borrower.donors, permuter.factors, permuter.folds);

  const auto copies = static_cast<uint32_t>(std::clamp<size_t>(65536 / task.sums, 1, 1024));
  const auto rises = zeros<uint64_t>(copies * task.sums);
  const auto rows = static_cast<uint32_t>(table->count());
  const uint32_t step = trees_per_batch(shape.trees, rows + DrawCounts::kRowsPerWarp);
  constexpr size_t kQuickPairs = size_t{1} << 22;
  Pace pace(kQuickPairs / rows);
  for (uint32_t first = 0, trees = 0; first < shape.trees; first += trees) {
    trees = static_cast<uint32_t>(smaller<size_t>(smaller(step, shape.trees - first), pace.most()));
    const DrawCounts drawn = bags.count_draws(first, trees);
    const DeviceArray<uint8_t>& draws = drawn.counts;
    const auto pitch = static_cast<uint32_t>(drawn.pitch);
    launch(mark_out_of_bag, grid_for(draws.size()), Span<uint8_t>(draws.data(), draws.size()), pitch, rows,
           permuter.response);
    const DeviceArray<uint32_t> pairs = flagged_indices(draws.data(), draws.size());
    const DeviceArray<uint32_t> starts(trees + 1);
    const PairBatch batch{first, trees, pitch, {pairs.data(), pairs.size()}, starts.data()};
    launch(find_starts, grid_for(starts.size()), batch);
    launch(score_pairs, grid_for(pairs.size(), 128), permuter, batch, rises.data(), task.sums, copies, model.damage());
    pace.finish(trees);
    Session::current().context().set_progress(static_cast<double>(first) / shape.trees);
  }
  model.wait();
  const std::vector<uint64_t> found = to_host(rises.data(), rises.size());
  std::vector<int64_t> sums(task.sums);
  for (size_t at = 0; at < found.size(); ++at) sums[at % task.sums] += static_cast<int64_t>(found[at]);
  return sums;
}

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
