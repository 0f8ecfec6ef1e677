// How a fit's trees are handed out to the threads and devices that grow them, and how the grown trees come back
// together. A tree depends only on its number, so it does not matter who grows it, or when.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "base/context.h"
#include "base/host_array.h"
#include "forest/grow/plan.h"

namespace zf::forest {

struct TreeRange {
  uint32_t first;
  uint32_t count;
};

// Hands out tree numbers to any number of threads and devices.
class TreeQueue {
 public:
  explicit TreeQueue(TreeRange all) : all_(all) {}

  // The count is 0 once none are left.
  TreeRange take(uint32_t most) {
    const auto taken = static_cast<uint32_t>(smaller<uint64_t>(taken_.fetch_add(most), all_.count));
    return {all_.first + taken, smaller(most, all_.count - taken)};
  }

  uint32_t left() const { return all_.count - static_cast<uint32_t>(smaller<uint64_t>(taken_, all_.count)); }

 private:
  TreeRange all_;
  std::atomic<uint64_t> taken_{0};
};

// One device's access to a queue: at most `bite` trees at a time, and `allowance` in all.
class TreeSupply {
 public:
  TreeSupply(TreeQueue& queue, uint32_t bite, uint32_t allowance)
      : queue_(queue), bite_(bite), allowed_({0, allowance}) {}

  TreeRange take(uint32_t most) { return queue_.take(allowed_.take(smaller(most, bite_)).count); }
  uint32_t left() const { return smaller(queue_.left(), allowed_.left()); }
  uint32_t bite() const { return bite_; }

 private:
  TreeQueue& queue_;
  uint32_t bite_;
  TreeQueue allowed_;
};

// The supply of a device that has a plan to itself.
struct AllTrees {
  explicit AllTrees(const Plan& plan) : queue({plan.first_tree, plan.trees}), supply(queue, plan.trees, plan.trees) {}

  TreeQueue queue;
  TreeSupply supply;
};

// Collects finished trees in any order, and gives the caller the forest in the order of their numbers.
class Harvest {
 public:
  Harvest(Context& context, const Plan& plan, const FitOutput& output)
      : context_(context), plan_(plan), output_(output) {}

  // Memory for these trees: the caller's own if they are the whole forest and this is the caller's thread.
  uint8_t* reserve(TreeRange range, size_t bytes);

  // A tree's column of FitOutput::trace.
  int32_t* trace_of(uint32_t tree) const {
    return output_.trace.data() + (tree - plan_.first_tree) * traced_rows(plan_.table.rows);
  }

  // Joins the trees in the caller's memory, unless they are there already. Call it last, on the caller's thread.
  void deliver();

 private:
  Context& context_;
  const Plan& plan_;
  const FitOutput& output_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::map<uint32_t, HostArray<uint8_t>> pieces_;
  uint32_t trees_ = 0;
};

// Where one device writes its sums over the trees that it grew; see FitOutput. Importance is in whole units.
struct FitSums {
  Span<double> oob_votes;
  Span<int32_t> oob_trees;
  Span<double> importance;
};

}  // namespace zf::forest
