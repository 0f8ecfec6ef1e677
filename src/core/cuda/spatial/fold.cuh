// Runs a Reducer over all points within a limit, on the GPU: each lane of a packet keeps its own query's state.
#pragma once

#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

template <int Axes, class Reducer>
struct FoldVisitor : VisitorDefaults<false> {
  const Packet<Axes>& packet;
  const spatial::Fold<Reducer>& fold;
  Stretch stretch;
  Shift shift;
  Limit limit;
  typename Reducer::State state;

  __device__ uint32_t skipped() const { return fold.skips_own ? packet.own.position : kNoRow; }
  __device__ bool admits(uint32_t node, const Node& range) const { return stretch.meets(packet.tree, node, range); }

  __device__ uint32_t select(const Chosen<Axes>& other, uint32_t lanes) {
    lanes = lanes_where(has_lane(lanes) && !fold.reducer.is_done(state) && packet.reaches(other, limit));
    if constexpr (Reducer::kTakesNodes) {
      if (lanes == 0) return 0;
      const bool is_whole = has_lane(lanes) && packet.covers(other, limit) && stretch.holds(packet.tree, other.node);
      if (is_whole) fold.whole_node(state, packet.tree.nodes[other.node], skipped());
      lanes &= ~lanes_where(is_whole);
    }
    return lanes;
  }

  __device__ void visit(const Node leaf, uint32_t lanes) {
    if constexpr (Reducer::kTakesNodes) {
      const uint32_t near = packet.near_points(packet.tile(leaf), lanes, limit, fold.limits == nullptr);
      fold.reducer.whole_node(state, count_bits(fold.without(skipped(), leaf, near)));
    } else {
      uint32_t near = fold.without(skipped(), leaf, packet.candidates(packet.tile(leaf), lanes, limit.outer));
      for (; near != 0; near &= near - 1) {
        const uint32_t position = leaf.begin + lowest_bit(near);
        const double square = packet.exact_square(position);
        if (square <= limit.square) fold.reducer.pair(state, {{square, packet.tree.rows[position]}, fold.ruler});
      }
    }
  }

  // Unless it takes whole nodes, one warp may meet every point, which can take seconds.
  __device__ bool stopped() const {
    if (!Reducer::kTakesNodes && shift.is_cancelled()) return true;
    return (packet.own.lanes & lanes_where(!fold.reducer.is_done(state))) == 0;
  }
};

// `carried` holds the states between stretches, by position.
template <int Axes, class Reducer>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, resident_blocks(Axes, Reducer::kTakesNodes ? 10 : 4))
    fold_packets(TreeView any_tree, TreeView any_queries, const __grid_constant__ spatial::Fold<Reducer> fold,
                 Stretch stretch, typename Reducer::State* carried, Shift shift) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  const TreeView queries = fix_axes<Axes>(any_queries);
  const uint32_t leaf = shift.take(warp_index());
  if (leaf >= queries.leaf_count()) return;
  Packet<Axes> packet(tree, queries, leaf, warp_memory(Packet<Axes>::kSharedBytes));
  const uint32_t row = queries.rows[packet.own.position];
  const Limit limit = packet.limit(fold.limit_of(row));
  FoldVisitor<Axes, Reducer> visitor{{warp_reach(limit.outer)}, packet, fold, stretch, shift, limit, {}};
  if (stretch.begin != 0) {
    spatial::copy_state(visitor.state, carried[packet.own.position]);
  } else if constexpr (spatial::kIsLarge<typename Reducer::State>) {
    fold.reducer.start_in(visitor.state, row);
  } else {
    visitor.state = fold.reducer.start(row);
  }
  walk(tree, packet.lens, packet.own.lanes, visitor);
  if (!has_lane(packet.own.lanes)) return;
  if (stretch.end == tree.count) return fold.end(row, visitor.state);
  spatial::copy_state(carried[packet.own.position], visitor.state);
}

// A tree with more axes, all zeros, which change no distance. It shares the nodes and rows of the original.
struct WidenedTree {
  TreeView view;
  DeviceArray<double> values;
  DeviceArray<spatial::Axis> along;

  WidenedTree(const TreeView& tree, int axes) : view(tree) {
    if (tree.metric.axes == axes) return;
    values = zeros<double>((tree.stride + 2 * tree.box_stride) * axes);
    along = to_device(std::vector<spatial::Axis>(axes));
    view.metric = {axes, tree.metric.wraps, along.data()};
    view.coordinates = values.data();
    view.low = view.coordinates + tree.stride * axes;
    view.high = view.low + tree.box_stride * axes;
    const auto copy = [&](auto* to, const auto* from, size_t stride) {
      if (stride > 0)
        check(cudaMemcpyAsync(to, from, sizeof(*to) * stride * tree.metric.axes, cudaMemcpyDeviceToDevice));
    };
    copy(along.data(), tree.metric.along, 1);
    copy(view.coordinates, tree.coordinates, tree.stride);
    copy(view.low, tree.low, tree.box_stride);
    copy(view.high, tree.high, tree.box_stride);
  }
};

template <int Axes, class Reducer>
void launch_fold(const TreeView& tree, const TreeView& queries, const spatial::Fold<Reducer>& fold) {
  // Taking whole nodes, a warp looks only into the leaves that its spheres cut. In up to three axes those are few.
  const int quick_bits = !Reducer::kTakesNodes ? 15 : Axes <= 3 ? 28 : 20;
  const std::vector<Stretch> stretches = stretches_of(tree, size_t{1} << quick_bits);
  const auto carried = zeros<typename Reducer::State>(stretches.size() > 1 ? queries.count : 0);
  const WidenedTree points(tree, Axes);
  const WidenedTree asking(queries.coordinates == tree.coordinates ? points.view : queries, Axes);
  for (const Stretch stretch : stretches) {
    launch_for_leaves(fold_packets<Axes, Reducer>, queries, Packet<Axes>::kSharedBytes, points.view, asking.view, fold,
                      stretch, carried.data());
  }
  synchronize();
}

template <class Reducer>
void SpatialBackend::fold(const TreeView& tree, const TreeView& queries, const spatial::Fold<Reducer>& search) const {
  if constexpr (Reducer::kHasKernelForEachWidth) {
    with_axes(tree.metric.axes, [&](auto axes) { launch_fold<decltype(axes)::value>(tree, queries, search); });
  } else if constexpr (Reducer::kFewestAxes > 3) {
    launch_fold<spatial::kMaxTreeAxes>(tree, queries, search);
  } else if (tree.metric.axes <= 3) {
    launch_fold<3>(tree, queries, search);
  } else if (tree.metric.axes == spatial::kSkewedTreeAxes) {
    launch_fold<spatial::kSkewedTreeAxes>(tree, queries, search);
  } else {
    launch_fold<spatial::kMaxTreeAxes>(tree, queries, search);
  }
}

}  // namespace zf::cuda
