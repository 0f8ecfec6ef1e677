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
  __device__ Packet(const TreeView& queries, uint32_t leaf, void* memory)
      : Tile<Axes>(queries, queries.nodes[leaf]), node(leaf), shared(static_cast<SharedQuery<Axes>*>(memory)) {}

  __device__ double least_square(const TreeView& tree, uint32_t other) const {
    return tree.metric.least_square({this->point, this->point}, tree.box<Axes>(other));
  }

  __device__ double greatest_square(const TreeView& tree, uint32_t other) const {
    return tree.metric.greatest_square({this->point, this->point}, tree.box<Axes>(other));
  }

  // Lists the queries in `wanting` in shared memory, in order. Returns this lane's place there, or -1.
  __device__ int share(uint32_t wanting, double limit) const {
    const int place = has_lane(wanting) ? count_bits(wanting & lanes_below()) : -1;
    SharedQuery<Axes> own;
    for (int axis = 0; axis < Axes; ++axis) own.point[axis] = this->point[axis];
    own.limit = limit;
    __syncwarp();
    if (place >= 0) shared[place] = own;
    __syncwarp();
    return place;
  }

  // For a lane in `wanting`, the tile's points that lie within its limit.
  __device__ uint32_t near_points(const TreeView& tree, const Tile<Axes>& tile, uint32_t wanting, double limit) const {
    const int place = share(wanting, limit);
    // The metric is tested once, outside the loop.
    return tile.lanes &
           (tree.metric.periodic ? near_shared({Axes, true, tree.metric.period}, tile, count_bits(wanting), place)
                                 : near_shared({Axes, false, nullptr}, tile, count_bits(wanting), place));
  }

  template <class Visitor>
  __device__ __forceinline__ void walk(TreeView& tree, const TreeView& queries, uint32_t lanes,
                                       Visitor& visitor) const {
    const Box<Axes> box = queries.box<Axes>(node);
    double centre[Axes];
    for (int axis = 0; axis < Axes; ++axis) centre[axis] = (box.low[axis] + box.high[axis]) * 0.5;
    cuda::walk(tree, box, centre, lanes, visitor);
  }

 private:
  __device__ uint32_t near_shared(spatial::Metric metric, const Tile<Axes>& tile, int count, int place) const {
    uint32_t near = 0;
    // Two at a time, for two independent chains of arithmetic. An odd count measures a stale query, for no lane.
#pragma unroll 1
    for (int first = 0; first < count; first += 2) {
      const SharedQuery<Axes> one = shared[first];
      const SharedQuery<Axes> other = shared[first + 1];
      const bool near_one = metric.square(one.point, tile.point) <= one.limit;
      const bool near_other = metric.square(other.point, tile.point) <= other.limit;
      const uint32_t one_mask = lanes_where(near_one);
      const uint32_t other_mask = lanes_where(near_other);
      if (place == first) near = one_mask;
      if (place == first + 1) near = other_mask;
    }
    return near;
  }
};

// This warp's part of the dynamic shared memory.
__device__ __forceinline__ char* warp_memory(size_t bytes_per_warp) {
  return dynamic_shared() + warp_in_block() * static_cast<uint32_t>(bytes_per_warp);
}

}  // namespace zf::cuda
