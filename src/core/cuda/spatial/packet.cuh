// A leaf of queries that walk together, one per lane.
//
// Only about a quarter of a packet wants any one leaf. So the lanes hold that leaf's points, and the warp loops over
// the queries that want it: a third of the distances of the other way round, which makes double precision affordable.
#pragma once

#include "cuda/spatial/walk.cuh"

namespace zf::cuda {

template <int Axes>
struct alignas(16) SharedQuery {
  double point[Axes];
  double limit;
};

template <int Axes>
struct Packet : Tile<Axes> {
  static constexpr size_t kSharedBytes = kWarpSize * sizeof(SharedQuery<Axes>);

  uint32_t node;
  SharedQuery<Axes>* shared;

  // `memory` is this warp's kSharedBytes.
  __device__ Packet(const TreeView& queries, uint32_t leaf, double limit, void* memory)
      : Tile<Axes>(queries, queries.nodes[leaf]), node(leaf), shared(static_cast<SharedQuery<Axes>*>(memory)) {
    for (int axis = 0; axis < Axes; ++axis) shared[lane_index()].point[axis] = this->point[axis];
    shared[lane_index()].limit = limit;
    __syncwarp();
  }

  __device__ void set_limit(double limit) const {
    __syncwarp();
    shared[lane_index()].limit = limit;
    __syncwarp();
  }

  __device__ double least_square(const TreeView& tree, uint32_t other) const {
    return tree.metric.least_square({this->point, this->point}, tree.box<Axes>(other));
  }

  __device__ double greatest_square(const TreeView& tree, uint32_t other) const {
    return tree.metric.greatest_square({this->point, this->point}, tree.box<Axes>(other));
  }

  // The tile's points that lie within the limit of any query that is both in `wanting` and in this lane's `heeded`.
  __device__ uint32_t near_by_metric(spatial::Metric metric, const Tile<Axes>& tile, uint32_t wanting,
                                     uint32_t heeded) const {
    uint32_t near = 0;
    // From both ends of the mask, for two independent chains of arithmetic.
    while (wanting != 0) {
      const int low = lowest_bit(wanting);
      const int high = 31 - __clz(wanting);
      const SharedQuery<Axes> first = shared[low];
      const SharedQuery<Axes> second = shared[high];
      const bool near_first = metric.square(first.point, tile.point) <= first.limit;
      const bool near_second = metric.square(second.point, tile.point) <= second.limit;
      const uint32_t first_mask = lanes_where(near_first);
      const uint32_t second_mask = lanes_where(near_second);
      if ((heeded & 1U << low) != 0) near |= first_mask;
      if ((heeded & 1U << high) != 0) near |= second_mask;
      wanting &= ~(1U << low | 1U << high);
    }
    return near & tile.lanes;
  }

  // Tests the metric once, outside the loop.
  __device__ uint32_t near_points(const TreeView& tree, const Tile<Axes>& tile, uint32_t wanting,
                                  uint32_t heeded = 1U << lane_index()) const {
    return tree.metric.periodic ? near_by_metric({Axes, true, tree.metric.period}, tile, wanting, heeded)
                                : near_by_metric({Axes, false, nullptr}, tile, wanting, heeded);
  }

  template <class Visitor>
  __device__ __forceinline__ void walk(const TreeView& tree, const TreeView& queries, uint32_t lanes,
                                       Visitor& visitor) const {
    const Box<Axes> box = queries.box<Axes>(node);
    double centre[Axes];
    for (int axis = 0; axis < Axes; ++axis) centre[axis] = (box.low[axis] + box.high[axis]) * 0.5;
    cuda::walk(tree, box, centre, lanes, visitor);
  }
};

// This warp's part of the dynamic shared memory.
__device__ __forceinline__ char* warp_memory(size_t bytes_per_warp) {
  return dynamic_shared() + warp_in_block() * bytes_per_warp;
}

}  // namespace zf::cuda
