// Runs a kernel's blocks one after another, and a block's threads as fibers that switch where they wait for each other.
// That checks a kernel's logic, barriers and masks. It cannot find races between blocks: compute-sanitizer does.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

struct dim3 {
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  unsigned x, y, z;
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr unsigned kLanes = 32;
constexpr unsigned kMaxThreads = 1024;
constexpr size_t kStackBytes = size_t{128} << 10;

[[noreturn]] inline void fail(const char* what) {
  (void)std::fprintf(stderr, "CUDA emulator: %s (block %u, thread %u)\n", what, blockIdx.x, threadIdx.x);
  std::abort();
}

// swapcontext() makes a system call, so it only starts a fiber; the compiler's own jumps switch between them.
using Registers = std::array<void*, 5>;

[[noreturn]] __attribute__((noinline)) inline void resume(Registers& saved) { __builtin_longjmp(saved.data(), 1); }

__attribute__((noinline)) inline void switch_to(Registers& from, Registers& to) {
  if (__builtin_setjmp(from.data()) == 0) resume(to);
}

struct Warp;

// Gives each of `lanes` its result, from the values and arguments that they brought.
using Collective = void (*)(Warp& warp, uint32_t lanes);

struct Warp {
  uint32_t alive = 0;
  uint32_t waiting = 0;
  std::array<uint32_t, kLanes> mask{};
  std::array<Collective, kLanes> operation{};
  std::array<uint64_t, kLanes> value{};
  std::array<int, kLanes> argument{};
  std::array<uint64_t, kLanes> result{};
};

class Block {
 public:
  void run(const std::function<void()>& kernel, unsigned threads) {
    kernel_ = &kernel;
    alive_ = threads;
    while (fibers_.size() < threads) add_fiber();
    for (Warp& warp : warps_) warp.alive = warp.waiting = 0;
    for (unsigned thread = 0; thread < threads; ++thread) {
      warps_[thread / kLanes].alive |= 1U << (thread % kLanes);
      wake(thread);
    }
    switch_to(host_, next());
  }

  uint64_t meet(uint32_t mask, uint64_t value, int argument, Collective operation) {
    Warp& warp = warps_[current_ / kLanes];
    const unsigned lane = current_ % kLanes;
    if ((mask >> lane & 1U) == 0) fail("a lane is not in the mask that it gave");
    warp.mask[lane] = mask;
    warp.operation[lane] = operation;
    warp.value[lane] = value;
    warp.argument[lane] = argument;
    warp.waiting |= 1U << lane;
    complete_if_all_came(warp, lane);
    sleep();
    return warp.result[lane];
  }

  // Returns how many threads brought a true condition.
  unsigned barrier(bool condition) {
    votes_ += condition ? 1 : 0;
    at_barrier_.push_back(current_);
    open_barrier_if_all_came();
    sleep();
    return last_votes_;
  }

  void yield() {
    wake(current_);
    sleep();
  }

 private:
  struct Fiber {
    Registers registers{};
    std::unique_ptr<char[]> stack{new char[kStackBytes]};
  };

  static void fiber_main();

  void add_fiber() {
    fibers_.push_back(std::make_unique<Fiber>());
    ucontext_t start{};
    getcontext(&start);
    start.uc_stack = {fibers_.back()->stack.get(), 0, kStackBytes};
    makecontext(&start, fiber_main, 0);
    enter(start);
  }

  __attribute__((noinline)) void enter(const ucontext_t& start) {
    if (__builtin_setjmp(host_.data()) == 0) setcontext(&start);
  }

  void wake(unsigned thread) { ready_[tail_++ % kMaxThreads] = thread; }

  Registers& next() {
    if (head_ == tail_) {
      if (alive_ > 0) fail("threads wait for each other in different places");
      return host_;
    }
    current_ = ready_[head_++ % kMaxThreads];
    threadIdx = {current_ % blockDim.x, current_ / blockDim.x % blockDim.y, current_ / blockDim.x / blockDim.y};
    return fibers_[current_]->registers;
  }

  void sleep() {
    Registers& own = fibers_[current_]->registers;
    switch_to(own, next());
  }

  void complete_if_all_came(Warp& warp, unsigned lane) {
    const uint32_t lanes = warp.mask[lane] & warp.alive;
    if ((lanes & ~warp.waiting) != 0) return;
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
      const int other = __builtin_ctz(rest);
      if (warp.mask[other] != warp.mask[lane] || warp.operation[other] != warp.operation[lane]) return;
    }
    warp.operation[lane](warp, lanes);
    warp.waiting &= ~lanes;
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) wake(current_ / kLanes * kLanes + __builtin_ctz(rest));
  }

  void open_barrier_if_all_came() {
    if (at_barrier_.size() < alive_) return;
    for (const unsigned thread : at_barrier_) wake(thread);
    at_barrier_.clear();
    last_votes_ = votes_;
    votes_ = 0;
  }

  // Threads that have returned no longer count in barriers and masks.
  void retire() {
    Warp& warp = warps_[current_ / kLanes];
    warp.alive &= ~(1U << (current_ % kLanes));
    --alive_;
    for (unsigned lane = 0; warp.waiting != 0 && lane < kLanes; ++lane) {
      if ((warp.waiting >> lane & 1U) != 0) complete_if_all_came(warp, lane);
    }
    open_barrier_if_all_came();
    sleep();
  }

  const std::function<void()>* kernel_ = nullptr;
  Registers host_{};
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::array<Warp, kMaxThreads / kLanes> warps_;
  std::array<unsigned, kMaxThreads> ready_{};
  std::vector<unsigned> at_barrier_;
  unsigned head_ = 0, tail_ = 0, current_ = 0, alive_ = 0, votes_ = 0, last_votes_ = 0;
};

inline Block block;

inline void Block::fiber_main() {
  switch_to(block.fibers_.back()->registers, block.host_);
  while (true) {
    (*block.kernel_)();
    block.retire();
  }
}

// Memory that nothing has written holds this, so that reading it shows.
constexpr char kPoison = '\xA5';

inline std::vector<char> shared_memory;
inline void* dynamic_shared() { return shared_memory.data(); }

inline void run_grid(dim3 grid, dim3 threads, size_t shared_bytes, const std::function<void()>& kernel) {
  constexpr size_t kGuardBytes = 256;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  gridDim = grid;
  blockDim = threads;
  for (size_t index = 0; index < size_t{grid.x} * grid.y * grid.z; ++index) {
    blockIdx = dim3(index % grid.x, index / grid.x % grid.y, index / grid.x / grid.y);
    shared_memory.assign(shared_bytes + kGuardBytes, kPoison);
    block.run(kernel, threads.x * threads.y * threads.z);
    for (size_t at = shared_bytes; at < shared_memory.size(); ++at) {
      if (shared_memory[at] != kPoison) fail("a write past the end of shared memory");
    }
  }
}

}  // namespace emulator
