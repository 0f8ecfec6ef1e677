// Each lane's k best neighbours, as a heap in shared memory with the worst on top. Slot s of a lane is word
// 32 s + lane, so lanes never share a bank, however their paths through the heap differ.
#pragma once

#include "cuda/spatial/walk.cuh"

namespace zf::cuda {

// Above this a heap per lane leaves too few warps on a multiprocessor, and each query gets a warp instead.
constexpr uint32_t kMaxHeapSize = 64;

#ifndef ZF_ARITY
#define ZF_ARITY 2
#endif

class LaneHeap {
 public:
  ZF_HD static size_t shared_bytes(uint32_t k) { return size_t{k} * kWarpSize * (sizeof(double) + sizeof(uint32_t)); }

  __device__ LaneHeap(const spatial::NearestSearch& search, uint32_t query_row, void* memory)
      : squares_(static_cast<double*>(memory)),
        rows_(reinterpret_cast<uint32_t*>(squares_ + search.k * kWarpSize)),
        k_(search.k),
        query_row_(query_row),
        skipped_row_(search.skipped_row(query_row)),
        worst_(search.none()) {
    for (uint32_t slot = 0; slot < k_; ++slot) put(own(slot), worst_);
    if (search.own_row == spatial::OwnRow::kFirst) replace_worst(spatial::itself(query_row), k_);
  }

  __device__ Neighbour worst() const { return worst_; }

  __device__ void offer(Neighbour candidate) {
    if (candidate.row != skipped_row_ && candidate < worst_) replace_worst(candidate, k_);
  }

  // Writes the results of the first `queries` lanes. All lanes call this.
  __device__ void write(const spatial::NearestSearch& search, uint32_t queries) {
    if (search.first_rank + 1 == k_) {
      if (static_cast<uint32_t>(lane_index()) < queries) search.write(query_row_, k_ - 1, worst_);
      return;
    }
    // A heap sort. Each freed slot is filled askew, so that reading one query's ranks has no bank conflicts either.
    for (uint32_t rank = k_; rank-- > 0;) {
      const Neighbour ranked = worst_;
      if (rank > 0) replace_worst(get(own(rank)), rank);
      __syncwarp();
      put(askew(lane_index(), rank), ranked);
    }
    __syncwarp();
    for (uint32_t first = 0; first < queries * k_; first += kWarpSize) {
      const uint32_t query = (first + lane_index()) / k_;
      const uint32_t rank = (first + lane_index()) % k_;
      const uint32_t row = from_lane(query_row_, static_cast<int>(query % kWarpSize));
      if (query < queries) search.write(row, rank, get(askew(query, rank)));
    }
  }

 private:
  static constexpr uint32_t kArity = ZF_ARITY;

  __device__ static uint32_t own(uint32_t slot) { return slot * kWarpSize + lane_index(); }
  __device__ static uint32_t askew(uint32_t lane, uint32_t slot) {
    return slot * kWarpSize + (lane + slot) % kWarpSize;
  }
  __device__ Neighbour get(uint32_t word) const { return {squares_[word], rows_[word]}; }
  __device__ void put(uint32_t word, Neighbour neighbour) const {
    squares_[word] = neighbour.square;
    rows_[word] = neighbour.row;
  }

  __device__ void replace_worst(Neighbour item, uint32_t size) {
    uint32_t hole = 0;
    for (uint32_t first = 1; first < size; first = hole * kArity + 1) {
      uint32_t child = first;
      Neighbour worst_child = get(own(first));
      for (uint32_t other = first + 1; other < first + kArity; ++other) {
        const Neighbour sibling = get(own(smaller(other, size - 1)));
        if (worst_child < sibling) {
          worst_child = sibling;
          child = other;
        }
      }
      if (!(item < worst_child)) break;
      put(own(hole), worst_child);
      hole = child;
    }
    put(own(hole), item);
    worst_ = get(own(0));
  }

  double* squares_;
  uint32_t* rows_;
  uint32_t k_;
  uint32_t query_row_;
  uint32_t skipped_row_;
  Neighbour worst_;
};

}  // namespace zf::cuda
