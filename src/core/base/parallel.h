// Loops over a pool of threads. Their bodies may throw, and may not call R.
#pragma once

#include <atomic>
#include <functional>

#include "base/context.h"

namespace zf {

// Runs work(0) on this thread and work(1) to work(size - 1) on pooled ones, and waits for all. If the system
// refuses a thread, its share runs here afterwards. The first exception cancels the rest and is thrown again here.
void run_together(Context& context, int size, const std::function<void(int)>& work);

// Ends the pooled threads, before the library is unloaded.
void stop_workers();

// Calls body(begin, end, worker) on pieces of [0, count) that start at multiples of `grain`, polling between
// them. `worker` is below context.threads, and no two threads have the same one.
template <class Body>
void parallel_for(Context& context, size_t count, size_t grain, Body body) {
  const size_t pieces = divide_up(count, grain);
  std::atomic<size_t> next{0};
  run_together(context, static_cast<int>(smaller<size_t>(pieces, context.threads)), [&](int worker) {
    for (size_t piece = next++; piece < pieces; piece = next++) {
      context.poll();
      body(piece * grain, smaller(count, (piece + 1) * grain), worker);
    }
  });
}

// Calls body(index) for each index below `count`, where one call is a few nanoseconds of work.
template <class Body>
void parallel_each(Context& context, size_t count, Body body) {
  parallel_for(context, count, size_t{1} << 16, [&](size_t begin, size_t end, int) {
    for (size_t index = begin; index < end; ++index) body(index);
  });
}

}  // namespace zf
