// Measures the pairs that have passed the screen, and offers them to an Errand. Each thread of a block owns one query.
//
// Such pairs are rare and unevenly spread, so they wait in a queue until every thread has one to measure. Where the
// screen lets a crowd through, each thread measures its own query against the whole panel instead.
#pragma once

#include "cuda/spatial/products.cuh"
#include "spatial/wide/errands.h"

namespace zf::cuda {

// A block's shared memory, besides the panels.
struct alignas(16) Desk {
  static constexpr uint32_t kCapacity = 4 * kPanelSize;
  static constexpr uint32_t kNoEntry = 0xFFFF;

  struct alignas(16) Entry {
    double square;
    uint32_t point;  // Its slot, and once it is measured its row.
    uint16_t query;
    uint16_t next;  // The entry before it of the same query.
  };

  Entry queue[kCapacity];
  float query_terms[kPanelSize];
  uint32_t query_rows[kPanelSize];
  uint32_t own_labels[kPanelSize];
  uint32_t last_entries[kPanelSize];
  uint32_t crowd_rows[kPanelSize];
  uint32_t crowd_labels[kPanelSize];
  float reaches[kPanelSize / kWarpSize];
  uint32_t claimed;  // Places in the queue, which may be more than it has.
};

// Metric::square(), whose loads are started long before their values are needed.
__device__ __forceinline__ double exact_square(const spatial::Metric& metric, const double* query,
                                               const double* point) {
  if (metric.wraps) return metric.never_skewed().square(query, point);
  constexpr int kAtOnce = 8;
  const auto* queries = reinterpret_cast<const double2*>(query);
  const auto* points = reinterpret_cast<const double2*>(point);
  double sum = 0;
#pragma unroll 1
  for (int left = metric.axes / 2; left > 0; left -= kAtOnce, queries += kAtOnce, points += kAtOnce) {
    double2 own[kAtOnce] = {};
    double2 other[kAtOnce] = {};
#pragma unroll
    for (int at = 0; at < kAtOnce; ++at) {
      if (at < left) own[at] = __ldg(queries + at);
      if (at < left) other[at] = __ldg(points + at);
    }
#pragma unroll
    for (int at = 0; at < kAtOnce; ++at) {
      if (at >= left) break;
      const double first = own[at].x - other[at].x;
      const double second = own[at].y - other[at].y;
      sum = (sum + first * first) + second * second;
    }
  }
  return sum;
}

constexpr int kCrowdGroup = 16;

// Metric::square() from this thread's query to points that are the same for all threads.
template <bool Wraps>
__device__ __forceinline__ void exact_squares(const spatial::Screening& screening, const double* query,
                                              const uint32_t* rows, double* squares) {
  const spatial::Metric& metric = screening.atlas.metric;
  const double2* points[kCrowdGroup];
  double sums[kCrowdGroup] = {};
#pragma unroll
  for (int at = 0; at < kCrowdGroup; ++at) points[at] = reinterpret_cast<const double2*>(screening.point(rows[at]));
#pragma unroll 1
  for (int axis = 0; axis < metric.axes; axis += 2) {
    const double2 own = __ldg(reinterpret_cast<const double2*>(query + axis));
#pragma unroll
    for (int at = 0; at < kCrowdGroup; ++at) {
      const double2 other = __ldg(points[at] + axis / 2);
      const double first = Wraps ? metric.along[axis].shortest(own.x - other.x) : own.x - other.x;
      const double second = Wraps ? metric.along[axis + 1].shortest(own.y - other.y) : own.y - other.y;
      sums[at] = (sums[at] + first * first) + second * second;
    }
  }
#pragma unroll
  for (int at = 0; at < kCrowdGroup; ++at) squares[at] = sums[at];
}

// All threads call each member together.
template <class Errand>
struct Settler {
  const spatial::Screening& screening;
  const Errand& errand;
  Desk& desk;
  spatial::Asker asker;
  typename Errand::State state;
  bool asks = false;  // Whether this thread's query wants more points.

  // Tells the block what its queries want now, and returns their greatest reach.
  __device__ __forceinline__ float refresh() {
    const spatial::Screen& screen = screening.atlas.screen;
    const float norm = screening.queries.rough.norms[asker.slot];
    const float reach = asker.row != spatial::kNoRow ? screen.reach(errand.limit(state), norm) : spatial::kNoReach;
    asks = reach >= 0;
    desk.query_terms[threadIdx.x] = screen.query_term(reach, norm);
    if (asks) desk.own_labels[threadIdx.x] = errand.own_label(asker.row);
    const uint32_t greatest = warp_max(asks ? bit_cast<uint32_t>(reach) : 0);
    if (lane_index() == 0)
      desk.reaches[warp_in_block()] = greatest != 0 ? bit_cast<float>(greatest) : spatial::kNoReach;
    __syncthreads();
    return larger(larger(desk.reaches[0], desk.reaches[1]), larger(desk.reaches[2], desk.reaches[3]));
  }

  // Moves this lane's passed pairs to the queue, as far as they fit. True if the queue is then worth measuring.
  __device__ __forceinline__ bool enqueue(uint32_t (&passed)[Scores::kBands], uint32_t panel) const {
    uint32_t count = 0;
#pragma unroll
    for (const uint32_t band : passed) count += count_bits(band);
    if (count == 0) return false;
    uint32_t place = atomicAdd(&desk.claimed, count);
    const bool is_full = place + count >= kPanelSize;
#pragma unroll
    for (int band = 0; band < Scores::kBands; ++band) {
      for (; passed[band] != 0 && place < Desk::kCapacity; passed[band] &= passed[band] - 1, ++place) {
        const int index = lowest_bit(passed[band]);
        desk.queue[place].point = panel * kPanelSize + Scores::right_slot(index);
        desk.queue[place].query = static_cast<uint16_t>(Scores::left_slot(band, index));
      }
    }
    return is_full;
  }

  // Works off the queue and what is left of `passed`, after enqueue() and a barrier. Entries too few to occupy every
  // thread wait for the next time, unless this `is_last`.
  __device__ __forceinline__ void settle(uint32_t (&passed)[Scores::kBands], uint32_t panel, bool is_last) {
    // From so many passed pairs on, measuring all of two panels' pairs is quicker than queueing them.
    constexpr uint32_t kCrowd = kPanelSize * kPanelSize / 4;
    uint32_t claimed = read_claimed();
    if (claimed >= kCrowd) {
      // The entries from earlier panels are the first in the queue, and fewer than there are threads.
      claimed = __syncthreads_count(desk.queue[threadIdx.x].point / kPanelSize != panel);
      measure_crowd(panel);
    }
    while (true) {
      const uint32_t queued = smaller(claimed, Desk::kCapacity);
      const uint32_t kept = is_last ? 0 : queued % kPanelSize;
      if (threadIdx.x == 0) desk.claimed = kept;
      measure_entries(kept, queued);
      if (claimed == queued) return;
      __syncthreads();
      enqueue(passed, panel);
      __syncthreads();
      claimed = read_claimed();
    }
  }

 private:
  // All have read it by the time that this returns, so it may then be changed.
  __device__ uint32_t read_claimed() const {
    const uint32_t claimed = desk.claimed;
    __syncthreads();
    return claimed;
  }

  // Measures and offers some of the queue's entries.
  __device__ __forceinline__ void measure_entries(uint32_t begin, uint32_t end) {
#pragma unroll 1
    for (uint32_t at = begin + threadIdx.x; at < end; at += kPanelSize) {
      Desk::Entry& entry = desk.queue[at];
      const uint32_t row = screening.atlas.points.rough.rows[entry.point];
      if (!is_wanted(screening.label(errand, row), entry.point, entry.query)) continue;
      entry.point = row;
      entry.square =
          exact_square(screening.atlas.metric, screening.query(desk.query_rows[entry.query]), screening.point(row));
      entry.next = static_cast<uint16_t>(atomicExch(&desk.last_entries[entry.query], at));
    }
    __syncthreads();
    for (uint32_t at = desk.last_entries[threadIdx.x]; at != Desk::kNoEntry; at = desk.queue[at].next) {
      errand.offer(asker, state, {desk.queue[at].square, desk.queue[at].point});
    }
    desk.last_entries[threadIdx.x] = Desk::kNoEntry;
  }

  __device__ __forceinline__ void measure_crowd(uint32_t panel) {
    const uint32_t* rows = screening.atlas.points.rough.rows + size_t{panel} * kPanelSize;
    const uint32_t row = rows[threadIdx.x];
    desk.crowd_rows[threadIdx.x] = row != spatial::kNoRow ? row : rows[0];
    desk.crowd_labels[threadIdx.x] = screening.label(errand, row);
    __syncthreads();
#pragma unroll 1
    for (uint32_t first = 0; first < kPanelSize; first += kCrowdGroup) {
      uint32_t wanted = 0;
      for (uint32_t at = 0; asks && at < kCrowdGroup; ++at) {
        wanted |= is_wanted(desk.crowd_labels[first + at], panel * kPanelSize + first + at, threadIdx.x) ? 1U << at : 0;
      }
      if (wanted == 0) continue;
      double squares[kCrowdGroup];
      if (screening.atlas.metric.wraps) {
        exact_squares<true>(screening, screening.query(asker.row), desk.crowd_rows + first, squares);
      } else {
        exact_squares<false>(screening, screening.query(asker.row), desk.crowd_rows + first, squares);
      }
      // A lane goes through only its own few points, where all lanes would otherwise wait at each.
      const auto limit = bit_cast<int64_t>(errand.limit(state));
#pragma unroll
      for (int at = 0; at < kCrowdGroup; ++at) wanted &= bit_cast<int64_t>(squares[at]) <= limit ? ~0U : ~(1U << at);
#pragma unroll 1
      for (; wanted != 0; wanted &= wanted - 1) {
        errand.offer(asker, state, {squares[lowest_bit(wanted)], desk.crowd_rows[first + lowest_bit(wanted)]});
      }
    }
    __syncthreads();
  }

  __device__ bool is_wanted(uint32_t label, uint32_t slot, uint32_t query) const {
    return label != spatial::kNoRow && label != desk.own_labels[query] &&
           !screening.skips_slot(slot, asker.slot - threadIdx.x + query);
  }
};

}  // namespace zf::cuda
