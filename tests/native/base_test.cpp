// The thread pool and the cache, in the situations where threads meet.
#include <gtest/gtest.h>

#include <thread>

#include "base/cache.h"
#include "base/error.h"
#include "base/parallel.h"

namespace zf {
namespace {

struct Interrupt {};

size_t sum_below(Context& context, size_t count) {
  std::vector<size_t> sums(context.threads);
  parallel_for(context, count, 7, [&](size_t begin, size_t end, int worker) {
    for (size_t index = begin; index < end; ++index) sums[worker] += index;
  });
  size_t total = 0;
  for (const size_t sum : sums) total += sum;
  return total;
}

TEST(Parallel, TeamsOnSeveralThreadsShareThePool) {
  const auto work = [] {
    Context context;
    context.threads = 3;
    for (size_t count = 0; count < 200; ++count) EXPECT_EQ(sum_below(context, count + 1), count * (count + 1) / 2);
  };
  std::thread other(work);
  work();
  other.join();
  stop_workers();
  work();
}

TEST(Parallel, AFailureOnAnyThreadReachesTheCaller) {
  Context context;
  context.threads = 4;
  for (int failing = 0; failing < 4; ++failing) {
    const auto fail_or_wait = [&](int worker) {
      if (worker == failing) throw InputError("bad");
      while (true) context.poll();
    };
    EXPECT_THROW(run_together(context, 4, fail_or_wait), InputError);
    EXPECT_EQ(sum_below(context, 100), 4950U);
  }
}

TEST(Parallel, AnInterruptStopsWorkersThatOutlastTheCaller) {
  Context context;
  context.on_poll = [](double /*share*/) { throw Interrupt{}; };
  const auto wait = [&](int worker) {
    if (worker == 0) return;
    while (true) context.poll();
  };
  EXPECT_THROW(run_together(context, 3, wait), Interrupt);
}

struct Built {
  CacheKey key;
  static size_t bytes() { return 100; }
};

TEST(Cache, EvictionNeverTakesAValueFromItsUser) {
  Context context;
  context.threads = 4;
  const std::vector<CacheKey> keys{new_cache_key(), new_cache_key(), new_cache_key(), new_cache_key()};
  parallel_for(context, 2000, 1, [&](size_t round, size_t /*end*/, int /*worker*/) {
    const CacheKey key = keys[round % keys.size()];
    const auto value = cached<Built>(key, kCpuDevice, 250, [&] { return Built{key}; });
    if (round % 5 == 0) forget_all_cached();
    EXPECT_EQ(value->key, key);
  });
  forget_all_cached();
  EXPECT_FALSE(is_cached<Built>(keys[0], kCpuDevice));
}

}  // namespace
}  // namespace zf
