// The bisection of forest/predict/quantiles.h, with a block for each row and, as far as they go, a thread for each
// tree.
#include "cuda/forest/predict.h"
#include "cuda/forest/predict_inputs.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {
namespace {

constexpr unsigned kMostThreads = 512;

struct DeviceLists {
  DeviceArray<double> responses;
  DeviceArray<uint32_t> ends, members, running;

  size_t bytes() const { return responses.bytes() + ends.bytes() + members.bytes() + running.bytes(); }
};

struct Search {
  forest::LeafLists lists;
  Span<const double> responses;
  Span<const double> probabilities;
  uint32_t trees;
  const uint32_t* leaves;  // rows x trees
  double* quantiles;       // rows x probabilities
  int* damage;
  const int* cancelled;
};

// Successive sums use different halves of `partial`, so one barrier each is enough.
__device__ uint64_t sum_over_block(uint64_t value, uint64_t* partial, uint32_t& turn) {
  uint64_t* half = partial + turn++ % 2 * (kMostThreads / kWarpSize);
  value = warp_sum(value);
  if (lane_index() == 0) half[warp_in_block()] = value;
  __syncthreads();
  uint64_t sum = 0;
  for (unsigned warp = 0; warp < blockDim.x / kWarpSize; ++warp) sum += half[warp];
  return sum;
}

__global__ void __launch_bounds__(kMostThreads) find_quantiles(Search search) {
  if (__syncthreads_or(*search.cancelled) != 0) return;
  auto* partial = dynamic_shared<uint64_t>();
  uint32_t turn = 0;
  const auto sample_of = [&](uint32_t tree) {
    const forest::LeafSample sample = search.lists.sample(tree, search.leaves[size_t{tree} * gridDim.x + blockIdx.x]);
    if (sample.size == 0) atomicExch(search.damage, 1);
    return sample;
  };
  // A thread's first tree stays in registers. Any further ones are looked up again.
  const forest::LeafSample first = threadIdx.x < search.trees ? sample_of(threadIdx.x) : forest::LeafSample{};
  const auto total_mass = [&](uint32_t first_count, uint32_t position) {
    uint64_t mass = first.mass(first_count);
    for (uint32_t tree = threadIdx.x + blockDim.x; tree < search.trees; tree += blockDim.x) {
      const forest::LeafSample sample = sample_of(tree);
      mass += sample.mass(sample.count_to(position, 0, sample.size));
    }
    return sum_over_block(mass, partial, turn);
  };
  const uint64_t total = total_mass(first.size, forest::kNoPosition);

  for (size_t index = 0; index < search.probabilities.size(); ++index) {
    const uint64_t target = forest::target_mass(search.probabilities[index], total, search.trees);
    uint32_t low = 0;
    uint32_t begin = 0;
    uint32_t end = first.size;
    for (auto high = static_cast<uint32_t>(search.responses.size() - 1); low < high;) {
      const uint32_t position = low + (high - low) / 2;
      const uint32_t count = first.count_to(position, begin, end);
      if (total_mass(count, position) >= target) {
        high = position;
        end = count;
      } else {
        low = position + 1;
        begin = count;
      }
    }
    if (threadIdx.x == 0) search.quantiles[index * gridDim.x + blockIdx.x] = search.responses[low];
  }
}

}  // namespace

void predict_quantiles(const forest::StoredForest& stored, const forest::Table& table, CacheKey table_key,
                       const forest::QuantileIndex& index, const forest::QuantileQuery& query) {
  const DeviceForest model(stored);
  const auto kept = cached_on_device<DeviceLists>(stored.key(), [&] {
    return DeviceLists{uploaded(query.given.responses), uploaded(query.given.ends), uploaded(query.given.members),
                       uploaded<uint32_t>(index.running.span())};
  });
  const auto trees = to_device(index.trees);
  const auto probabilities = uploaded(query.probabilities);
  const forest::LeafLists lists{trees.data(), kept->ends.data(), kept->members.data(),
                                kept->running.size() == 0 ? nullptr : kept->running.data()};
  const forest::Shape& shape = stored.shape();
  const unsigned threads = smaller(divide_up(shape.trees, kWarpSize) * kWarpSize, kMostThreads);
  const size_t scratch = walk_bytes_per_row(shape) + sizeof(uint32_t) * shape.trees + probabilities.bytes();
  // Each step of a bisection takes about as long as a walk.
  const size_t walks = shape.trees * (1 + probabilities.size() * bit_width(query.given.responses.size()));

  for_each_batch(table, table_key, {scratch, walks}, kWarpSize, [&](const DeviceRows& rows, size_t first) {
    const DeviceArray<uint32_t> leaves(rows.count() * shape.trees);
    const DeviceArray<double> quantiles(rows.count() * probabilities.size());
    predict_batch(model, rows, {forest::Wanted::leaves, leaves.data(), rows.count()});
    launch(find_quantiles,
           {static_cast<unsigned>(rows.count()), threads, 2 * sizeof(uint64_t) * kMostThreads / kWarpSize},
           Search{lists,
                  {kept->responses.data(), kept->responses.size()},
                  {probabilities.data(), probabilities.size()},
                  shape.trees,
                  leaves.data(),
                  quantiles.data(),
                  model.damage(),
                  cancel_flag()});
    if (read_value(model.damage()) != 0) forest::throw_damaged(forest::kDamagedLists);
    download_rows(query.quantiles, {static_cast<size_t>(table.rows), probabilities.size(), sizeof(double)},
                  quantiles.data(), first, rows.count());
  });
}

}  // namespace zf::cuda
