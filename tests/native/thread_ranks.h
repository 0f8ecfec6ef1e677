// Threads in place of MPI's ranks.
#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "across/team.h"

namespace zf::across {

class Mail {
 public:
  void swap_parts(int rank, const Swap& swap) {
    std::unique_lock lock(mutex_);
    if (!swap.outgoing.empty()) boxes_[{rank, swap.to}].emplace_back(swap.outgoing.begin(), swap.outgoing.end());
    sent_.notify_all();
    if (swap.incoming.empty()) return;
    auto& box = boxes_[{swap.from, rank}];
    sent_.wait(lock, [&] { return !box.empty(); });
    ASSERT_EQ(box.front().size(), swap.incoming.size());
    std::copy(box.front().begin(), box.front().end(), swap.incoming.begin());
    box.pop_front();
  }

 private:
  std::mutex mutex_;
  std::condition_variable sent_;
  std::map<std::pair<int, int>, std::deque<std::vector<char>>> boxes_;
};

inline void run_as_ranks(int size, const std::function<void(Team&)>& work) {
  Mail mail;
  std::deque<Context> contexts(size);
  std::deque<Team> teams;
  std::vector<std::thread> threads;
  for (int rank = 0; rank < size; ++rank) {
    contexts[rank].device = kCpuDevice;
    contexts[rank].threads = 2;
    teams.emplace_back(contexts[rank], rank, size, [&mail, rank](const std::vector<Swap>& swaps) {
      for (const Swap& swap : swaps) mail.swap_parts(rank, swap);
    });
    threads.emplace_back(work, std::ref(teams.back()));
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace zf::across
