// Each lane's k best neighbours, exactly, though it seldom computes an exact square before it writes the results.
//
// Their positions lie unsorted in shared memory, where slot s of a lane is word 32 s + lane, so lanes never share a
// bank. Registers hold their order, as keys: the top bits of a rough square above a slot. A key is put in its place by
// one min and one max per slot. Only where keys lie within the margin of each other are the neighbours themselves
// measured, and each of them once.
#pragma once

#include "cuda/spatial/walk.cuh"

namespace zf::cuda {

// Above this the keys take too many registers, and each query gets a warp instead.
constexpr uint32_t kMaxLaneList = 64;

// Calls launcher(std::integral_constant) with the number of slots for k.
template <class Launcher>
void with_slots(uint32_t k, Launcher launcher) {
  if (k <= 16) return launcher(std::integral_constant<uint32_t, 16>{});
  if (k <= 32) return launcher(std::integral_constant<uint32_t, 32>{});
  launcher(std::integral_constant<uint32_t, kMaxLaneList>{});
}

// Once a list is in order its ordinals lie one word further apart than slots do, so that a warp can read along it too.
constexpr uint32_t kOrdinalStride = kWarpSize + 1;

ZF_HD size_t lane_list_bytes(uint32_t k) { return divide_up(size_t{k} * kOrdinalStride * sizeof(uint32_t), 16) * 16; }

// What a LaneList has measured. It is apart from the list, which would otherwise follow it out of the registers.
template <uint32_t Slots>
struct Measurements {
  double squares[Slots];
  uint32_t rows[Slots];
  // The last entry stays the last until it is dropped, so this holds for as long as the slot has this word.
  uint32_t last_slot;
  uint32_t last_word;
};

template <uint32_t Slots>
class LaneList {
 public:
  // `limit` is the search's, as a rough square. `memory` is the warp's lane_list_bytes().
  __device__ LaneList(const spatial::NearestSearch& search, ExactSquares exact, const Margin& margin, float limit,
                      uint32_t query, void* memory, Measurements<Slots>& measured)
      : search_(search),
        exact_(exact),
        margin_(margin.without_low_bits(Slots)),
        limit_(limit),
        query_(query),
        own_position_(search.own_row == spatial::OwnRow::kNotAmongPoints ? kNoPosition : query),
        words_(static_cast<uint32_t*>(memory) + lane_index()),
        measured_(measured) {
    measured.last_slot = measured.last_word = 0;
    const bool has_itself = search.own_row == spatial::OwnRow::kFirst;
    for (uint32_t slot = 0; slot < search.k; ++slot) words_[slot * kWarpSize] = kNoPosition;
    if (has_itself) words_[0] = query;
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at)
      keys_[at] = at + (has_itself ? 1 : 0) < search.k ? kEmpty | (search.k - 1 - at) : 0;
  }

  // About worst(). The key of an empty slot is not a number, so fminf() passes over it.
  __device__ Threshold threshold() const { return margin_.around(fminf(rough(keys_[0]), limit_)); }

  // The neighbour that a point must come before to be wanted.
  __device__ Neighbour worst() const {
    return keys_[0] >= kEmpty ? search_.none() : within_limit(get(last_slot(), kWarpSize));
  }

  // A mask of the points from position `first` on, without the query itself, which must not be offered.
  __device__ uint32_t others(uint32_t first, uint32_t points) const {
    return own_position_ - first < kWarpSize ? points & ~(1U << (own_position_ - first)) : points;
  }

  // Some lane nearly always takes its candidate, so none branches: the others put their first key back.
  __device__ void offer(float square, uint32_t position, bool is_real = true) {
    const uint32_t first = keys_[0];
    const uint32_t slot = first % Slots;
    const uint32_t offered = ((is_real ? smaller(rough_bits(square), kLargest) : kEmpty) & ~(Slots - 1)) | slot;
    const uint32_t key = smaller(offered, first);
    const uint32_t dropped = larger(offered, first);
    // The keys descend, and those from k on are 0. The first makes way.
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) {
      if (at > 16 && at % 8 == 0 && at >= search_.k) break;
      const uint32_t kept = at == 0 ? key : smaller(keys_[at], key);
      keys_[at] = at + 1 == Slots ? kept : larger(keys_[at + 1], kept);
    }
    if (rough(dropped) <= margin_.widen(rough(keys_[0]))) {
      settle(slot, position, offered < first);
    } else if (offered < first) {
      words_[slot * kWarpSize] = position;
    }
  }

  // Between the stretches of a brute-force search. The entries of a lane lie `stride` apart.
  __device__ void save(uint2* entries, size_t stride) const {
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) {
      if (at < search_.k) entries[at * stride] = {keys_[at], words_[keys_[at] % Slots * kWarpSize] & ~kMeasured};
    }
  }

  __device__ void restore(const uint2* entries, size_t stride) {
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) {
      if (at >= search_.k) break;
      keys_[at] = entries[at * stride].x;
      words_[keys_[at] % Slots * kWarpSize] = entries[at * stride].y;
    }
  }

  // Writes the results of the first `queries` lanes, each query's side by side, and ends the list. All lanes call this.
  // `wraps` is false if no neighbour lies round the edge of a box.
  __device__ void write(uint32_t queries, bool wraps) {
    exact_.metric.wraps = wraps;
    const uint32_t k = search_.k;
    const uint32_t own_list = search_.list_of(exact_.queries, query_);
    if (search_.first_ordinal + 1 == k) {
      if (static_cast<uint32_t>(lane_index()) < queries) search_.write(own_list, k - 1, worst());
      return;
    }
    sort();
    const uint32_t* sorted = words_ - lane_index();
    uint32_t lane = lane_index() / k;
    uint32_t ordinal = lane_index() % k;
    for (uint32_t done = 0; done < queries * k; done += kWarpSize) {
      const uint32_t query = from_lane(query_, static_cast<int>(lane % kWarpSize));
      const uint32_t list = from_lane(own_list, static_cast<int>(lane % kWarpSize));
      if (lane < queries) {
        const uint32_t position = sorted[ordinal * kOrdinalStride + lane] & ~kMeasured;
        search_.write(list, ordinal, position == kNoPosition ? search_.none() : within_limit(measure(query, position)));
      }
      ordinal += kWarpSize % k;
      lane += kWarpSize / k + (ordinal >= k ? 1 : 0);
      ordinal -= ordinal >= k ? k : 0;
    }
  }

 private:
  using SlotSet = std::conditional_t<(Slots > 32), uint64_t, uint32_t>;

  // As floats, the largest finite number and one that is not a number.
  static constexpr uint32_t kLargest = 0x7F7FFFFF;
  static constexpr uint32_t kEmpty = 0x7FC00000;
  static constexpr uint32_t kNoPosition = 0x7FFFFFFF;
  // Marks a position that is among the Measurements.
  static constexpr uint32_t kMeasured = 0x80000000;

  struct Entry : Neighbour {
    uint32_t position;
  };

  __device__ static float rough(uint32_t key) { return bit_cast<float>(key); }
  __device__ static uint32_t lowest_slot(SlotSet slots) {
    const auto low = static_cast<uint32_t>(slots);
    return Slots <= 32 || low != 0 ? lowest_bit(low) : 32 + lowest_bit(static_cast<uint32_t>(uint64_t{slots} >> 32));
  }

  __device__ Neighbour within_limit(const Neighbour& found) const { return smaller(found, search_.none()); }

  __device__ Neighbour measure(uint32_t query, uint32_t position) const {
    const Neighbour found{exact_(query, position), exact_.tree.rows[position]};
    return position == query && own_position_ != kNoPosition ? spatial::itself(found.row) : found;
  }

  // The entry in a slot, or with kOrdinalStride at an ordinal.
  __device__ Entry get(uint32_t index, uint32_t stride) const {
    const uint32_t word = words_[index * stride];
    if ((word & kMeasured) != 0) return {{measured_.squares[index], measured_.rows[index]}, word & ~kMeasured};
    const Entry entry{measure(query_, word), word};
    put(index, stride, entry);
    return entry;
  }

  __device__ void put(uint32_t index, uint32_t stride, const Entry& entry) const {
    words_[index * stride] = entry.position | kMeasured;
    measured_.squares[index] = entry.square;
    measured_.rows[index] = entry.row;
  }

  // Where the last entry of a full list is. Its key is the first, or within the margin of that.
  __device__ uint32_t last_slot() const {
    if ((measured_.last_word & kMeasured) != 0 && words_[measured_.last_slot * kWarpSize] == measured_.last_word)
      return measured_.last_slot;
    const uint32_t least_key = rough_bits(fmaxf(margin_.narrow(rough(keys_[0])), 0));
    SlotSet rivals = 0;
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) rivals |= keys_[at] >= least_key ? SlotSet{1} << keys_[at] % Slots : 0;
    Neighbour last = spatial::itself(0);
    uint32_t slot = lowest_slot(rivals);
    for (; rivals != 0; rivals &= rivals - 1) {
      const Entry rival = get(lowest_slot(rivals), kWarpSize);
      if (!(last < rival)) continue;
      last = {rival.square, rival.row};
      slot = lowest_slot(rivals);
    }
    measured_.last_slot = slot;
    measured_.last_word = words_[slot * kWarpSize];
    return slot;
  }

  // Ends an offer whose dropped key was too near the first. If the list's last entry truly comes after the dropped one,
  // that takes its slot. The slot's key still holds: it is no greater than the dropped key, and was that of a greater
  // square.
  __device__ void settle(uint32_t slot, uint32_t position, bool takes) const {
    const uint32_t dropped_position = takes ? words_[slot * kWarpSize] & ~kMeasured : position;
    const Entry dropped{measure(query_, dropped_position), dropped_position};
    if (takes) {
      words_[slot * kWarpSize] = position;
      // Only by its key is the candidate known to be any better than the others.
      measured_.last_word = 0;
    }
    if (const uint32_t last = last_slot(); dropped < get(last, kWarpSize)) put(last, kWarpSize, dropped);
  }

  // Lays this lane's positions out by ordinal: as the keys say, and then by insertion where they are too close to say.
  __device__ void sort() {
    SlotSet doubts = 0;
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) {
      if (at >= search_.k) break;
      const bool is_close = at + 1 < search_.k && rough(keys_[at]) <= margin_.widen(rough(keys_[(at + 1) % Slots]));
      doubts = doubts << 1 | (is_close ? 1 : 0);
      keys_[at] = words_[keys_[at] % Slots * kWarpSize] & ~kMeasured;
    }
    __syncwarp();
#pragma unroll
    for (uint32_t at = 0; at < Slots; ++at) {
      if (at < search_.k) words_[(search_.k - 1 - at) * kOrdinalStride] = keys_[at];
    }
    for (; doubts != 0; doubts &= doubts - 1) {
      uint32_t ordinal = lowest_slot(doubts);
      const Entry entry = get(ordinal, kOrdinalStride);
      for (; ordinal > 0; --ordinal) {
        const Entry before = get(ordinal - 1, kOrdinalStride);
        if (!(entry < before)) break;
        put(ordinal, kOrdinalStride, before);
      }
      put(ordinal, kOrdinalStride, entry);
    }
    __syncwarp();
  }

  const spatial::NearestSearch& search_;
  ExactSquares exact_;
  Margin margin_;
  float limit_;
  uint32_t query_;
  uint32_t own_position_;
  uint32_t* words_;
  Measurements<Slots>& measured_;
  uint32_t keys_[Slots];
};

}  // namespace zf::cuda
