// One query's candidates, which a whole warp gathers unsorted, cuts back by selection now and then, and sorts once.
// All lanes call each member together.
#pragma once

#include "cuda/spatial/grids.cuh"

namespace zf::cuda {

// One warp sorts a whole list in one launch, which a watchdog would end if the list were longer than this.
constexpr uint32_t kLongestListUnderWatchdog = (1U << 19) / kEmulatorSlowness;

class WarpList {
 public:
  // Room for twice k, and a tile more.
  ZF_HD static size_t capacity(uint32_t k) { return size_t{2} * k + size_t{2} * kWarpSize; }

  // With k = 0 it takes no candidates, and only sorts those that it adopts.
  __device__ WarpList(double* squares, uint32_t* rows, uint32_t k, Neighbour bound, spatial::OwnRow own_row,
                      uint32_t query_row)
      : squares_(squares),
        rows_(rows),
        k_(k),
        crowd_(k),
        skipped_row_(own_row == spatial::OwnRow::kNotAmongPoints ? kNoRow : query_row),
        bound_(bound) {
    if (own_row != spatial::OwnRow::kFirst) return;
    if (lane_index() == 0) put(0, spatial::itself(query_row));
    count_ = 1;
  }

  // Takes over candidates that are in the arrays already.
  __device__ void adopt(uint32_t count) { count_ = count; }

  __device__ Neighbour bound() const { return bound_; }
  __device__ uint32_t count() const { return count_; }
  __device__ Neighbour get(uint32_t at) const { return {squares_[at], rows_[at]}; }

  // True if the bound has fallen.
  __device__ bool offer(Neighbour candidate, bool is_real) {
    const uint32_t takers = lanes_where(is_real && candidate.row != skipped_row_ && candidate < bound_);
    if (has_lane(takers)) put(count_ + count_bits(takers & lanes_below()), candidate);
    count_ += count_bits(takers);
    if (count_ < crowd_) return false;
    keep_best(k_ + k_ / 4);
    crowd_ = 2 * k_ + kWarpSize;
    return true;
  }

  __device__ void sort() {
    // The network's cost jumps at each power of two.
    const uint32_t most = smaller(1U << bit_width(k_ - 1) % 32, k_ + k_ / 4 + kWarpSize);
    if (k_ > 0 && count_ > larger<uint32_t>(most, kWarpSize)) keep_best(most);
    __syncwarp();
    // A bitonic network whose every exchange puts the lesser first, so the missing items past the end never move.
    for (uint32_t half = 1; half < count_; half *= 2) {
      for (uint32_t step = half; step > 0; step /= 2) {
        const uint32_t partner = step == half ? 2 * half - 1 : step;
        for (uint32_t pair = lane_index();; pair += kWarpSize) {
          const uint32_t low = 2 * pair - (pair & (step - 1));
          if (low >= count_) break;
          if ((low ^ partner) < count_) order(low, low ^ partner);
        }
        __syncwarp();
      }
    }
  }

 private:
  __device__ void put(uint32_t at, Neighbour neighbour) const {
    squares_[at] = neighbour.square;
    rows_[at] = neighbour.row;
  }

  __device__ void order(uint32_t low, uint32_t high) const {
    const Neighbour first = get(low);
    const Neighbour second = get(high);
    if (!(second < first)) return;
    put(low, second);
    put(high, first);
  }

  __device__ static Neighbour shuffled(Neighbour own, int lane) {
    return {from_lane(own.square, lane), from_lane(own.row, lane)};
  }

  // Of the candidates strictly between `low` and `high`, one that lies about `share` of the way up, by a sample.
  __device__ Neighbour choose_pivot(Neighbour low, Neighbour high, float share) const {
    // Each lane starts at another depth, since candidates arrive roughly in order.
    const uint32_t depth = divide_up(count_, kWarpSize);
    uint32_t level = lane_index() * depth / kWarpSize;
    Neighbour sample{};
    bool found = false;
    for (uint32_t step = 0; step < depth && !found; ++step, level = level + 1 == depth ? 0 : level + 1) {
      const uint32_t at = level * kWarpSize + lane_index();
      if (at < count_) sample = get(at);
      found = at < count_ && low < sample && sample < high;
    }
    // Selection among the samples, again by pivots.
    uint32_t samples = lanes_where(found);
    int wanted = smaller(static_cast<int>(share * static_cast<float>(count_bits(samples))), count_bits(samples) - 1);
    while (true) {
      const uint32_t upper = samples & ~low_bits(kWarpSize / 2);
      const int lane = lowest_bit(upper != 0 ? upper : samples);
      const Neighbour pivot = shuffled(sample, lane);
      const uint32_t below = samples & lanes_where(sample < pivot);
      if (count_bits(below) == wanted) return pivot;
      if (count_bits(below) > wanted) {
        samples = below;
      } else {
        wanted -= count_bits(below) + 1;
        samples &= ~(below | 1U << lane);
      }
    }
  }

  // Keeps the best k to `most` candidates, of at least k. The last of them is the new bound.
  __device__ void keep_best(uint32_t most) {
    __syncwarp();
    // The bits of -0 sort before those of any square.
    Neighbour low{-0.0, 0};
    Neighbour high{kInfinity, kNoRow};
    uint32_t low_ordinal = 0;
    uint32_t high_ordinal = count_ + 1;
    while (true) {
      const uint32_t wanted = (k_ + smaller(most, count_)) / 2;
      bound_ = choose_pivot(
          low, high,
          (static_cast<float>(wanted - low_ordinal) - 0.5F) / static_cast<float>(high_ordinal - low_ordinal - 1));
      uint32_t ordinal = 0;
      for (uint32_t at = lane_index(); at < count_; at += kWarpSize) ordinal += bound_ < get(at) ? 0 : 1;
      ordinal = warp_sum(ordinal);
      if (ordinal < k_) {
        low = bound_;
        low_ordinal = ordinal;
      } else if (ordinal > most) {
        high = bound_;
        high_ordinal = ordinal;
      } else {
        break;
      }
    }
    uint32_t kept = 0;
    for (uint32_t first = 0; first < count_; first += kWarpSize) {
      const bool is_real = first + lane_index() < count_;
      const Neighbour candidate = is_real ? get(first + lane_index()) : Neighbour{};
      const uint32_t keepers = lanes_where(is_real && !(bound_ < candidate));
      __syncwarp();
      if (has_lane(keepers)) put(kept + count_bits(keepers & lanes_below()), candidate);
      kept += count_bits(keepers);
    }
    count_ = kept;
    __syncwarp();
  }

  double* squares_;
  uint32_t* rows_;
  uint32_t k_;
  uint32_t crowd_;
  uint32_t skipped_row_;
  Neighbour bound_;
  uint32_t count_ = 0;
};

}  // namespace zf::cuda
