// A warp's walk of a tree, node against node. Each lane tests one child, and keeps that test for each plane on the way
// down, so there are no interaction lists to size or allocate.
#pragma once

#include "cuda/spatial/grids.cuh"
#include "cuda/spatial/lens.cuh"

namespace zf::cuda {

// The node whose turn it is. All lanes have the same one.
template <int Axes>
struct Chosen {
  uint32_t node;
  float least;  // The rough square from the queries' box to its own.
  RoughBox<Axes> box;
};

// The order in which the lanes' children are taken, if it is by their distance from the queries' centre.
template <int Axes>
__device__ __forceinline__ uint32_t nearness(const TreeView& tree, const Lens<Axes>& lens, uint32_t child,
                                             const RoughBox<Axes>& box, bool is_wanted) {
  const float square = lens.remoteness(box);
  const bool is_blurred = square <= lens.margin().widen(0) || square == kRoughInfinity;
  // A bad order can make a search visit the whole tree, so floats must be able to tell the children apart.
  if (count_bits(lanes_where(is_wanted && is_blurred)) <= 1) return rough_bits(square);
  return coarse_magnitude(lens.metric().least_square({lens.origin(), lens.origin()}, tree.box<Axes>(child)));
}

// Takes `lanes`, the queries of the lens, through the tree. All lanes call each of the visitor's members together:
//   float reach                     no query wants a node whose rough square is above this
//   bool admits(node, its Node)     for this lane's child: false if no query wants it
//   uint32_t select(chosen, lanes)  the lanes that want to look inside
//   void visit(leaf, lanes)
//   bool stopped()
// If Visitor::kNearestFirst, nearer siblings are taken first.
template <int Axes, class Visitor>
__device__ __forceinline__ void walk(const TreeView& tree, Lens<Axes>& lens, uint32_t lanes, Visitor& visitor) {
  constexpr uint32_t kDone = ~0U;
  struct Siblings {
    uint32_t first;
    uint32_t lanes;
    float least;    // Of this lane's child,
    uint32_t turn;  // and its place in the order, ending in the lane's number.
  };
  Siblings above[spatial::kMaxPlanes];
  int depth = 0;
  uint32_t first = 0;
  uint32_t count = tree.top_count;
  if (count == 0) return;
  lens.set_reach(visitor.reach);
  while (true) {
    const uint32_t child = first + smaller<uint32_t>(lane_index(), count - 1);
    // Read before it is known to be needed, so that this wait and that for the box are one.
    const Node range = tree.nodes[child];
    RoughBox<Axes> box = lens.box(tree, child);
    Siblings siblings{first, lanes, lens.least_square(lens.query_box(), box), kDone};
    const bool is_wanted =
        static_cast<uint32_t>(lane_index()) < count && siblings.least <= visitor.reach && visitor.admits(child, range);
    const uint32_t order = Visitor::kNearestFirst ? nearness(tree, lens, child, box, is_wanted) : 0;
    if (is_wanted) siblings.turn = (order & ~31U) | lane_index();
    // Takes siblings in turn, here and on the planes above, until one has children to open.
    for (bool has_boxes = true; true;) {
      const uint32_t turn = warp_min(siblings.least <= visitor.reach ? siblings.turn : kDone);
      if (turn == kDone) {
        if (depth == 0) return;
        siblings = above[--depth];
        // The shuffles tell the compiler that all lanes agree, so that it does not prepare for them to branch apart.
        siblings.first = from_lane(siblings.first, 0);
        siblings.lanes = from_lane(siblings.lanes, 0);
        has_boxes = false;
        continue;
      }
      // Boxes are read again rather than kept on the stack, whose size the driver reserves for every thread.
      if (!has_boxes && siblings.turn != kDone) box = lens.box(tree, siblings.first + lane_index());
      has_boxes = true;
      if (siblings.turn == turn) siblings.turn = kDone;
      const auto holder = static_cast<int>(turn % kWarpSize);
      Chosen<Axes> chosen{siblings.first + holder, from_lane(siblings.least, holder), {}};
      for (int axis = 0; Visitor::kWantsBoxes && axis < Axes; ++axis) {
        chosen.box.low[axis] = from_lane(box.low[axis], holder);
        chosen.box.high[axis] = from_lane(box.high[axis], holder);
      }
      lanes = visitor.select(chosen, siblings.lanes);
      if (visitor.stopped()) return;
      if (lanes == 0) continue;
      if (tree.is_leaf(chosen.node)) {
        visitor.visit(tree.nodes[chosen.node], lanes);
        lens.set_reach(visitor.reach);
        continue;
      }
      if (lanes_where(siblings.turn != kDone) != 0) above[depth++] = siblings;
      first = tree.nodes[chosen.node].first_child;
      count = tree.child_count(chosen.node);
      break;
    }
  }
}

// What most visitors want.
template <bool NearestFirst>
struct VisitorDefaults {
  static constexpr bool kNearestFirst = NearestFirst;
  static constexpr bool kWantsBoxes = true;
  float reach;

  __device__ static bool admits(uint32_t /*node*/, const Node& /*range*/) { return true; }
  __device__ static bool stopped() { return false; }
};

// The greatest of the lanes' rough squares.
__device__ __forceinline__ float warp_reach(float own) { return bit_cast<float>(warp_max(rough_bits(own))); }

// A leaf's points, one per lane. The lanes past its end repeat its last point.
template <int Axes>
struct Tile {
  uint32_t begin;
  uint32_t lanes;
  uint32_t position;
  RoughPoint<Axes> point;

  __device__ Tile(const TreeView& tree, const Lens<Axes>& lens, const Node& leaf)
      : begin(leaf.begin),
        lanes(low_bits(leaf.size())),
        position(smaller(leaf.begin + lane_index(), leaf.end - 1)),
        point(lens.point(tree, position)) {}
};

// The exact square between a query and a point, by their positions.
struct ExactSquares {
  spatial::Metric metric;
  TreeView tree;
  TreeView queries;

  __device__ __forceinline__ double operator()(uint32_t query, uint32_t point) const {
    return metric.strided_square(queries.coordinates + query, queries.stride, tree.coordinates + point, tree.stride);
  }
};

}  // namespace zf::cuda
