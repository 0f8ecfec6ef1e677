// Halves cells into leaves as spatial/field/tree.h defines, with a block for each cell and a thread for each point.
// Parts are whole leaves, so all of a warp's points belong to one part.
#pragma once

#include "cuda/warp.cuh"
#include "spatial/field/tree.h"

namespace zf::cuda {

struct HalvingMemory {
  alignas(16) uint32_t keys[spatial::kCellSize];  // By place.
  uint32_t items[spatial::kCellSize];             // By place.
  uint32_t steps[3][spatial::kCellSize];          // By item.
  uint32_t rows[spatial::kCellSize];              // By item.
  uint32_t low[3][spatial::kMaxChildren];         // By leaf.
  uint32_t high[3][spatial::kMaxChildren];
  uint64_t corners[2][3];  // The ordered bits of the lowest coordinates, and of the lowest negated ones.
};

class CellHalver {
 public:
  __device__ CellHalver(HalvingMemory& memory, uint32_t size) : memory_(memory), cell_size_(size), size_(size) {}

  __device__ void load(const spatial::Source& source, const uint32_t* rows) const {
    if (threadIdx.x < 6) memory_.corners[threadIdx.x / 3][threadIdx.x % 3] = ~uint64_t{0};
    __syncthreads();
    const uint32_t row = rows[place()];
    double point[3];
    for (int axis = 0; axis < 3; ++axis) point[axis] = source.at(row, axis);
    for (int axis = 0; axis < 3; ++axis) {
      lower_corner(&memory_.corners[0][axis], ordered_bits(point[axis]));
      lower_corner(&memory_.corners[1][axis], ~ordered_bits(point[axis]));
    }
    __syncthreads();
    double side = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double low = from_ordered_bits(memory_.corners[0][axis]);
      side = larger(side, from_ordered_bits(~memory_.corners[1][axis]) - low);
      point[axis] -= low;
    }
    const double density = field::HalvingKey::density(side);
    for (int axis = 0; axis < 3; ++axis)
      memory_.steps[axis][threadIdx.x] = static_cast<uint32_t>(point[axis] * density);
    memory_.rows[threadIdx.x] = row;
    memory_.items[threadIdx.x] = threadIdx.x;
    __syncthreads();
  }

  // A round for each halving, and a last one in which every part is a leaf.
  __device__ void halve() {
    for (uint32_t largest = cell_size_;; largest = field::first_half(largest)) {
      const uint32_t item = memory_.items[place()];
      measure_leaf(item);
      __syncthreads();
      const uint32_t step = size_ > kWarpSize ? memory_.steps[longest_axis()][item] : 0;
      const uint32_t key = has_point() ? field::HalvingKey::of(step, item) : ~0U >> 1;
      memory_.keys[threadIdx.x] = key;
      __syncthreads();
      if (has_point()) memory_.items[begin_ + keys_below(key)] = item;
      __syncthreads();
      if (largest <= kWarpSize) return;
      if (size_ > kWarpSize) enter_half();
    }
  }

  __device__ void write(uint32_t* rows) const {
    if (has_point()) rows[threadIdx.x] = memory_.rows[memory_.items[threadIdx.x]];
  }

 private:
  __device__ bool has_point() const { return threadIdx.x < cell_size_; }
  // Spare threads stand in the last place.
  __device__ uint32_t place() const { return smaller(threadIdx.x, cell_size_ - 1); }

  __device__ static void lower_corner(uint64_t* corner, uint64_t bits) {
    const uint32_t upper = warp_min(static_cast<uint32_t>(bits >> 32));
    if (bits >> 32 == upper) atomicMin(as_atomic(corner), bits);
  }

  __device__ void measure_leaf(uint32_t item) const {
    for (int axis = 0; axis < 3; ++axis) {
      const uint32_t low = warp_min(memory_.steps[axis][item]);
      const uint32_t high = warp_max(memory_.steps[axis][item]);
      if (lane_index() != 0) continue;
      memory_.low[axis][warp_in_block()] = low;
      memory_.high[axis][warp_in_block()] = high;
    }
  }

  __device__ int longest_axis() const {
    const uint32_t leaf = begin_ / kWarpSize + smaller<uint32_t>(lane_index(), (size_ - 1) / kWarpSize);
    int longest = 0;
    uint32_t longest_side = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const uint32_t side = warp_max(memory_.high[axis][leaf]) - warp_min(memory_.low[axis][leaf]);
      if (side > longest_side) longest = axis;
      longest_side = larger(longest_side, side);
    }
    return longest;
  }

  // Keys have 31 bits, so the top bit of a difference says which is less.
  __device__ uint32_t keys_below(uint32_t key) const {
    const auto* keys = reinterpret_cast<const uint4*>(memory_.keys + begin_);
    uint32_t count = 0;
#pragma unroll 8
    for (uint32_t at = 0; at < divide_up(size_, kWarpSize) * (kWarpSize / 4); ++at) {
      const uint4 four = keys[at];
      count += ((four.x - key) >> 31) + ((four.y - key) >> 31) + ((four.z - key) >> 31) + ((four.w - key) >> 31);
    }
    return count;
  }

  __device__ void enter_half() {
    const uint32_t half = field::first_half(size_);
    const bool is_second = threadIdx.x >= begin_ + half;
    begin_ += is_second ? half : 0;
    size_ = is_second ? size_ - half : half;
  }

  HalvingMemory& memory_;
  uint32_t cell_size_;
  // The part that this thread's place is in.
  uint32_t begin_ = 0;
  uint32_t size_;
};

}  // namespace zf::cuda
