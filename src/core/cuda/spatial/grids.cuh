// How the spatial kernels are laid out on the card: a warp for each item, and an instance for each number of axes.
#pragma once

#include <type_traits>

#include "cuda/watchdog.cuh"
#include "spatial/queries/searches.h"

namespace zf::cuda {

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
  if (Axes != spatial::kSkewedTreeAxes) tree.metric = tree.metric.never_skewed();
  return tree;
}

constexpr unsigned kWarpsPerBlock = 4;

// A walk waits on its own loads, so in up to three axes the kernels give up registers for so many resident blocks, as
// measured on an H100. Turing holds only 1,024 threads, and 0 leaves the choice to the compiler.
constexpr int resident_blocks(int axes, int wanted) {
#if __CUDA_ARCH__ == 750
  wanted = smaller(wanted, 8);
#endif
  return axes <= 3 ? wanted : 0;
}

// One warp for each of `count` items.
inline Grid warp_grid(size_t count, size_t shared_bytes_per_warp = 0) {
  return {static_cast<unsigned>(divide_up(count, kWarpsPerBlock)), kWarpsPerBlock * kWarpSize,
          kWarpsPerBlock * shared_bytes_per_warp};
}

// The shuffle tells the compiler that all lanes agree, so that it does not prepare for them to branch apart.
__device__ __forceinline__ uint32_t warp_index() { return blockIdx.x * kWarpsPerBlock + from_lane(warp_in_block(), 0); }

// This warp's part of the dynamic shared memory.
__device__ __forceinline__ char* warp_memory(size_t bytes_per_warp) {
  return dynamic_shared() + warp_in_block() * static_cast<uint32_t>(bytes_per_warp);
}

// Launches a search with a warp for each leaf of `queries`.
template <class Kernel, class... Arguments>
void launch_for_leaves(Kernel kernel, const TreeView& queries, size_t shared_bytes_per_warp,
                       const Arguments&... arguments) {
  launch_in_shifts(kernel, warp_grid(queries.leaf_count(), shared_bytes_per_warp), queries.leaf_count(), arguments...);
}

// Some positions of a tree. A search in which one warp may have to meet every point takes them a stretch at a time, on
// a card with a watchdog.
struct Stretch {
  uint32_t begin;
  uint32_t end;

  // Whether the node has leaves here. A leaf belongs to the stretch in which it begins.
  __device__ bool meets(const TreeView& tree, uint32_t node, const Node& range) const {
    return range.begin < end && (tree.is_leaf(node) ? range.begin >= begin : range.end > begin);
  }

  // For a node that it meets, whether all its leaves are here.
  __device__ bool holds(const TreeView& tree, uint32_t node) const {
    return tree.is_leaf(node) || (tree.nodes[node].begin >= begin && tree.nodes[node].end <= end);
  }
};

// The stretches of a tree, for a search in which one warp takes under a second for `quick_points`.
inline std::vector<Stretch> stretches_of(const TreeView& tree, size_t quick_points) {
  const DeviceProfile& card = device_profile();
  if (!card.has_watchdog) return {{0, tree.count}};
  const size_t length = divide_up(larger<size_t>(quick_points / kEmulatorSlowness, 1), kWarpSize) * kWarpSize;
  std::vector<Stretch> stretches;
  for (size_t begin = 0; begin == 0 || begin < tree.count; begin += length) {
    stretches.push_back(
        {static_cast<uint32_t>(begin), static_cast<uint32_t>(smaller<size_t>(begin + length, tree.count))});
  }
  return stretches;
}

}  // namespace zf::cuda
