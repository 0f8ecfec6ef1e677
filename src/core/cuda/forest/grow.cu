#include "cuda/forest/grow.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "cuda/forest/oob.cuh"
#include "cuda/forest/response.cuh"
#include "cuda/watchdog.cuh"

namespace zf::cuda {
namespace {

// Replaces a pointer to host memory, unless it is null, by one to a copy that the result owns.
template <class T>
DeviceArray<T> move_to_device(const T*& pointer, size_t count) {
  DeviceArray<T> copy = uploaded(Span(pointer, pointer == nullptr ? 0 : count));
  pointer = copy.data();
  return copy;
}

class Grower {
 public:
  Grower(const forest::Plan& plan, CacheKey table_key)
      : plan_(plan),
        table_(rank_table(plan.table, table_key)),
        training_(plan.training),
        response_(training_.response),
        bags_(plan.bags, plan.table.rows) {
    training_.table = table_->view();
    standardisers_ = move_to_device(training_.standardisers, training_.numbers());
    impurity_ = move_to_device(training_.scoring.table, training_.scoring.table_steps + 1);
    out_of_bag_.emplace(training_);
    importance_copies_ = std::clamp(4096 / training_.table.columns, 1U, 64U);
    importance_ = zeros<uint64_t>(size_t{importance_copies_} * training_.table.columns);
  }

  // As many trees as are likely to fit, in batches of equal size.
  uint32_t batch_size(uint32_t trees) const {
    const forest::Bagger bagger = plan_.bags.bagger();
    const double rows = training_.table.rows;
    const double draws = bagger.draws();
    const double entries = plan_.bags.expected_entries();
    // Growth takes 45 bytes an entry. Storing takes more only if a tree has nearly as many leaves as entries.
    // Each further number in a row takes up to 8, first in the search and then in the leaves.
    const double bytes = (40 + 8.0 * larger(training_.numbers(), 1U)) * entries + 1.1 * rows +
                         52.0 * training_.table.order_words + 16384;
    const double places = larger<double>(draws, training_.table.order_words) + rows / 32;
    auto most = static_cast<uint32_t>(
        std::clamp<double>(smaller(0x1p31 / places - 1, static_cast<double>(cache_limit()) / bytes), 1, trees));
    if (!can_allocate(static_cast<size_t>(most * bytes))) {
      most = static_cast<uint32_t>(std::clamp<double>(static_cast<double>(available_bytes()) / bytes, 1, most));
    }
    return divide_up(trees, divide_up(trees, most));
  }

  // False, with nothing changed, if the memory does not suffice for so many trees.
  bool grow(forest::TreeRange range, forest::Harvest& harvest, const forest::FitSums& sums) {
    std::optional<Batch> batch;
    std::optional<Leaves> leaves;
    std::optional<StoredTrees> stored;
    DeviceArray<int32_t> trace;
    try {
      trace = DeviceArray<int32_t>(forest::traced_rows(training_.table.rows) * range.count);
      batch.emplace(training_, bags_, range);
      order_levels(*batch, *table_);
      split_nodes(*batch, *table_);
      prune_to_best_first(*batch);
      leaves.emplace(*batch);
      stored.emplace(*batch, *leaves, ImportanceView{importance_.data(), importance_copies_});
    } catch (const MemoryError&) {
      if (range.count == 1) throw;
      return false;
    }
    out_of_bag_->add(*batch, *leaves, *stored, trace.data());
    // The host readies its memory while the card counts the votes.
    const size_t bytes = stored->bytes.size();
    const std::vector<Copy> copies{copy_of(harvest.reserve(range, bytes), stored->bytes.data(), bytes),
                                   copy_of(harvest.trace_of(range.first), trace.data(), trace.size())};
    std::vector<Copy> expected = out_of_bag_->copies_to(sums);
    expected.insert(expected.begin(), copies.begin(), copies.end());
    prepare_download(expected);
    download(copies);
    return true;
  }

  void deliver(const forest::FitSums& sums) const {
    out_of_bag_->deliver(sums);
    const size_t columns = training_.table.columns;
    std::vector<uint64_t> totals = to_host(importance_.data(), importance_.size());
    for (size_t index = columns; index < totals.size(); ++index) totals[index % columns] += totals[index];
    for (size_t column = 0; column < columns; ++column) {
      sums.importance[column] = static_cast<double>(static_cast<int64_t>(totals[column]));
    }
  }

 private:
  const forest::Plan& plan_;
  std::shared_ptr<RankTable> table_;
  forest::Training training_;
  DeviceResponse response_;
  DeviceBags bags_;
  DeviceArray<forest::Standardiser> standardisers_;
  DeviceArray<double> impurity_;
  std::optional<OutOfBag> out_of_bag_;
  uint32_t importance_copies_;
  DeviceArray<uint64_t> importance_;
};

}  // namespace

void grow_trees(const forest::Plan& plan, CacheKey table_key, forest::TreeSource& queue, forest::Harvest& harvest,
                const forest::FitSums& sums) {
  Grower grower(plan, table_key);
  uint32_t most = grower.batch_size(std::clamp(queue.left(), 1U, queue.bite()));
  constexpr double kQuickVisits = 0x1p26;
  const double visits = plan.bags.expected_entries() * plan.training.mtry * plan.training.response.outputs;
  Pace pace(static_cast<size_t>(kQuickVisits / visits));
  for (forest::TreeRange rest = queue.take(most); rest.count > 0; rest = queue.take(most)) {
    while (rest.count > 0) {
      const auto count = static_cast<uint32_t>(smaller<size_t>(smaller(most, rest.count), pace.most()));
      if (grower.grow({rest.first, count}, harvest, sums)) {
        pace.finish(count);
        rest = {rest.first + count, rest.count - count};
      } else {
        most = count / 2;
      }
    }
  }
  grower.deliver(sums);
}

}  // namespace zf::cuda
