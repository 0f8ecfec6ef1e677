// Turns a batch's bags into its entries. A lane reads the counts of four rows, and a warp those of one stretch of a
// tree. Where the response has an order, the counts are first put in that order, so that the entries have it too.
#include "cuda/forest/batch.cuh"

#include "cuda/primitives.cuh"
#include "cuda/transfer.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {
namespace {

__device__ uint32_t rows_drawn(uint32_t counts) {
  uint32_t drawn = 0;
  for (int shift = 0; shift < 32; shift += 8) drawn += forest::draws_in(counts >> shift) != 0 ? 1 : 0;
  return drawn;
}

__global__ void put_in_order(const uint8_t* counts, size_t pitch, Span<const uint32_t> order, Span<uint8_t> ordered) {
  const size_t position = thread_index() % pitch;
  if (thread_index() >= ordered.size() || position >= order.size()) return;
  ordered[thread_index()] = counts[thread_index() - position + order[position]];
}

__global__ void count_entries(const uint32_t* counts, size_t stretches, uint32_t* sizes) {
  const size_t stretch = thread_index() / kWarpSize;
  if (stretch > stretches) return;
  const uint32_t size = warp_sum(stretch < stretches ? rows_drawn(counts[thread_index()]) : 0U);
  if (lane_index() == 0) sizes[stretch] = size;
}

__global__ void write_entries(BatchView batch, const uint32_t* counts, uint32_t stretches_per_tree,
                              const uint32_t* starts, uint32_t* tree_begins) {
  const auto stretch = static_cast<uint32_t>(thread_index() / kWarpSize);
  const uint32_t tree = stretch / stretches_per_tree;
  const uint32_t first_row = stretch % stretches_per_tree * DrawCounts::kRowsPerWarp;
  if (first_row == 0 && tree <= batch.trees && lane_index() == 0) tree_begins[tree] = starts[stretch];
  if (tree >= batch.trees) return;
  const uint32_t four = counts[thread_index()];
  uint32_t place = starts[stretch];
  // Lanes take adjacent rows here, so that they write adjacent entries.
  for (uint32_t row = lane_index(); row < DrawCounts::kRowsPerWarp; row += kWarpSize) {
    const uint32_t count = forest::draws_in(from_lane(four, static_cast<int>(row / 4)) >> (row % 4 * 8));
    const uint32_t drawn = lanes_where(count != 0);
    if (count != 0) {
      batch.entries[place + count_bits(drawn & lanes_below())] =
          batch.training.entry(batch.training.response.row_at(first_row + row), count);
    }
    place += count_bits(drawn);
  }
}

}  // namespace

Batch::Batch(const forest::Training& training, const DeviceBags& bags, forest::TreeRange range)
    : training(training),
      range(range),
      drawn(bags.count_draws(range.first, range.count)),
      tree_begins(range.count + 1),
      orders(size_t{range.count} * training.table.order_words) {
  const Span<const uint32_t> order = training.response.order;
  const DrawCounts ordered(order.size(), range.count);
  launch(put_in_order, grid_for(ordered.counts.size()), drawn.counts.data(), drawn.pitch, order,
         Span<uint8_t>(ordered.counts.data(), ordered.counts.size()));
  const auto* counts = reinterpret_cast<const uint32_t*>((order.empty() ? drawn : ordered).counts.data());
  const auto stretches_per_tree = static_cast<uint32_t>(drawn.pitch / DrawCounts::kRowsPerWarp);
  const size_t stretches = size_t{stretches_per_tree} * range.count;
  const DeviceArray<uint32_t> starts(stretches + 1);
  const Grid grid = grid_for(starts.size() * kWarpSize);
  launch(count_entries, grid, counts, stretches, starts.data());
  exclusive_sum(starts.data(), starts.size());
  const uint32_t size = read_value(starts.data() + stretches);
  slots = DeviceArray<Slot>(size);
  entries = DeviceArray<forest::Entry>(size);
  leaf_bits = zeros<uint32_t>(size / 32 + 1);
  launch(write_entries, grid, view(), counts, stretches_per_tree, starts.data(), tree_begins.data());
}

}  // namespace zf::cuda
