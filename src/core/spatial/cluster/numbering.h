// From each point's root to its group's first row, size and number, on either backend.
#pragma once

#include "base/atomic.h"
#include "spatial/tree/tree.h"

namespace zf::spatial {

// An empty tally has all bits set, so that one fill readies both words: the first row can only fall, and the count is
// kept by counting down. The two lie together, and share one memory access.
struct alignas(8) Tally {
  uint32_t first_row;
  uint32_t inverted_size;

  ZF_HD void add(uint32_t row, uint32_t count) {
    atomic_lower(&first_row, row);
    atomic_add(&inverted_size, 0U - count);
  }
};

// Points and their groups. In a tree's order, a group's members and its tally lie together, which spares cache misses.
struct Grouping {
  uint32_t count;
  const uint32_t* roots;  // Below `count` and the same throughout a group, or kNoRow for a point in none.
  const uint32_t* rows;   // Null if the points are in row order.

  ZF_HD uint32_t row(size_t point) const { return rows == nullptr ? static_cast<uint32_t>(point) : rows[point]; }
};

// A row's lead is its group's first row. That row has the negated size instead, and a row in no group kMissingInteger.
constexpr int32_t kAlone = -1;

// For points in row order, `leads` may be their roots.
template <class Backend>
void find_leads(Backend& backend, Grouping points, int32_t* leads) {
  const auto tally_array = backend.template filled<Tally>(points.count, 0xFF);
  Tally* tallies = tally_array.data();
  backend.tally(points, tallies);
  // Many points are alone, and filling is much quicker than scattering.
  const bool scatters = points.rows != nullptr;
  if (scatters) backend.for_each(points.count, [=] ZF_LAMBDA(size_t row) { leads[row] = kAlone; });
  backend.for_each(points.count, [=] ZF_LAMBDA(size_t point) {
    const uint32_t row = points.row(point);
    int32_t lead = kMissingInteger;
    if (points.roots[point] != kNoRow) {
      const Tally tally = tallies[points.roots[point]];
      lead =
          tally.first_row == row ? -static_cast<int32_t>(~tally.inverted_size) : static_cast<int32_t>(tally.first_row);
    }
    if (!scatters || lead != kAlone) leads[row] = lead;
  });
}

// Numbers the groups by falling size, then first row. `group` holds each row's lead, and is overwritten.
template <class Backend>
void number_groups(Backend& backend, uint32_t rows, uint32_t min_size, int32_t* group, int32_t* size) {
  // Single rows are most groups, and are in order already: a running count places them, and only the rest are sorted.
  const auto flag_array = backend.template array<uint8_t>(rows);
  const auto place_array = backend.template array<uint32_t>(rows);
  uint8_t* leads_others = flag_array.data();
  uint32_t* places = place_array.data();
  backend.for_each(rows, [=] ZF_LAMBDA(size_t row) {
    leads_others[row] = group[row] < kAlone && group[row] != kMissingInteger;
    places[row] = group[row] == kAlone;
  });
  backend.exclusive_sum(places, rows);

  const auto flagged = backend.select(leads_others, rows);
  const uint32_t* shared_groups = flagged.count();
  const uint32_t* flagged_rows = flagged.indices.data();
  const size_t room = backend.room_for(shared_groups, rows / 2);
  auto leader_array = backend.template array<uint32_t>(room);
  auto key_array = backend.template array<uint32_t>(room);
  uint32_t* leaders = leader_array.data();
  uint32_t* keys = key_array.data();
  // The key is the number of rows outside a group, so larger groups sort first. Unused entries sort last.
  backend.for_each(room, [=] ZF_LAMBDA(size_t at) {
    leaders[at] = at < *shared_groups ? flagged_rows[at] : kNoRow;
    keys[at] = at < *shared_groups ? rows + group[leaders[at]] : rows;
  });
  backend.sort_pairs(key_array, leader_array, bit_width(rows));
  leaders = leader_array.data();
  keys = key_array.data();
  backend.for_each(room, [=] ZF_LAMBDA(size_t place) {
    if (leaders[place] != kNoRow) places[leaders[place]] = static_cast<uint32_t>(place);
  });

  backend.for_each(rows, [=] ZF_LAMBDA(size_t row) {
    const int32_t lead = group[row];
    if (lead == kMissingInteger) {
      size[row] = kMissingInteger;
      return;
    }
    const uint32_t place = lead == kAlone ? *shared_groups + places[row] : places[lead < 0 ? row : lead];
    const uint32_t members = lead < 0 ? -lead : rows - keys[place];
    size[row] = static_cast<int32_t>(members);
    group[row] = members < min_size ? int32_t{kMissingInteger} : static_cast<int32_t>(place + 1);
  });
}

}  // namespace zf::spatial
