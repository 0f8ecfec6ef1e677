// Each lane's k best neighbours. They lie unsorted in shared memory, where slot s of a lane is word 32 s + lane, so
// lanes never share a bank. Registers hold their order, as keys: the top bits of a square above a slot. A key is put in
// its place by one min and one max per slot, and only keys that tie need a look at the neighbours themselves.
#pragma once

#include "cuda/spatial/walk.cuh"

namespace zf::cuda {

// Above this a list per lane leaves too few warps on a multiprocessor, and each query gets a warp instead.
constexpr uint32_t kMaxLaneList = 64;

// Calls launcher(std::integral_constant) with the number of slots for k.
template <class Launcher>
void with_slots(uint32_t k, Launcher launcher) {
  if (k <= 16) return launcher(std::integral_constant<uint32_t, 16>{});
  if (k <= 32) return launcher(std::integral_constant<uint32_t, 32>{});
  launcher(std::integral_constant<uint32_t, kMaxLaneList>{});
}

ZF_HD size_t lane_list_bytes(uint32_t k) {
  return size_t{k} * kWarpSize * (sizeof(double) + sizeof(uint32_t) + sizeof(uint8_t));
}

template <uint32_t Slots>
class LaneList {
 public:
  __device__ LaneList(const spatial::NearestSearch& search, uint32_t query_row, void* memory)
      : squares_(static_cast<double*>(memory) + lane_index()),
        rows_(reinterpret_cast<uint32_t*>(static_cast<double*>(memory) + search.k * kWarpSize) + lane_index()),
        k_(search.k),
        query_row_(query_row),
        skipped_row_(search.skipped_row(query_row)) {
    const bool has_itself = search.own_row == spatial::OwnRow::kFirst;
    for (uint32_t slot = 0; slot < k_; ++slot) put(slot, search.none());
    if (has_itself) put(0, spatial::itself(query_row));
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) keys_[at] = at + (has_itself ? 1 : 0) < k_ ? kEmpty | (k_ - 1 - at) : 0;
    worst_ = get(k_ - 1);
  }

  __device__ Neighbour worst() const { return worst_; }

  // Some lane nearly always takes its candidate, so none branches: the others put their worst back.
  __device__ void offer(Neighbour candidate, bool is_real = true) {
    const bool takes = is_real & (candidate.row != skipped_row_) & (candidate < worst_);
    const uint32_t slot = keys_[0] % Slots;
    put(slot, takes ? candidate : worst_);
    const auto top_bits = static_cast<uint32_t>(bit_cast<uint64_t>(candidate.square) >> 31);
    const uint32_t key = takes ? (top_bits & ~(Slots - 1)) | slot : keys_[0];
    // The keys descend, and those from k on are 0. The first makes way.
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) {
      if (at > 16 && at % 8 == 0 && at >= k_) break;
      const uint32_t kept = at == 0 ? key : smaller(keys_[at], key);
      keys_[at] = at + 1 == Slots ? kept : larger(keys_[at + 1], kept);
    }
    worst_ = get(keys_[0] % Slots);
    if (takes & ((keys_[0] ^ keys_[1]) < Slots) & (keys_[0] < kEmpty)) settle_worst();
  }

  // Writes the results of the first `queries` lanes, each query's side by side. All lanes call this.
  __device__ void write(const spatial::NearestSearch& search, uint32_t queries) const {
    if (search.first_rank + 1 == k_) {
      if (static_cast<uint32_t>(lane_index()) < queries) search.write(query_row_, k_ - 1, worst_);
      return;
    }
    auto* orders = reinterpret_cast<uint8_t*>(rows_ - lane_index() + k_ * kWarpSize);
    sort_slots(orders + lane_index());
    __syncwarp();
    uint32_t query = lane_index() / k_;
    uint32_t rank = lane_index() % k_;
    for (uint32_t done = 0; done < queries * k_; done += kWarpSize) {
      const uint32_t row = from_lane(query_row_, static_cast<int>(query % kWarpSize));
      if (query < queries) {
        const int word = orders[rank * kWarpSize + query] * kWarpSize + static_cast<int>(query) - lane_index();
        search.write(row, rank, {squares_[word], rows_[word]});
      }
      rank += kWarpSize % k_;
      query += kWarpSize / k_ + (rank >= k_ ? 1 : 0);
      rank -= rank >= k_ ? k_ : 0;
    }
  }

 private:
  static constexpr uint32_t kEmpty = ~(Slots - 1);

  __device__ Neighbour get(uint32_t slot) const { return {squares_[slot * kWarpSize], rows_[slot * kWarpSize]}; }
  __device__ void put(uint32_t slot, Neighbour neighbour) const {
    squares_[slot * kWarpSize] = neighbour.square;
    rows_[slot * kWarpSize] = neighbour.row;
  }

  // Moves the very worst into the first key's slot. Its own key has the same top bits, so all keys stay true.
  __device__ void settle_worst() {
    const Neighbour first = worst_;
    uint32_t worst_slot = keys_[0] % Slots;
    for (uint32_t slot = 0; slot < k_; ++slot) {
      const Neighbour other = get(slot);
      if (!(worst_ < other)) continue;
      worst_ = other;
      worst_slot = slot;
    }
    put(worst_slot, first);
    put(keys_[0] % Slots, worst_);
  }

  // Lists this lane's slots by rank: as the keys say, and then by insertion where they tie.
  __device__ void sort_slots(uint8_t* order) const {
    bool ties = false;
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) {
      if (at >= k_) break;
      order[(k_ - 1 - at) * kWarpSize] = keys_[at] % Slots;
      if (at > 0) ties |= (keys_[at] ^ keys_[at - 1]) < Slots;
    }
    for (uint32_t sorted = 1; ties && sorted < k_; ++sorted) {
      const uint8_t slot = order[sorted * kWarpSize];
      const Neighbour item = get(slot);
      uint32_t rank = sorted;
      for (; rank > 0 && item < get(order[(rank - 1) * kWarpSize]); --rank) {
        order[rank * kWarpSize] = order[(rank - 1) * kWarpSize];
      }
      order[rank * kWarpSize] = slot;
    }
  }

  double* squares_;
  uint32_t* rows_;
  uint32_t k_;
  uint32_t query_row_;
  uint32_t skipped_row_;
  uint32_t keys_[Slots];
  Neighbour worst_;
};

}  // namespace zf::cuda
