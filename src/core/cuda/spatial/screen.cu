// The searches of an atlas on the GPU: a block takes a panel of queries through the walk, the screen and the settling.
#include "cuda/spatial/panel_walk.cuh"
#include "cuda/spatial/settle.cuh"
#include "spatial/queries/count.h"
#include "spatial/queries/local.h"

namespace zf::cuda {

using spatial::kNoRow;
using spatial::Screening;

namespace {

constexpr uint32_t kNoPanel = PanelProduct::kNoPanel;

__global__ void __launch_bounds__(kPanelSize, kResidentProducts)
    lower_shortfalls(const __grid_constant__ spatial::ShortfallSearch search, Staging staging) {
  // The side with fewer panels runs fastest, so that each panel of the other is read from memory only once.
  const bool is_left_fewer = search.left.count < search.right.count;
  const uint32_t fewer = is_left_fewer ? search.left.count : search.right.count;
  const uint32_t left = is_left_fewer ? blockIdx.x % fewer : blockIdx.x / fewer;
  const uint32_t right = is_left_fewer ? blockIdx.x / fewer : blockIdx.x % fewer;
  PanelProduct product(staging, dynamic_shared(), search.left, left, search.right, right);
  finish_copies();
  __syncthreads();
  Scores scores;
  product.score(search.left.terms + size_t{left} * kPanelSize, right, kNoPanel, scores);
#pragma unroll
  for (int band = 0; band < Scores::kBands; ++band) {
    float least[2] = {spatial::kOutOfReach, spatial::kOutOfReach};
#pragma unroll
    for (int index = 0; index < Scores::kPerBand; ++index) {
      const uint32_t column = right * kPanelSize + Scores::right_slot(index);
      least[index % 4 / 2] = fminf(least[index % 4 / 2], spatial::Shortfall::marked(scores.get(band, index), column));
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // Four lanes in a row share a left slot.
      uint32_t packed = spatial::ordered_word(least[half]);
      packed = smaller(packed, __shfl_xor_sync(kAllLanes, packed, 1));
      packed = smaller(packed, __shfl_xor_sync(kAllLanes, packed, 2));
      const size_t slot = size_t{left} * kPanelSize + Scores::left_slot(band, 2 * half);
      if (lane_index() % 4 == 0) atomicMin(search.entry(slot, right), packed);
    }
  }
}

// What a launch needs besides its search, by block and then by thread.
template <class State>
struct Workspace {
  Staging staging;
  char* scratch;  // Null if it is in shared memory.
  // Under a watchdog, where each block has got to, and its queries' states. Otherwise null.
  Stop* stops;
  State* states;
};

ZF_HD size_t scratch_bytes(uint32_t room) { return size_t{room} * kPanelSize * (sizeof(double) + sizeof(uint32_t)); }

// A Stop of zeros is the start of a walk. A block that has stopped part of the way never leaves that one.
__device__ bool is_start(Stop stop) { return stop.turn == 0 && stop.step == 0; }

__device__ __forceinline__ bool must_stop(Shift shift) {
  const bool is_cancelled = shift.is_cancelled();
  return __syncthreads_or(is_cancelled || (threadIdx.x == 0 && shift.is_late())) != 0;
}

template <class Errand, int Resident>
__global__ void __launch_bounds__(kPanelSize, Resident)
    screen_panels(const __grid_constant__ Screening screening, const __grid_constant__ Errand errand,
                  Workspace<typename Errand::State> work, Shift shift) {
  constexpr uint32_t kPanelsPerCheck = 64;
  Stop stop = work.stops != nullptr ? work.stops[blockIdx.x] : Stop{};
  if (stop.panel == kNoPanel || must_stop(shift)) return;

  Desk& desk = *dynamic_shared<Desk>();
  char* panel_memory = dynamic_shared() + sizeof(Desk);
  auto* squares =
      reinterpret_cast<double*>(work.scratch != nullptr ? work.scratch + blockIdx.x * scratch_bytes(errand.room())
                                                        : panel_memory + work.staging.bytes());
  auto* words = reinterpret_cast<uint32_t*>(squares + size_t{errand.room()} * kPanelSize);
  const uint32_t own_panel = screening.first_panel + blockIdx.x;
  const uint32_t slot = own_panel * kPanelSize + threadIdx.x;
  const uint32_t row = screening.queries.rough.rows[slot];
  Settler<Errand> settler{
      screening, errand, desk, {slot, row, {squares + threadIdx.x, words + threadIdx.x, kPanelSize}}, {}};
  if (row != kNoRow) settler.state = is_start(stop) ? errand.start(settler.asker) : work.states[thread_index()];
  desk.query_rows[threadIdx.x] = row;
  desk.last_entries[threadIdx.x] = Desk::kNoEntry;
  if (threadIdx.x == 0) desk.claimed = 0;
  float reach = settler.refresh();

  PanelWalk walk(screening, own_panel, stop);
  stop = walk.next(reach);
  PanelProduct product(work.staging, panel_memory, screening.queries.rough, own_panel, screening.atlas.points.rough,
                       stop.panel);
  finish_copies();
  __syncthreads();
  bool is_stopping = false;
  for (uint32_t visits = 1; stop.panel != kNoPanel && !is_stopping; ++visits) {
    const uint32_t panel = stop.panel;
    stop = walk.next(reach);
    uint32_t passed[Scores::kBands];
    {
      Scores scores;
      product.score(desk.query_terms, panel, stop.panel, scores);
#pragma unroll
      for (int band = 0; band < Scores::kBands; ++band) passed[band] = scores.positive(band);
    }
    const bool is_due = stop.panel == kNoPanel || visits % kPanelsPerCheck == 0;
    const bool is_full = settler.enqueue(passed, panel);
    finish_copies();
    if (__syncthreads_or(is_full || is_due) == 0) continue;

    is_stopping = must_stop(shift);
    settler.settle(passed, panel, stop.panel == kNoPanel || is_stopping);
    reach = settler.refresh();
  }

  if (work.stops != nullptr && threadIdx.x == 0) work.stops[blockIdx.x] = stop;
  if (row == kNoRow) return;
  if (stop.panel == kNoPanel) return errand.finish(settler.asker, settler.state);
  if (work.states != nullptr) work.states[thread_index()] = settler.state;
}

}  // namespace

// Brute force gives each query a warp, which takes about 5 ns for a coordinate, and a multiprocessor runs some dozens
// of warps. Making an atlas takes a millisecond or two, and sorting queries into one a fraction of that.
bool SpatialBackend::repays_atlas(const spatial::Points& points, size_t queries, bool is_built) {
  const double rounds = larger(static_cast<double>(queries) / (32.0 * device_profile().multiprocessors), 1.0);
  const double seconds = 5e-9 * static_cast<double>(points.count) * points.axes() * rounds;
  return seconds * kEmulatorSlowness > (is_built ? 1.5e-3 : 3e-3);
}

void SpatialBackend::find_shortfalls(const spatial::ShortfallSearch& search) {
  const Staging staging(search.left.width, 0);
  launch(lower_shortfalls, {search.left.count * search.right.count, kPanelSize, staging.bytes()}, search, staging);
}

template <class Errand>
void SpatialBackend::screen(const Screening& screening, const Errand& errand) {
  using State = typename Errand::State;
  constexpr size_t kMostScratch = (size_t{512} << 20) / kEmulatorSlowness;
  // One thread sorts a whole list in one launch, which a watchdog would end if the list were longer than this.
  constexpr uint32_t kLongestUnderWatchdog = 1U << 15;
  const DeviceProfile& card = device_profile();
  if (card.has_watchdog && errand.room() > kLongestUnderWatchdog) refuse_long_list(kLongestUnderWatchdog);

  const size_t scratch = scratch_bytes(errand.room());
  const Staging staging(screening.queries.rough.width, sizeof(Desk));
  const size_t shared = sizeof(Desk) + staging.bytes();
  auto* kernel = screen_panels<Errand, kResidentProducts>;
  int resident = kResidentProducts;
  if constexpr (std::is_same_v<Errand, spatial::NearestErrand>) {
    // With one step to multiply, a block mostly waits. Another block then gains a tenth, though it spills registers.
    if (staging.steps == 1) {
      kernel = screen_panels<Errand, kResidentProducts + 1>;
      resident = kResidentProducts + 1;
    }
  }
  const bool is_scratch_shared = !card.has_watchdog && fits_resident(shared + scratch, resident);
  const size_t block_bytes = (is_scratch_shared ? 0 : scratch) + (card.has_watchdog ? kPanelSize * sizeof(State) : 0);
  size_t most_blocks = block_bytes == 0 ? screening.end_panel : larger<size_t>(kMostScratch / block_bytes, 1);
  most_blocks = smaller<size_t>(most_blocks, screening.end_panel - screening.first_panel);
  while (most_blocks > 1 && !can_allocate(most_blocks * block_bytes)) most_blocks /= 2;
  for (Screening part = screening; part.first_panel < screening.end_panel; part.first_panel = part.end_panel) {
    const auto blocks = static_cast<uint32_t>(smaller<size_t>(most_blocks, screening.end_panel - part.first_panel));
    part.end_panel = part.first_panel + blocks;
    const DeviceArray<char> lists(is_scratch_shared ? 0 : blocks * scratch);
    const auto stops = zeros<Stop>(card.has_watchdog ? blocks : 0);
    const auto states = zeros<State>(stops.size() * kPanelSize);
    launch_in_shifts(kernel, {blocks, kPanelSize, shared + (is_scratch_shared ? scratch : 0)}, blocks, part, errand,
                     Workspace<State>{staging, lists.data(), stops.data(), states.data()});
  }
  synchronize();
}

template void SpatialBackend::screen(const Screening&, const spatial::NearestErrand&);
template void SpatialBackend::screen(const Screening&, const spatial::RadiusErrand&);
template void SpatialBackend::screen(const Screening&, const spatial::PairErrand&);
template void SpatialBackend::screen(const Screening&, const spatial::LinkErrand&);
template void SpatialBackend::screen(const Screening&, const spatial::BridgeErrand&);
template void SpatialBackend::screen(const Screening&, const spatial::FoldErrand<spatial::Count>&);
template void SpatialBackend::screen(const Screening&, const spatial::FoldErrand<spatial::WeightedCount>&);
template void SpatialBackend::screen(const Screening&, const spatial::FoldErrand<spatial::LocalFigures>&);
template void SpatialBackend::screen(const Screening&, const spatial::FoldErrand<spatial::LocalVote>&);

}  // namespace zf::cuda
