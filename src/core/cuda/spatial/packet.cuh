// A packet is a leaf of queries that one warp takes through a tree together, one query to a lane.
//
// Only about a quarter of a packet wants any one leaf. So the lanes hold that leaf's points, and the warp loops over
// the queries that want it, which takes a third of the distances of the other way round.
#pragma once

#include "cuda/spatial/walk.cuh"

namespace zf::cuda {

template <int Axes>
struct alignas(16) SharedQuery {
  RoughPoint<Axes> point;
  float outer;  // That of its Threshold.
};

// A limit on squares, both rough and exact.
struct Limit : Threshold {
  double square;
};

template <int Axes>
struct Packet {
  static constexpr size_t kSharedBytes = kWarpSize * (sizeof(SharedQuery<Axes>) + sizeof(uint32_t));

  // Copies, since behind a reference the compiler loses the number of axes, and with it the registers.
  TreeView tree;
  TreeView queries;
  uint32_t node;
  Lens<Axes> lens;
  Tile<Axes> own;
  SharedQuery<Axes>* shared;

  // The queries' leaf `index`, counted from 0. `memory` is this warp's kSharedBytes.
  __device__ Packet(const TreeView& tree, const TreeView& queries, uint32_t index, void* memory)
      : tree(tree),
        queries(queries),
        node(queries.first_leaf + index),
        lens(tree.metric, queries.box<Axes>(node)),
        own(queries, lens, queries.nodes[node]),
        shared(static_cast<SharedQuery<Axes>*>(memory)) {}

  __device__ Limit limit(double square) const { return {lens.threshold(square), square}; }
  __device__ Tile<Axes> tile(const Node& leaf) const { return {tree, lens, leaf}; }
  __device__ ExactSquares exact_squares() const { return {lens.metric(), tree, queries}; }

  // From this lane's query.
  __device__ float least_square(const Chosen<Axes>& other) const {
    return lens.least_square(own.point.box(), other.box);
  }
  __device__ float greatest_square(const Chosen<Axes>& other) const {
    return lens.greatest_square(own.point.box(), other.box);
  }
  __device__ double exact_square(uint32_t position) const { return exact_squares()(own.position, position); }

  __device__ double exact_least_square(uint32_t other) const {
    double point[Axes];
    queries.read_point(own.position, point);
    return lens.metric().least_square({point, point}, tree.box<Axes>(other));
  }

  __device__ double exact_greatest_square(uint32_t other) const {
    double point[Axes];
    queries.read_point(own.position, point);
    return lens.metric().greatest_square({point, point}, tree.box<Axes>(other));
  }

  // Whether any of the node's box lies within the limit of this lane's query.
  __device__ bool reaches(const Chosen<Axes>& other, const Limit& limit) const {
    return limit.passes(least_square(other), [&] { return exact_least_square(other.node) <= limit.square; });
  }

  // Whether all of it does.
  __device__ bool covers(const Chosen<Axes>& other, const Limit& limit) const {
    return limit.passes(greatest_square(other), [&] { return exact_greatest_square(other.node) <= limit.square; });
  }

  // Whether the node could hold a point that comes before worst(), whose Threshold is given.
  template <class Worst>
  __device__ __forceinline__ bool may_improve(const Chosen<Axes>& other, Threshold threshold, Worst worst) const {
    return threshold.passes(least_square(other), [&] {
      return Neighbour{exact_least_square(other.node), tree.nodes[other.node].first_row} < worst();
    });
  }

  // Lists the queries in `wanting` in shared memory, in order. Returns this lane's place there, or -1.
  __device__ int share(uint32_t wanting, float outer) const {
    const int place = has_lane(wanting) ? count_bits(wanting & lanes_below()) : -1;
    __syncwarp();
    if (place >= 0) shared[place] = {own.point, outer};
    __syncwarp();
    return place;
  }

  // For a lane in `wanting`, the tile's points whose rough squares are at most its `outer`.
  __device__ uint32_t candidates(const Tile<Axes>& tile, uint32_t wanting, float outer) const {
    return sift(tile, wanting, outer, [](float /*square*/) {});
  }

  // For a lane in `wanting`, exactly the tile's points that lie within its limit. If `is_common`, all lanes have the
  // same limit, and so each can tell for all queries whether its point of the tile is in doubt.
  __device__ uint32_t near_points(const Tile<Axes>& tile, uint32_t wanting, const Limit& limit,
                                  bool is_common = true) const {
    // How little a square to this lane's point is above `inner`, in bits. One that is below wraps round.
    const uint32_t inner = rough_bits(fmaxf(limit.inner, 0));
    uint32_t above = ~0U;
    uint32_t near =
        sift(tile, wanting, limit.outer, [&](float square) { above = smaller(above, rough_bits(square) - inner); });
    const bool is_in_doubt = !is_common || above <= rough_bits(limit.outer) - inner;
    for (uint32_t doubts = near & lanes_where(is_in_doubt); doubts != 0; doubts &= doubts - 1) {
      if (exact_square(tile.begin + lowest_bit(doubts)) > limit.square) near &= ~(1U << lowest_bit(doubts));
    }
    return near;
  }

 private:
  // candidates(), which also shows each lane the squares to its point of the tile.
  template <class See>
  __device__ __forceinline__ uint32_t sift(const Tile<Axes>& tile, uint32_t wanting, float outer, See see) const {
    const int place = share(wanting, outer);
    auto* masks = reinterpret_cast<uint32_t*>(shared + kWarpSize);
    // The metric is tested once, outside the loop.
    if (lens.metric().wraps) {
      sift_shared<true>(tile, count_bits(wanting), masks, see);
    } else {
      sift_shared<false>(tile, count_bits(wanting), masks, see);
    }
    __syncwarp();
    return place >= 0 ? tile.lanes & masks[place] : 0;
  }

  template <bool Wraps, class See>
  __device__ __forceinline__ void sift_shared(const Tile<Axes>& tile, int count, uint32_t* masks, See see) const {
    // Two at a time, for two independent chains of arithmetic. An odd count measures a stale query, for no lane.
#pragma unroll 1
    for (int first = 0; first < count; first += 2) {
      const SharedQuery<Axes> one = shared[first];
      const SharedQuery<Axes> other = shared[first + 1];
      const float to_one = lens.template square<Wraps>(one.point, tile.point);
      const float to_other = lens.template square<Wraps>(other.point, tile.point);
      const uint2 near{lanes_where(to_one <= one.outer), lanes_where(to_other <= other.outer)};
      if (lane_index() == 0) *reinterpret_cast<uint2*>(masks + first) = near;
      see(to_one);
      see(to_other);
    }
  }
};

}  // namespace zf::cuda
