// forest/predict/proximity.h, with a block for each row. Its counters are in shared memory, so it goes through the
// other rows a window at a time. Lists ascend, so each is read once, from a cursor that moves on with the window.
#include "cuda/forest/predict.h"
#include "cuda/watchdog.cuh"

namespace zf::cuda {
namespace {

constexpr unsigned kThreads = 256;
constexpr uint32_t kWindow = 8192 / (kEmulatorSlowness > 1 ? 16 : 1);

// A lane counts up to this many rows of a list alone, and leaves more to its warp.
constexpr uint32_t kShortRun = 8;

// What is left of a list, as offsets into its tree's members.
struct alignas(8) Cursor {
  uint32_t next;
  uint32_t end;
};

struct Window {
  uint32_t first;
  uint32_t* counts;

  // Counts a row if it is in the window, and says whether it was.
  __device__ __forceinline__ bool count(uint32_t mate) const {
    const bool inside = mate - first < kWindow;
    if (inside) atomicAdd(&counts[mate - first], 1U);
    return inside;
  }
};

__device__ __forceinline__ uint32_t mate_at(const uint32_t* members, uint32_t place, uint32_t end) {
  return place < end ? members[place] : UINT32_MAX;
}

// Returns where the list leaves the window.
__device__ __forceinline__ uint32_t count_together(const uint32_t* members, Cursor cursor, const Window& window) {
  constexpr uint32_t kAtOnce = 4;
  for (uint32_t counted = kAtOnce * kWarpSize; counted == kAtOnce * kWarpSize; cursor.next += counted) {
    uint32_t mates[kAtOnce];
#pragma unroll
    for (uint32_t part = 0; part < kAtOnce; ++part) {
      mates[part] = mate_at(members, cursor.next + part * kWarpSize + lane_index(), cursor.end);
    }
    counted = 0;
#pragma unroll
    for (const uint32_t mate : mates) counted += count_bits(lanes_where(window.count(mate)));
  }
  return cursor.next;
}

// A lane takes a tree. Adjacent trees go to different warps, so that a few trees with long lists still keep all busy.
__device__ __forceinline__ void count_window(const forest::Leafmates& mates, Cursor* cursors, const Window& window) {
  const auto trees = static_cast<uint32_t>(mates.trees.size());
  for (uint32_t first = 0; first < trees; first += kThreads) {
    const uint32_t tree = first + lane_index() * (kThreads / kWarpSize) + warp_in_block();
    const auto members_of = [&](uint32_t which) { return mates.members.data() + size_t{which} * mates.rows; };
    const uint32_t* members = members_of(smaller(tree, trees - 1));
    Cursor cursor = tree < trees ? cursors[tree] : Cursor{};
    const bool is_long = mate_at(members, cursor.next + kShortRun, cursor.end) - window.first < kWindow;
    while (!is_long && window.count(mate_at(members, cursor.next, cursor.end))) ++cursor.next;
    for (uint32_t lanes = lanes_where(is_long); lanes != 0; lanes &= lanes - 1) {
      const int lane = lowest_bit(lanes);
      const Cursor theirs{from_lane(cursor.next, lane), from_lane(cursor.end, lane)};
      const uint32_t next = count_together(members_of(from_lane(tree, lane)), theirs, window);
      if (lane == lane_index()) cursor.next = next;
    }
    if (tree < trees) cursors[tree].next = cursor.next;
  }
}

// Puts a key in place of the least in a heap, and returns the least that is then there.
__device__ uint64_t replace_least(uint64_t* heap, uint32_t size, uint64_t key) {
  uint32_t place = 0;
  for (uint32_t child = 1; child < size; child = 2 * place + 1) {
    if (child + 1 < size && heap[child + 1] < heap[child]) ++child;
    if (heap[child] > key) break;
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = key;
  return heap[0];
}

// Moves the window's greatest keys into the heap, one at a time, for as long as they beat its least.
__device__ __forceinline__ void keep_closest(const Window& window, uint32_t rows, uint32_t row, uint64_t* heap,
                                             uint32_t k, uint64_t& least) {
  __shared__ uint64_t warp_best[kThreads / kWarpSize];
  const auto best_below = [&](uint64_t limit) {
    uint64_t best = 0;
    for (uint32_t index = threadIdx.x; index < smaller(uint32_t{kWindow}, rows - window.first); index += kThreads) {
      const uint64_t key = forest::closeness(window.counts[index], window.first + index);
      if (key < limit && window.first + index != row) best = larger(best, key);
    }
    return best;
  };
  for (uint64_t own = best_below(UINT64_MAX); __syncthreads_or(own > least) != 0;) {
    const uint64_t of_warp = warp_max(own);
    if (lane_index() == 0) warp_best[warp_in_block()] = of_warp;
    __syncthreads();
    uint64_t best = 0;
    for (const uint64_t key : warp_best) best = larger(best, key);
    if (threadIdx.x == 0) least = replace_least(heap, k, best);
    if (own == best) own = best_below(best);
    __syncthreads();
  }
}

// `heaps` start as zeros.
__global__ void __launch_bounds__(kThreads)
    count_leafmates(const __grid_constant__ forest::Leafmates mates, size_t first_turn, uint32_t k, Cursor* all_cursors,
                    uint64_t* heaps, const int* cancelled) {
  __shared__ uint32_t counts[kWindow];
  __shared__ uint64_t least;
  if (__syncthreads_or(*cancelled) != 0) return;
  const uint32_t row = mates.row_at(first_turn + blockIdx.x);
  Cursor* cursors = all_cursors + blockIdx.x * mates.trees.size();
  for (uint32_t tree = threadIdx.x; tree < mates.trees.size(); tree += kThreads) {
    const Span<const uint32_t> list = mates.of(tree, row);
    const auto begin = static_cast<uint32_t>(list.data() - &mates.members[size_t{tree} * mates.rows]);
    cursors[tree] = {begin, begin + static_cast<uint32_t>(list.size())};
  }
  if (threadIdx.x == 0) least = 0;
  for (uint32_t first = 0; first < mates.rows; first += kWindow) {
    for (uint32_t index = threadIdx.x; index < kWindow; index += kThreads) counts[index] = 0;
    __syncthreads();
    count_window(mates, cursors, {first, counts});
    __syncthreads();
    keep_closest({first, counts}, mates.rows, row, heaps + size_t{blockIdx.x} * k, k, least);
  }
}

}  // namespace

void find_closest(const forest::ProximityTask& task) {
  forest::Leafmates mates = task.mates;
  DeviceCopies copies;
  copies.take(mates.trees, mates.leaves, mates.ends, mates.members);
  const size_t trees = mates.trees.size();
  const size_t bytes_per_row = sizeof(Cursor) * trees + sizeof(uint64_t) * task.k;
  constexpr size_t kMostBytes = size_t{1} << 26;
  size_t most = larger<size_t>(kMostBytes / bytes_per_row, 1);
  while (most > 1 && !can_allocate(most * bytes_per_row)) most /= 2;
  // At worst a row meets every row in every tree.
  constexpr size_t kQuickMeetings = size_t{1} << 33;
  Pace pace(kQuickMeetings / mates.members.size());
  for (size_t first = 0, count = 0; first < mates.rows; first += count) {
    count = smaller(smaller(most, pace.most()), mates.rows - first);
    const DeviceArray<Cursor> cursors(count * trees);
    const auto heaps = zeros<uint64_t>(count * task.k);
    launch(count_leafmates, {static_cast<unsigned>(count), kThreads}, mates, first, task.k, cursors.data(),
           heaps.data(), cancel_flag());
    synchronize();
    pace.finish(count);
    download({copy_of(&task.keys[first * task.k], heaps.data(), heaps.size())});
    Session::current().context().set_progress(static_cast<double>(first + count) / mates.rows);
  }
}

}  // namespace zf::cuda
