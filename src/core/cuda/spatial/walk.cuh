// A warp's walk of a tree, node against node. Each lane tests one child, and keeps that test for each plane on the way
// down, so there are no interaction lists to size or allocate.
#pragma once

#include <type_traits>

#include "cuda/warp.cuh"
#include "spatial/searches.h"

namespace zf::cuda {

using spatial::Box;
using spatial::kNoRow;
using spatial::Neighbour;
using spatial::Node;
using spatial::TreeView;

// Calls launcher(std::integral_constant) with a padded number of axes.
template <class Launcher>
void with_axes(int axes, Launcher launcher) {
  if (axes == 2) launcher(std::integral_constant<int, 2>{});
  if (axes == 3) launcher(std::integral_constant<int, 3>{});
  if (axes == 4) launcher(std::integral_constant<int, 4>{});
  if (axes == 6) launcher(std::integral_constant<int, 6>{});
  if (axes == 8) launcher(std::integral_constant<int, 8>{});
}

// Tells the compiler the number of axes, so that loops over them unroll and points stay in registers.
template <int Axes>
__device__ __forceinline__ TreeView fix_axes(TreeView tree) {
  tree.metric.axes = Axes;
  return tree;
}

constexpr unsigned kWarpsPerBlock = 4;

// One warp for each of `count` items.
inline Grid warp_grid(size_t count, size_t shared_bytes_per_warp = 0) {
  return {static_cast<unsigned>(divide_up(count, kWarpsPerBlock)), kWarpsPerBlock * kWarpSize,
          kWarpsPerBlock * shared_bytes_per_warp};
}

// The shuffle tells the compiler that all lanes agree, so that it does not prepare for them to branch apart.
__device__ __forceinline__ uint32_t warp_index() { return blockIdx.x * kWarpsPerBlock + from_lane(warp_in_block(), 0); }

// One lane decides, since the flag may change between two lanes' reads.
__device__ __forceinline__ bool is_cancelled(const int* flag) { return from_lane(atomic_read(flag), 0) != 0; }

// The top 32 bits of a square. They order squares, though not strictly, and a warp reduces them in one step.
__device__ __forceinline__ uint32_t coarse(double square) {
  return static_cast<uint32_t>(larger(static_cast<int32_t>(bit_cast<uint64_t>(square) >> 32), 0));
}

// coarse() of a square under which no search from the box goes round a periodic axis, rounding included.
__device__ __forceinline__ uint32_t clearance(const spatial::Metric& metric, spatial::BoxView box) {
  double clear = kInfinity;
  for (int axis = 0; axis < metric.axes; ++axis) {
    const double period = metric.period[axis];
    if (period != kInfinity)
      clear = smaller(clear, smaller(box.low[axis], period - box.high[axis]) - spatial::wrap_error(period));
  }
  return clear > 0 ? coarse(clear * clear) : 0;
}

// Takes `lanes`, the queries inside `box`, through the tree. All lanes call each of the visitor's members together:
//   uint32_t reach                       coarse() of the greatest square that any query still wants
//   bool admits(node)                    for this lane's child: false if no query wants it
//   uint32_t select(node, lanes, least)  the lanes that want to look inside; `least` is coarse() of the box's bound
//   void visit(leaf, lanes)
//   bool stopped()
// If Visitor::kNearestFirst, siblings are taken by their distance from `focus`.
// The tree's metric stops being periodic, which halves its cost, as soon as that makes no difference.
template <class Visitor>
__device__ __forceinline__ void walk(TreeView& tree, spatial::BoxView box, const double* focus, uint32_t lanes,
                                     Visitor& visitor) {
  constexpr uint32_t kDone = ~0U;
  struct Siblings {
    uint32_t first;
    uint32_t lanes;
    uint32_t least;  // Of this lane's child,
    uint32_t turn;   // and its place in the order, ending in the lane's number.
  };
  Siblings above[spatial::kMaxPlanes];
  int depth = 0;
  uint32_t first = 0;
  uint32_t count = tree.top_count;
  const uint32_t wraps_from = from_lane(tree.metric.periodic ? clearance(tree.metric, box) : ~0U, 0);
  tree.metric.periodic = visitor.reach >= wraps_from;
  while (true) {
    Siblings siblings{first, lanes, kDone, kDone};
    if (static_cast<uint32_t>(lane_index()) < count) {
      const auto child = tree.box<Visitor::kAxes>(first + lane_index());
      siblings.least = coarse(tree.metric.least_square(box, child));
      const uint32_t order = Visitor::kNearestFirst ? coarse(tree.metric.least_square({focus, focus}, child)) : 0;
      if (siblings.least <= visitor.reach && visitor.admits(first + lane_index()))
        siblings.turn = (order & ~31U) | lane_index();
    }
    // Takes siblings in turn, here and on the planes above, until one has children to open.
    while (true) {
      const uint32_t turn = warp_min(siblings.least <= visitor.reach ? siblings.turn : kDone);
      if (turn == kDone) {
        if (depth == 0) return;
        siblings = above[--depth];
        continue;
      }
      if (siblings.turn == turn) siblings.turn = kDone;
      const uint32_t node = siblings.first + turn % kWarpSize;
      lanes = visitor.select(node, siblings.lanes, from_lane(siblings.least, static_cast<int>(turn % kWarpSize)));
      if (visitor.stopped()) return;
      if (lanes == 0) continue;
      if (tree.is_leaf(node)) {
        visitor.visit(tree.nodes[node], lanes);
        tree.metric.periodic = visitor.reach >= wraps_from;
        continue;
      }
      above[depth++] = siblings;
      first = tree.nodes[node].first_child;
      count = tree.child_count(node);
      break;
    }
  }
}

// What most visitors want.
template <int Axes, bool NearestFirst>
struct VisitorDefaults {
  static constexpr int kAxes = Axes;
  static constexpr bool kNearestFirst = NearestFirst;
  uint32_t reach;

  __device__ static bool admits(uint32_t /*node*/) { return true; }
  __device__ static bool stopped() { return false; }
};

// A leaf's points, one per lane. The lanes past its end repeat its last point.
template <int Axes>
struct Tile {
  uint32_t lanes;
  uint32_t position;
  double point[Axes];

  __device__ Tile(const TreeView& tree, const Node& leaf)
      : lanes(low_bits(leaf.size())), position(smaller(leaf.begin + lane_index(), leaf.end - 1)) {
    tree.read_point(position, point);
  }
};

}  // namespace zf::cuda
