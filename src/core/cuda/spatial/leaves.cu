// Cuts the cells of a plane tree into leaves, on the GPU. One block halves a cell at medians until each part is a leaf.
// Parts are whole leaves, so the 32 points that a warp holds always belong to one part. Only the shape of the leaves
// rests on the rounded coordinates used here.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/grids.cuh"
#include "cuda/spatial/margin.cuh"

namespace zf::cuda {

using spatial::kCellSize;
using spatial::kMaxChildren;

namespace {

constexpr int kSplitWarps = 8;
constexpr int kLeavesPerWarp = kMaxChildren / kSplitWarps;
constexpr int kItemBits = 10;
constexpr int kCoordinateBits = 32 - kItemBits;

template <int Axes>
struct CellMemory {
  uint32_t points[kCellSize];         // By item: the source's number for it.
  uint32_t rounded[Axes][kCellSize];  // By item.
  uint32_t bins[kCellSize];           // 32 for each leaf of a part: their sizes,
  uint16_t bin_starts[kCellSize];     // and their starts among those 32.
  uint32_t keys[kCellSize];           // By place, in the order of the bins: a coordinate above an item.
  uint16_t items[kCellSize];          // By place.
  uint32_t bin_totals[kMaxChildren];
  uint32_t low[Axes][kMaxChildren];  // By leaf.
  uint32_t high[Axes][kMaxChildren];
  uint32_t widest;
};

// The leaves that are still to be told apart from some leaf.
struct Part {
  uint32_t first;
  uint32_t leaves;

  __device__ uint32_t middle() const { return first + (leaves + 1) / 2; }
  __device__ Part half_with(uint32_t leaf) const {
    return leaf < middle() ? Part{first, middle() - first} : Part{middle(), first + leaves - middle()};
  }
};

template <int Axes>
class CellSplitter {
 public:
  __device__ CellSplitter(CellMemory<Axes>& memory, uint32_t size) : memory_(memory), size_(size) {}

  // Calls body(slot, leaf, place) for this warp's leaves. Places past the cell's end come too.
  template <class Body>
  __device__ __forceinline__ void each_leaf(Body body) const {
#pragma unroll
    for (int slot = 0; slot < kLeavesPerWarp; ++slot) {
      const uint32_t leaf = slot * kSplitWarps + warp_in_block();
      if (leaf * kWarpSize < size_) body(slot, leaf, leaf * kWarpSize + lane_index());
    }
  }

  // Rounds the offsets from the first point to integers. False if the points are all the same.
  __device__ bool load(const spatial::Source& source, const uint32_t* points) {
    if (threadIdx.x == 0) memory_.widest = 0;
    __syncthreads();
    uint32_t widest = 0;
    const uint32_t origin = points[0];
    const auto offset = [&](uint32_t point, int axis) { return source.at(point, axis) - source.at(origin, axis); };
    double offsets[kLeavesPerWarp][Axes];
#pragma unroll
    for (int slot = 0; slot < kLeavesPerWarp; ++slot) {
      const uint32_t place = slot * kSplitWarps * kWarpSize + threadIdx.x;
      const uint32_t point = place < size_ ? points[place] : origin;
      memory_.points[place] = point;
      memory_.items[place] = place;
      memory_.bins[place] = 0;
      for (int axis = 0; axis < Axes; ++axis) offsets[slot][axis] = offset(point, axis);
    }
    for (const auto& point : offsets) {
      for (const double value : point) widest = larger(widest, coarse_magnitude(value));
    }
    widest = warp_max(widest);
    if (lane_index() == 0) atomicMax(&memory_.widest, widest);
    __syncthreads();
    if (memory_.widest == 0) return false;
    constexpr float kHalfRange = 1 << (kCoordinateBits - 1);
    const RoughScale scale(memory_.widest);
    const float density = (kHalfRange - 2) / scale.length(bit_cast<double>(uint64_t{memory_.widest + 1} << 32));
    each_leaf([&](int slot, uint32_t, uint32_t place) {
      for (int axis = 0; axis < Axes; ++axis) {
        memory_.rounded[axis][place] = static_cast<uint32_t>(scale.length(offsets[slot][axis]) * density + kHalfRange);
      }
    });
    __syncthreads();
    return true;
  }

  __device__ void split() {
    const uint32_t leaves = divide_up(size_, kWarpSize);
    for (Part& part : parts_) part = {0, leaves};
    for (uint32_t largest = leaves; largest > 1; largest = (largest + 1) / 2) {
      measure_leaves();
      __syncthreads();
      fill_bins();
      __syncthreads();
      sum_bins();
      __syncthreads();
      sort_by_bin();
      __syncthreads();
      settle_medians();
      __syncthreads();
    }
  }

 private:
  __device__ uint32_t item_at(uint32_t place) const { return memory_.items[smaller(place, size_ - 1)]; }

  __device__ void measure_leaves() const {
    each_leaf([&](int, uint32_t leaf, uint32_t place) {
      for (int axis = 0; axis < Axes; ++axis) {
        const uint32_t value = memory_.rounded[axis][item_at(place)];
        const uint32_t low = warp_min(value);
        const uint32_t high = warp_max(value);
        if (lane_index() != 0) continue;
        memory_.low[axis][leaf] = low;
        memory_.high[axis][leaf] = high;
      }
    });
  }

  // Bins each point along its part's longest side.
  __device__ void fill_bins() {
    each_leaf([&](int slot, uint32_t, uint32_t place) {
      const Part part = parts_[slot];
      const uint32_t leaf = part.first + smaller<uint32_t>(lane_index(), part.leaves - 1);
      int longest = 0;
      uint32_t low = 0;
      uint32_t side = 0;
      for (int axis = 0; axis < Axes; ++axis) {
        const uint32_t axis_low = warp_min(memory_.low[axis][leaf]);
        const uint32_t axis_side = warp_max(memory_.high[axis][leaf]) - axis_low + 1;
        if (axis_side <= side) continue;
        longest = axis;
        low = axis_low;
        side = axis_side;
      }
      if (place >= size_) return;
      const uint32_t value = memory_.rounded[longest][item_at(place)];
      keys_[slot] = value << kItemBits | item_at(place);
      bins_[slot] = part.first * kWarpSize + (value - low) * part.leaves * kWarpSize / side;
      places_[slot] = atomicAdd(&memory_.bins[bins_[slot]], 1U);
    });
  }

  __device__ void sum_bins() const {
    each_leaf([&](int, uint32_t leaf, uint32_t bin) {
      const uint32_t end = warp_inclusive_sum(memory_.bins[bin]);
      memory_.bin_starts[bin] = end - memory_.bins[bin];
      if (lane_index() == kWarpSize - 1) memory_.bin_totals[leaf] = end;
    });
  }

  __device__ void sort_by_bin() {
    const uint32_t total =
        static_cast<uint32_t>(lane_index()) * kWarpSize < size_ ? memory_.bin_totals[lane_index()] : 0;
    const uint32_t before = warp_inclusive_sum(total) - total;
    each_leaf([&](int slot, uint32_t, uint32_t place) {
      const uint32_t base = from_lane(before, static_cast<int>(bins_[slot] / kWarpSize));
      if (place >= size_) return;
      starts_[slot] = base + memory_.bin_starts[bins_[slot]];
      ends_[slot] = starts_[slot] + memory_.bins[bins_[slot]];
      places_[slot] += starts_[slot];
      memory_.keys[places_[slot]] = keys_[slot];
    });
  }

  // Only the bin that a median falls in needs its exact order. Ties go by item, which keeps duplicates in row order.
  __device__ void settle_medians() {
    each_leaf([&](int slot, uint32_t leaf, uint32_t place) {
      const uint32_t median = parts_[slot].middle() * kWarpSize;
      parts_[slot] = parts_[slot].half_with(leaf);
      memory_.bins[place] = 0;
      if (place >= size_) return;
      if (starts_[slot] < median && median < ends_[slot]) {
        places_[slot] = starts_[slot];
        for (uint32_t other = starts_[slot]; other < ends_[slot]; ++other)
          places_[slot] += memory_.keys[other] < keys_[slot] ? 1 : 0;
      }
      memory_.items[places_[slot]] = keys_[slot] % kCellSize;
    });
  }

  CellMemory<Axes>& memory_;
  uint32_t size_;
  // For the point that this thread holds of each of its warp's leaves.
  Part parts_[kLeavesPerWarp] = {};
  uint32_t keys_[kLeavesPerWarp] = {};
  uint32_t bins_[kLeavesPerWarp] = {};
  uint32_t places_[kLeavesPerWarp] = {};
  uint32_t starts_[kLeavesPerWarp] = {};
  uint32_t ends_[kLeavesPerWarp] = {};
};

template <int Axes>
__global__ void __launch_bounds__(kSplitWarps* kWarpSize)
    split_cell(TreeView tree, spatial::Source source, const spatial::Cut* cuts) {
  auto& memory = *dynamic_shared<CellMemory<Axes>>();
  const Node cell = spatial::cell_after(cuts + blockIdx.x);
  CellSplitter<Axes> splitter(memory, cell.size());
  if (splitter.load(source, tree.rows + cell.begin)) splitter.split();
  splitter.each_leaf([&](int, uint32_t, uint32_t place) {
    if (place >= cell.size()) return;
    const uint32_t point = memory.points[memory.items[place]];
    double values[Axes];
    for (int axis = 0; axis < Axes; ++axis) values[axis] = source.at(point, axis);
    for (int axis = 0; axis < Axes; ++axis) tree.coordinates[axis * tree.stride + cell.begin + place] = values[axis];
    tree.rows[cell.begin + place] = source.row(point);
  });
}

}  // namespace

void SpatialBackend::split_cells(const TreeView& tree, const spatial::Source& source, const Array<spatial::Cut>& cuts) {
  with_axes(tree.metric.axes, [&](auto axes) {
    constexpr int kAxes = decltype(axes)::value;
    launch(split_cell<kAxes>,
           {static_cast<unsigned>(cuts.size() - 1), kSplitWarps * kWarpSize, sizeof(CellMemory<kAxes>)}, tree, source,
           cuts.data());
  });
}

}  // namespace zf::cuda
