// The CPU's list of one query's best neighbours. Each thread needs its own, and start() readies it for a query.
#pragma once

#include <algorithm>
#include <vector>

#include "base/span.h"
#include "cpu/spatial/walk.h"

namespace zf::cpu {

// Gathers one query's candidates unsorted, and cuts them back to the best k only now and then.
class alignas(64) Collector {
 public:
  using Neighbour = spatial::Neighbour;
  using OwnRow = spatial::OwnRow;

  explicit Collector(const Walker& walker) : walker_(walker) {}

  // A bound that is `tight` is trusted to admit few candidates.
  void start(const double* point, uint32_t query_row, OwnRow own_row, uint32_t k, Neighbour bound, bool tight) {
    point_ = point;
    skipped_row_ = own_row == OwnRow::kNotAmongPoints ? spatial::kNoRow : query_row;
    k_ = k;
    bound_ = bound;
    tight_ = tight;
    crowd_ = tight ? roomy_crowd() : k;
    if (found_.size() < roomy_crowd() + spatial::kLeafSize) found_.resize(roomy_crowd() + spatial::kLeafSize);
    count_ = 0;
    if (own_row == OwnRow::kFirst) found_[count_++] = spatial::itself(query_row);
  }

  Neighbour bound() const { return bound_; }
  bool nearest_first() const { return !tight_; }
  static bool enter(uint32_t /*node*/, double /*least*/) { return true; }
  void visit(uint32_t leaf) { take(walker_.tree().nodes[leaf]); }

  void take(const spatial::Node& tile) {
    Squares squares;
    const uint32_t* rows = walker_.tree().rows + tile.begin;
    const Neighbour bound = bound_;
    size_t count = count_;
    for (uint32_t near = walker_.measure(tile, point_, bound.square, squares); near != 0; near &= near - 1) {
      const Neighbour candidate{squares[lowest_bit(near)], rows[lowest_bit(near)]};
      found_[count] = candidate;
      count += candidate.row != skipped_row_ && candidate < bound ? 1 : 0;
    }
    count_ = count;
    if (count_ < crowd_) return;
    keep_best();
    bound_ = found_[k_ - 1];
    tight_ = false;
    crowd_ = roomy_crowd();
  }

  size_t count() const { return count_; }

  // The best k or fewer, in order.
  Span<const Neighbour> finish() {
    if (count_ > kMaxTileSort && count_ > k_) keep_best();
    if (count_ <= kMaxTileSort) {
      walker_.kernels().sort(found_.data(), count_);
    } else {
      std::sort(found_.data(), found_.data() + count_);
    }
    return {found_.data(), smaller<size_t>(count_, k_)};
  }

 private:
  size_t roomy_crowd() const { return size_t{2} * k_ + 8; }

  // Leaves the k-th best last.
  void keep_best() {
    if (count_ <= kMaxTileSort) {
      walker_.kernels().sort(found_.data(), count_);
    } else {
      std::nth_element(found_.data(), found_.data() + k_ - 1, found_.data() + count_);
    }
    count_ = k_;
  }

  const Walker& walker_;
  const double* point_ = nullptr;
  uint32_t skipped_row_ = spatial::kNoRow;
  uint32_t k_ = 0;
  Neighbour bound_{};
  bool tight_ = false;
  size_t crowd_ = 0;
  size_t count_ = 0;
  std::vector<Neighbour> found_;
};

}  // namespace zf::cpu
