// Extents of coordinates, and the boxes of nodes.
#include <functional>

#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/walk.cuh"

namespace zf::cuda {

using spatial::Extent;

namespace {

// A multiple of every padded number of axes, so that each thread stays on one axis.
constexpr unsigned kSurveyThreads = 384;

// An Extent as ordered_bits(), which blocks can join with atomics.
struct LowestBits {
  uint64_t low;
  uint64_t negated_high;
  uint64_t finest;

  Extent extent() const {
    return {from_ordered_bits(low), -from_ordered_bits(negated_high), from_ordered_bits(finest)};
  }
};

__global__ void __launch_bounds__(kSurveyThreads)
    survey_values(const double* values, size_t count, unsigned axes, LowestBits* lowest) {
  auto* extents = dynamic_shared<Extent>();
  Extent extent;
#pragma unroll 4
  for (size_t at = thread_index(); at < count; at += size_t{gridDim.x} * kSurveyThreads) extent.add(values[at]);
  // Halving stops at 24 threads, which every number of axes still divides.
  unsigned width = kSurveyThreads;
  for (extents[threadIdx.x] = extent; width > 24; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width / 2) extents[threadIdx.x].add(extents[threadIdx.x + width / 2]);
  }
  __syncthreads();
  if (threadIdx.x >= axes) return;
  for (unsigned other = threadIdx.x; other < width; other += axes) extent.add(extents[other]);
  atomic_lower(&lowest[threadIdx.x].low, ordered_bits(extent.low));
  atomic_lower(&lowest[threadIdx.x].negated_high, ordered_bits(-extent.high));
  atomic_lower(&lowest[threadIdx.x].finest, ordered_bits(extent.finest));
}

// The least of the warp's values, in two steps of 32 bits.
__device__ __forceinline__ double warp_least(double value) {
  const uint64_t bits = ordered_bits(value);
  const uint32_t high = warp_min(static_cast<uint32_t>(bits >> 32));
  const uint32_t low = warp_min(bits >> 32 == high ? static_cast<uint32_t>(bits) : ~0U);
  return from_ordered_bits(uint64_t{high} << 32 | low);
}

__global__ void fit_node_boxes(TreeView tree, uint32_t first, uint32_t count) {
  if (warp_index() >= count) return;
  const uint32_t node = first + warp_index();
  const spatial::Parts parts = tree.parts(node);
  const uint32_t part = smaller<uint32_t>(lane_index(), parts.count - 1);
  const uint32_t row = tree.first_row_of_part(node, part);
  for (int axis = 0; axis < tree.metric.axes; ++axis) {
    const double own_low = parts.boxes.low[axis * parts.stride + part];
    const double own_high = parts.boxes.high[axis * parts.stride + part];
    const double low = warp_least(own_low);
    const double high = -warp_least(-own_high);
    if (lane_index() != 0) continue;
    tree.low[axis * tree.box_stride + node] = low;
    tree.high[axis * tree.box_stride + node] = high;
  }
  const uint32_t first_row = warp_min(row);
  if (lane_index() == 0) tree.nodes[node].first_row = first_row;
}

}  // namespace

std::vector<Extent> SpatialBackend::survey(const double* values, size_t count, int axes) {
  std::vector<Extent> extents(axes);
  if (count == 0) return extents;
  const size_t blocks = smaller(divide_up(count, 8 * kSurveyThreads), size_t{4} * device_profile().multiprocessors);
  const Array<LowestBits> lowest(axes);
  lowest.fill_bytes(0xFF);
  launch(survey_values, {static_cast<unsigned>(blocks), kSurveyThreads, kSurveyThreads * sizeof(Extent)}, values, count,
         axes, lowest.data());
  const std::vector<LowestBits> found = cuda::to_host(lowest.data(), axes);
  std::transform(found.begin(), found.end(), extents.begin(), std::mem_fn(&LowestBits::extent));
  return extents;
}

void SpatialBackend::fit_boxes(const TreeView& tree, uint32_t first, uint32_t count) {
  launch(fit_node_boxes, warp_grid(count), tree, first, count);
}

}  // namespace zf::cuda
