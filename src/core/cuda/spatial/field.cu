#include "cuda/spatial/field.h"

#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/field_halving.cuh"
#include "cuda/spatial/grids.cuh"
#include "spatial/field/field_on.h"

namespace zf::cuda {
namespace {

// The Lanes of spatial/field/walk.h are those of a warp.
struct Lanes {
  template <class Real>
  using Pack = Real;

  template <class T>
  struct Own {
    T value;

    __device__ T& operator[](uint32_t /*lane*/) { return value; }
    __device__ const T& operator[](uint32_t /*lane*/) const { return value; }
  };

  template <class Body>
  __device__ __forceinline__ static void each(Body body) {
    body(lane_index());
  }

  template <class Body>
  __device__ __forceinline__ static void each_of(uint32_t mask, Body body) {
    if (has_lane(mask)) body(lane_index(), count_bits(mask & lanes_below()));
  }

  template <class Test>
  __device__ __forceinline__ static uint32_t where(Test test) {
    return lanes_where(test(lane_index()));
  }

  template <class Test>
  __device__ __forceinline__ static bool any(Test test) {
    return __any_sync(kAllLanes, test(lane_index()));
  }

  template <class Real, class Make>
  __device__ __forceinline__ static Real pack(Make make) {
    return make(lane_index());
  }

  template <class Real>
  __device__ static Own<Real> unpack(Real pack) {
    return {pack};
  }

  template <class Of, class Real, size_t Terms>
  __device__ __forceinline__ static void read_terms(Of of, Real (&packs)[Terms]) {
    const auto expansion = *of(lane_index());
#pragma unroll
    for (size_t term = 0; term < Terms; ++term) packs[term] = expansion.terms[term];
  }

  template <class Real>
  __device__ static Real total(Real pack) {
    return warp_sum(pack);
  }

  // One load by the whole warp waits for memory once, where reading them in turn would wait for each cache line.
  template <class Charge>
  __device__ static const Charge* stage(const Charge* charges, uint32_t count, field::Scratch& scratch) {
    auto* staged = reinterpret_cast<Charge*>(scratch.staged);
    const Charge own = charges[smaller<uint32_t>(lane_index(), count - 1)];
    __syncwarp();
    staged[lane_index()] = own;
    __syncwarp();
    return staged;
  }

  __device__ static void sync() { __syncwarp(); }
};

// The float passes wait on their loads, so they give up registers for so many resident warps, as measured on an H100.
// 0 leaves the choice to the compiler.
template <class Pass>
constexpr int kResidentWarps = 0;
template <>
constexpr int kResidentWarps<field::FarPass<float>> = 12;
// Turing holds only 16 blocks, and some other cards no more.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
template <>
constexpr int kResidentWarps<field::NearPass<float>> = 20;
#endif

// Items differ in length, and a block holds its registers until its last warp ends. So each warp is a block.
template <class Pass>
__global__ void __launch_bounds__(kWarpSize, kResidentWarps<Pass>)
    run_field_pass(Pass pass, uint32_t items, Shift shift) {
  const uint32_t item = shift.take(blockIdx.x);
  if (item < items) pass.template run<Lanes>(item, *dynamic_shared<field::Scratch>());
}

__global__ void __launch_bounds__(spatial::kCellSize)
    halve_cell(spatial::Source source, const spatial::Cut* cuts, uint32_t* rows) {
  const Node cell = spatial::cell_after(cuts + blockIdx.x);
  CellHalver halver(*dynamic_shared<HalvingMemory>(), cell.size());
  halver.load(source, rows + cell.begin);
  halver.halve();
  halver.write(rows + cell.begin);
}

}  // namespace

class FieldBackend : public SpatialBackend {
 public:
  using SpatialBackend::SpatialBackend;

  static void halve_cells(const spatial::Source& source, const Array<spatial::Cut>& cuts, uint32_t* rows) {
    launch(halve_cell, {static_cast<unsigned>(cuts.size() - 1), spatial::kCellSize, sizeof(HalvingMemory)}, source,
           cuts.data(), rows);
  }

  // Waits, since an interrupted pass leaves its results unfinished.
  template <class Pass>
  static void run(const Pass& pass, uint32_t items, field::Stage stage) {
    Session::current().context().set_progress(stage.begin);
    launch_in_shifts(run_field_pass<Pass>, {items, kWarpSize, sizeof(field::Scratch)}, items, pass, items);
    synchronize();
  }
};

field::Report find_field(Context& context, const field::Request& request) {
  FieldBackend backend(context);
  return field::find_field(backend, request);
}

}  // namespace zf::cuda
