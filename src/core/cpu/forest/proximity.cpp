// forest/predict/proximity.h on the CPU. Each thread has a counter for every row, and clears those that it touched.
#include <algorithm>

#include "base/parallel.h"
#include "cpu/forest/predict.h"

namespace zf::cpu {
namespace {

class Counter {
 public:
  explicit Counter(const forest::ProximityTask& task) : mates_(task.mates), k_(task.k), shared_(task.mates.rows) {}

  void find(uint32_t row, uint64_t* keys) {
    lists_.clear();
    size_t meetings = 0;
    for (uint32_t tree = 0; tree < mates_.trees.size(); ++tree) {
      lists_.push_back(mates_.of(tree, row));
      __builtin_prefetch(lists_.back().data());
      meetings += lists_.back().size();
    }
    for (const Span<const uint32_t> list : lists_) {
      for (const uint32_t mate : list) ++shared_[mate];
    }

    // The first rows stand in, at a closeness of 0, if too few share a leaf.
    uint32_t filled = 0;
    uint32_t rest = 0;
    for (; filled < k_; ++rest) {
      if (rest != row) keys[filled++] = forest::closeness(shared_[rest], rest);
      shared_[rest] = 0;
    }
    shared_[row] = 0;
    std::make_heap(keys, keys + k_, std::greater<>());
    const auto offer = [&](uint32_t mate) {
      const uint64_t key = forest::closeness(std::exchange(shared_[mate], 0), mate);
      if (key <= keys[0] || forest::shared_leaves(key) == 0) return;
      std::pop_heap(keys, keys + k_, std::greater<>());
      keys[k_ - 1] = key;
      std::push_heap(keys, keys + k_, std::greater<>());
    };
    if (meetings > mates_.rows) {
      for (; rest < mates_.rows; ++rest) offer(rest);
    } else {
      for (const Span<const uint32_t> list : lists_) std::for_each(list.begin(), list.end(), offer);
    }
  }

 private:
  forest::Leafmates mates_;
  uint32_t k_;
  std::vector<uint32_t> shared_;
  std::vector<Span<const uint32_t>> lists_;
};

}  // namespace

void find_closest(Context& context, const forest::ProximityTask& task) {
  std::vector<std::unique_ptr<Counter>> counters(context.threads);
  parallel_for(context, task.mates.rows, 16, [&](size_t begin, size_t end, int worker) {
    if (!counters[worker]) counters[worker] = std::make_unique<Counter>(task);
    for (size_t turn = begin; turn < end; ++turn)
      counters[worker]->find(task.mates.row_at(turn), &task.keys[turn * task.k]);
    context.set_progress(static_cast<double>(begin) / task.mates.rows);
  });
}

}  // namespace zf::cpu
