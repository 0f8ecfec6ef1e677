// Threads in place of MPI's processes.
#pragma once

#include <gtest/gtest.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "mpi/communicator.h"

namespace zf::mpi {

class Mail {
 public:
  void swap_parts(int process, const Swap& swap) {
    std::unique_lock lock(mutex_);
    if (!swap.outgoing.empty()) boxes_[{process, swap.to}].emplace_back(swap.outgoing.begin(), swap.outgoing.end());
    sent_.notify_all();
    if (swap.incoming.empty()) return;
    auto& box = boxes_[{swap.from, process}];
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

inline void run_as_processes(int size, const std::function<void(Communicator&)>& work) {
  Mail mail;
  std::deque<Context> contexts(size);
  std::deque<Communicator> worlds;
  std::vector<std::thread> threads;
  for (int process = 0; process < size; ++process) {
    contexts[process].device = kCpuDevice;
    contexts[process].threads = 2;
    worlds.emplace_back(contexts[process], process, size, [&mail, process](const std::vector<Swap>& swaps) {
      for (const Swap& swap : swaps) mail.swap_parts(process, swap);
    });
    threads.emplace_back(work, std::ref(worlds.back()));
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace zf::mpi
