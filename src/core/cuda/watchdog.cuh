// Two ways to keep launches short on a card with a watchdog. On other cards neither changes anything.
//
// Uneven work, such as a search, runs in shifts: a kernel stops taking items at a deadline, and is launched again.
// Work whose items are alike, such as the trees of a forest, is paced: each batch is sized by the time of the last.
#pragma once

#include "cuda/transfer.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {

// What a launch aims to stay under. The items that are under way when this passes still have to end.
constexpr double kLaunchSeconds = 0.25;

// The emulator is far slower than a card, and so needs shorter stretches of work. That lets small tests reach them.
#ifdef __CUDACC__
constexpr size_t kEmulatorSlowness = 1;
#else
constexpr size_t kEmulatorSlowness = 1024;
#endif

__device__ __forceinline__ uint64_t clock_nanoseconds() {
#ifdef __CUDACC__
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
#else
  return emulator::clock_nanoseconds();
#endif
}

// Gives each warp of a launch its item.
struct Shift {
  static constexpr uint32_t kNoItem = ~0U;

  struct Roster {
    uint64_t started;    // When this shift's first warp came, or 0.
    uint32_t ran_late;   // Whether a warp came after the deadline.
    uint32_t next_item;  // Kept from shift to shift.
  };

  const int* cancel;
  Roster* roster;  // Null without a watchdog: one launch does everything, and each warp its own item.

  // One lane decides, since the flag may change between two lanes' reads.
  __device__ bool is_cancelled() const { return from_lane(atomic_read(cancel), 0) != 0; }

  // The item to work on, which may be past the last, or kNoItem if the warp is to end. All lanes call this.
  __device__ uint32_t take(uint32_t own_item) const {
    if (is_cancelled()) return kNoItem;
    return roster == nullptr ? own_item : from_lane(lane_index() == 0 ? take_from_roster() : 0, 0);
  }

  // Whether the deadline has passed, in which case the kernel will be launched again. A kernel that never calls take()
  // may use this to stop in the middle of its items, if it keeps its own place in them.
  __device__ bool is_late() const {
    if (roster == nullptr) return false;
    const uint64_t now = clock_nanoseconds();
    uint64_t started = atomic_read(&roster->started);
    if (started == 0) started = atomic_replace(&roster->started, uint64_t{0}, now);
    if (started == 0 || now < started + static_cast<uint64_t>(1e9 * kLaunchSeconds)) return false;
    atomic_write(&roster->ran_late, 1U);
    return true;
  }

 private:
  __device__ uint32_t take_from_roster() const { return is_late() ? kNoItem : atomic_add(&roster->next_item, 1U); }
};

// Launches a kernel whose last parameter is a Shift, until every item has been taken. Without a watchdog it does not
// wait. `grid` must have a warp for each item, or warps that go on taking items.
template <class Kernel, class... Arguments>
void launch_in_shifts(Kernel kernel, const Grid& grid, uint32_t items, const Arguments&... arguments) {
  if (!device_profile().has_watchdog) return launch(kernel, grid, arguments..., Shift{cancel_flag(), nullptr});
  const auto roster = zeros<Shift::Roster>(1);
  while (true) {
    launch(kernel, grid, arguments..., Shift{cancel_flag(), roster.data()});
    const Shift::Roster after = read_value(roster.data());
    if (after.ran_late == 0 || after.next_item >= items) return;
    check(cudaMemsetAsync(roster.data(), 0, offsetof(Shift::Roster, next_item)));
  }
}

// The most items that the next batch may have.
class Pace {
 public:
  // `first` is a number of items that is quick on any card.
  explicit Pace(size_t first)
      : most_(device_profile().has_watchdog ? larger<size_t>(first / kEmulatorSlowness, 1) : kUnlimited) {}

  size_t most() const { return most_; }

  // Waits for a batch of `count` items, which began when the one before it ended.
  void finish(size_t count) {
    if (most_ == kUnlimited) return;
    synchronize();
    // A small batch does not fill the card, so its time is trusted only for one a few times as large.
    const double growth = smaller(2 * kLaunchSeconds / stopwatch_.seconds(), 8.0);
    most_ = larger<size_t>(static_cast<size_t>(static_cast<double>(count) * growth), 1);
    stopwatch_ = {};
  }

 private:
  static constexpr size_t kUnlimited = std::numeric_limits<size_t>::max();
  size_t most_;
  Stopwatch stopwatch_;
};

}  // namespace zf::cuda
