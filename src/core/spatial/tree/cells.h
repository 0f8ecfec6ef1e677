// Sorts points in z-order, as finely as it takes to cut them into cells.
//
// One round of 32-bit keys does for most data. An outlier or a dense cluster leaves long runs of equal keys; each
// further round keys all such runs on grids over their own boxes, so no resolution is ever lost.
#pragma once

#include <algorithm>

#include "base/atomic.h"
#include "spatial/tree/planes.h"
#include "spatial/tree/z_order.h"

namespace zf::spatial {

// A stretch of the order that is keyed together. The items of a round are its runs' points, run after run.
struct Run {
  uint32_t position;
  uint32_t first_item;
  double low[kMaxTreeAxes];
  double density;
};

// All the runs of a round, which lead from an item to its run and to its position in the order.
struct Runs {
  Run* runs;
  uint32_t count;

  ZF_HD uint32_t holding(size_t item) const {
    uint32_t run = 0;
    for (uint32_t beyond = count; beyond - run > 1;) {
      const uint32_t middle = (run + beyond) / 2;
      (runs[middle].first_item <= item ? run : beyond) = middle;
    }
    return run;
  }

  ZF_HD uint32_t position(uint32_t run, size_t item) const {
    return runs[run].position + static_cast<uint32_t>(item - runs[run].first_item);
  }
};

// Lays each run's grid over the box of its points.
template <class Backend>
void fit_grids(Backend& backend, Source source, int axes, const uint32_t* order, Runs runs, size_t items,
               ZCurve curve) {
  // Per run and axis, the lowest value and the lowest negated value.
  const auto lowest_array = backend.template filled<uint64_t>(size_t{runs.count} * axes * 2, 0xFF);
  uint64_t* lowest = lowest_array.data();
  backend.for_each(items, [=] ZF_LAMBDA(size_t item) {
    const uint32_t run = runs.holding(item);
    const uint32_t point = order[runs.position(run, item)];
    for (int axis = 0; axis < axes; ++axis) {
      atomic_lower(&lowest[(size_t{run} * axes + axis) * 2], ordered_bits(source.at(point, axis)));
      atomic_lower(&lowest[(size_t{run} * axes + axis) * 2 + 1], ordered_bits(-source.at(point, axis)));
    }
  });
  backend.for_each(runs.count, [=] ZF_LAMBDA(size_t run) {
    double side = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const double low = from_ordered_bits(lowest[(run * axes + axis) * 2]);
      side = larger(side, -from_ordered_bits(lowest[(run * axes + axis) * 2 + 1]) - low);
      runs.runs[run].low[axis] = low;
    }
    runs.runs[run].density = curve.density(side);
  });
}

// Sorts each run of `order` by its keys, and returns the new cuts inside the runs.
template <class Key, class Backend>
std::vector<Cut> sort_runs(Backend& backend, Source source, uint32_t* order, Runs runs, size_t items, ZCurve curve,
                           uint32_t round) {
  auto key_array = backend.template array<Key>(items);
  auto point_array = backend.template array<uint32_t>(items);
  Key* keys = key_array.data();
  uint32_t* points = point_array.data();
  backend.for_each(items, [=] ZF_LAMBDA(size_t item) {
    const uint32_t run = runs.holding(item);
    points[item] = order[runs.position(run, item)];
    const uint64_t key = curve.key(source, points[item], runs.runs[run].low, runs.runs[run].density);
    keys[item] = static_cast<Key>(run == 0 ? key : uint64_t{run} << curve.key_bits() | key);
  });
  backend.sort_pairs(key_array, point_array, curve.key_bits() + bit_width(runs.count - 1));
  keys = key_array.data();
  points = point_array.data();

  const auto height_array = backend.template array<uint8_t>(items);
  uint8_t* heights = height_array.data();
  backend.for_each(items, [=] ZF_LAMBDA(size_t item) {
    order[runs.position(runs.holding(item), item)] = points[item];
    const int height = cut_height(keys, items, item);
    // Above the curve's bits, one run ends and the next begins: that cut is known.
    heights[item] = height <= curve.key_bits() ? height : 0;
  });
  const auto flagged = backend.select(heights, items);
  const auto cut_array = backend.template array<Cut>(backend.to_host(flagged.count(), 1)[0]);
  const uint32_t* cut_items = flagged.indices.data();
  Cut* cuts = cut_array.data();
  backend.for_each(cut_array.size(), [=] ZF_LAMBDA(size_t cut) {
    const uint32_t item = cut_items[cut];
    cuts[cut] = {runs.position(runs.holding(item), item), (round + 1) * 64 - heights[item]};
  });
  return backend.to_host(cuts, cut_array.size());
}

inline void merge_cuts(std::vector<Cut>& cuts, const std::vector<Cut>& more) {
  const auto middle = cuts.insert(cuts.end(), more.begin(), more.end());
  std::inplace_merge(cuts.begin(), middle, cuts.end(), [](Cut a, Cut b) { return a.position < b.position; });
}

// Returns the cells that still have too many points, as the runs of the next round, and sets `items` to their points. A
// run's extremes get different keys, so a run that the last round left uncut holds copies of one point. No key can part
// those, and they are cut in row order here.
inline std::vector<Run> overfull_runs(std::vector<Cut>& cuts, uint32_t last_round, size_t& items) {
  std::vector<Run> runs;
  std::vector<Cut> between_copies;
  const auto is_new = [&](const Cut& cut) { return cut.depth != ~0U && cut.depth / 64 == last_round; };
  items = 0;
  for (size_t cell = 0; cell + 1 < cuts.size(); ++cell) {
    const uint32_t begin = cuts[cell].position;
    const uint32_t end = cuts[cell + 1].position;
    if (end - begin <= kCellSize) continue;
    if (last_round == 0 || is_new(cuts[cell]) || is_new(cuts[cell + 1])) {
      runs.push_back({begin, static_cast<uint32_t>(items), {}, 0});
      items += end - begin;
    } else {
      for (uint32_t at = begin + kCellSize; at < end; at += kCellSize) between_copies.push_back({at, ~0U});
    }
  }
  merge_cuts(cuts, between_copies);
  return runs;
}

// Sorts `order`, which lists points of the source, and returns the cuts around its cells.
template <class Backend>
std::vector<Cut> sort_into_cells(Backend& backend, Source source, const Frame& frame, uint32_t* order, uint32_t count) {
  std::vector<Cut> cuts = {{0, 0}, {count, 0}};
  if (count <= kCellSize) return cuts;

  const ZCurve coarse(frame.axes, 32);
  std::vector<Run> runs(1);
  double side = 0;
  for (int axis = 0; axis < frame.axes; ++axis) {
    runs[0].low[axis] = frame.extents[axis].low * frame.scale;
    side = larger(side, frame.extents[axis].high * frame.scale - runs[0].low[axis]);
  }
  runs[0].density = coarse.density(side);
  merge_cuts(cuts, sort_runs<uint32_t>(backend, source, order, {backend.to_array(runs).data(), 1}, count, coarse, 0));

  for (uint32_t round = 1;; ++round) {
    size_t items = 0;
    runs = overfull_runs(cuts, round - 1, items);
    if (runs.empty()) return cuts;
    const auto run_array = backend.to_array(runs);
    const Runs view{run_array.data(), static_cast<uint32_t>(runs.size())};
    const ZCurve fine(frame.axes, 64 - bit_width(view.count - 1));
    fit_grids(backend, source, frame.axes, order, view, items, fine);
    merge_cuts(cuts, sort_runs<uint64_t>(backend, source, order, view, items, fine, round));
  }
}

}  // namespace zf::spatial
