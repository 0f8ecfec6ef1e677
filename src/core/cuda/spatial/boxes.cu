// Two steps of building a tree on the GPU: finding the extent of the coordinates, and fitting the boxes of the nodes.
#include <functional>

#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/grids.cuh"

namespace zf::cuda {

using spatial::Extent;

namespace {

// A multiple of every padded number of axes, so that each thread stays on one axis.
constexpr unsigned kSurveyThreads = 384;

// An Extent in integers, of which the least are wanted. Blocks can join those with atomics, and need no doubles.
struct LowestBits {
  uint64_t low = ~uint64_t{0};
  uint64_t inverted_high = ~uint64_t{0};
  uint64_t finest_less_one = ~uint64_t{0};  // So that a magnitude of 0 wraps round, and comes last.

  __device__ static LowestBits of(double value) {
    return {ordered_bits(value), ~ordered_bits(value), (bit_cast<uint64_t>(value) & ~(uint64_t{1} << 63)) - 1};
  }

  __device__ void add(const LowestBits& other) {
    low = smaller(low, other.low);
    inverted_high = smaller(inverted_high, other.inverted_high);
    finest_less_one = smaller(finest_less_one, other.finest_less_one);
  }

  Extent extent() const {
    const auto finest = bit_cast<double>(finest_less_one + 1);
    return {from_ordered_bits(low), from_ordered_bits(~inverted_high), finest == 0 ? kInfinity : finest};
  }
};

__global__ void __launch_bounds__(kSurveyThreads)
    survey_values(const double* values, size_t count, unsigned axes, LowestBits* lowest) {
  auto* extents = dynamic_shared<LowestBits>();
  LowestBits extent;
#pragma unroll 4
  for (size_t at = thread_index(); at < count; at += size_t{gridDim.x} * kSurveyThreads)
    extent.add(LowestBits::of(values[at]));
  // Halving stops at 24 threads, which every number of axes still divides.
  unsigned width = kSurveyThreads;
  for (extents[threadIdx.x] = extent; width > 24; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width / 2) extents[threadIdx.x].add(extents[threadIdx.x + width / 2]);
  }
  __syncthreads();
  if (threadIdx.x >= axes) return;
  for (unsigned other = threadIdx.x; other < width; other += axes) extent.add(extents[other]);
  atomic_lower(&lowest[threadIdx.x].low, extent.low);
  atomic_lower(&lowest[threadIdx.x].inverted_high, extent.inverted_high);
  atomic_lower(&lowest[threadIdx.x].finest_less_one, extent.finest_less_one);
}

// The least of the warp's values, in two steps of 32 bits.
__device__ __forceinline__ uint64_t warp_least(uint64_t bits) {
  const uint32_t high = warp_min(static_cast<uint32_t>(bits >> 32));
  const uint32_t low = warp_min(bits >> 32 == high ? static_cast<uint32_t>(bits) : ~0U);
  return uint64_t{high} << 32 | low;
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
    const double low = from_ordered_bits(warp_least(ordered_bits(own_low)));
    const double high = from_ordered_bits(~warp_least(~ordered_bits(own_high)));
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
  launch(survey_values, {static_cast<unsigned>(blocks), kSurveyThreads, kSurveyThreads * sizeof(LowestBits)}, values,
         count, axes, lowest.data());
  const std::vector<LowestBits> found = cuda::to_host(lowest.data(), axes);
  std::transform(found.begin(), found.end(), extents.begin(), std::mem_fn(&LowestBits::extent));
  return extents;
}

void SpatialBackend::fit_boxes(const TreeView& tree, uint32_t first, uint32_t count) {
  launch(fit_node_boxes, warp_grid(count), tree, first, count);
}

}  // namespace zf::cuda
