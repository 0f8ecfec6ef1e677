#include "cuda/forest/grow.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "cuda/forest/oob.cuh"
#include "cuda/forest/response.cuh"
#include "cuda/forest/sizes.cuh"
#include "cuda/watchdog.cuh"

namespace zf::cuda {
namespace {

// Replaces a pointer to host memory, unless it is null, by one to a copy.
template <class T>
void take_array(DeviceCopies& copies, const T*& pointer, size_t count) {
  Span<const T> array(pointer, pointer == nullptr ? 0 : count);
  copies.take(array);
  pointer = array.data();
}

// Runs a step that allocates, and is false if the memory did not suffice but might for fewer trees.
template <class Step>
bool fits_memory(forest::TreeRange range, const Step& step) {
  try {
    step();
    return true;
  } catch (const MemoryError&) {
    if (range.count == 1) throw;
    return false;
  }
}

// A plan on the device, with the sums over the trees that it has grown. Where a step lacks the memory, its trees are
// tried again in smaller batches.
class Grower {
 public:
  // `versions` is how many sets of votes there are: one, or one for each size of a trial.
  Grower(const forest::Plan& plan, CacheKey table_key, uint32_t versions)
      : plan_(plan), table_(rank_table(plan.table, table_key)), training_(plan.training), bags_(plan.bags) {
    training_.table = table_->view();
    take_response(copies_, training_.response);
    take_array(copies_, training_.standardisers, plan.standardisers.size());
    take_array(copies_, training_.scoring.table, training_.scoring.table_steps + 1);
    importance_copies_ = std::clamp(4096 / training_.table.columns, 1U, 64U);
    clear_sums(versions);
  }

  void clear_sums(uint32_t versions) {
    out_of_bag_.emplace(training_, versions);
    importance_ = zeros<uint64_t>(size_t{importance_copies_} * training_.table.columns);
  }

  // Calls take_on(range) until the supply is empty. It must be false, with nothing changed, if it lacks the memory.
  template <class TakeOn>
  void for_each_range(forest::TreeSupply& supply, const TakeOn& take_on) const {
    uint32_t most = batch_size(std::clamp(supply.left(), 1U, supply.bite()));
    constexpr double kQuickVisits = 0x1p26;
    const double visits = plan_.bags.expected_entries() * training_.mtry * training_.response.outputs;
    Pace pace(static_cast<size_t>(kQuickVisits / visits));
    for (forest::TreeRange rest = supply.take(most); rest.count > 0; rest = supply.take(most)) {
      while (rest.count > 0) {
        const auto count = static_cast<uint32_t>(smaller<size_t>(smaller(most, rest.count), pace.most()));
        if (take_on(forest::TreeRange{rest.first, count})) {
          pace.finish(count);
          rest = {rest.first + count, rest.count - count};
        } else {
          most = count / 2;
        }
      }
    }
  }

  // Empty if the memory does not suffice.
  std::optional<Batch> grow(forest::TreeRange range) const {
    std::optional<Batch> batch;
    const bool fits = fits_memory(range, [&] {
      batch.emplace(training_, bags_, range);
      order_levels(*batch, *table_);
      split_nodes(*batch, *table_);
      prune_to_best_first(*batch);
    });
    if (!fits) batch.reset();
    return batch;
  }

  // False, with nothing changed, if the memory does not suffice.
  bool store(const Batch& batch, forest::Harvest& harvest, const forest::FitSums& sums) {
    const forest::TreeRange range = batch.range;
    std::optional<Leaves> leaves;
    std::optional<StoredTrees> stored;
    DeviceArray<int32_t> trace;
    const bool fits = fits_memory(range, [&] {
      trace = DeviceArray<int32_t>(forest::traced_rows(training_.table.rows) * range.count);
      leaves.emplace(batch);
      stored.emplace(batch, *leaves, importance());
    });
    if (!fits) return false;
    out_of_bag_->add(batch, *leaves, *stored, trace.data());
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

  // Adds the votes of each size, and fills `cuts`. False, with no vote added, if the memory does not suffice.
  bool try_sizes(Batch& batch, LeafBitsBySize& cuts) {
    std::optional<Leaves> leaves;
    std::optional<StoredTrees> stored;
    DeviceArray<uint32_t> reached;
    const bool fits = fits_memory(batch.range, [&] {
      leaves.emplace(batch);
      stored.emplace(batch, *leaves, importance());
      cuts = cut_at_each_size(batch, *leaves, *stored);
      reached = DeviceArray<uint32_t>(batch.drawn.counts.size());
    });
    if (!fits) return false;
    out_of_bag_->add_version(0, batch, *leaves, *stored, reached.data());
    // Shorter trees take less memory than the full ones give back.
    for (uint32_t index = 1; index < forest::kSizes; ++index) {
      stored.reset();
      std::swap(batch.leaf_bits, cuts[index]);
      leaves.emplace(batch);
      stored.emplace(batch, *leaves);
      out_of_bag_->add_version(index, batch, *leaves, *stored, reached.data());
      std::swap(batch.leaf_bits, cuts[index]);
    }
    return true;
  }

  void deliver(const forest::FitSums& sums) const {
    out_of_bag_->deliver(sums);
    const size_t columns = training_.table.columns;
    std::vector<uint64_t> totals = to_host(importance_.data(), importance_.size());
    for (size_t index = columns; index < totals.size(); ++index) totals[index % columns] += totals[index];
    for (size_t column = 0; column < sums.importance.size(); ++column) {
      sums.importance[column] = static_cast<double>(static_cast<int64_t>(totals[column]));
    }
  }

  // An estimate. Growth takes 45 bytes an entry, and storing takes more only if a tree has nearly as many leaves as
  // entries. Each further channel takes up to 8, first in the search and then in the leaves, and so do relabelled
  // counts.
  double bytes_per_tree() const {
    const uint32_t channels = larger(training_.fixed_channels(), 1U) + (training_.relabels() ? 2 : 0);
    return (40 + 8.0 * channels) * plan_.bags.expected_entries() + 1.1 * training_.table.rows +
           52.0 * training_.table.order_words + 16384;
  }

 private:
  ImportanceView importance() const { return {importance_.data(), importance_copies_}; }

  // As many trees as are likely to fit, in batches of equal size.
  uint32_t batch_size(uint32_t trees) const {
    const double rows = training_.table.rows;
    const double bytes = bytes_per_tree();
    const double places =
        static_cast<double>(larger<size_t>(plan_.bags.most_entries(), training_.table.order_words)) + rows / 32;
    auto most = static_cast<uint32_t>(
        std::clamp<double>(smaller(0x1p31 / places - 1, static_cast<double>(cache_limit()) / bytes), 1, trees));
    if (!can_allocate(static_cast<size_t>(most * bytes))) {
      most = static_cast<uint32_t>(std::clamp<double>(static_cast<double>(available_bytes()) / bytes, 1, most));
    }
    return divide_up(trees, divide_up(trees, most));
  }

  const forest::Plan& plan_;
  std::shared_ptr<RankTable> table_;
  forest::Training training_;
  DeviceCopies copies_;
  DeviceBags bags_;
  std::optional<OutOfBag> out_of_bag_;
  uint32_t importance_copies_;
  DeviceArray<uint64_t> importance_;
};

// A trial, with the batches that it keeps until the size is known.
class Trial {
 public:
  Trial(const forest::Plan& plan, CacheKey table_key, bool may_keep)
      : plan_(plan), grower_(plan, table_key, forest::kSizes), keeps_(may_keep) {}

  // Returns whether it has kept all the trees.
  bool run(forest::TreeSupply& supply, const forest::FitSums& sums) {
    grower_.for_each_range(supply, [&](forest::TreeRange range) {
      const uint32_t later = plan_.first_tree + plan_.trees - range.first - range.count;
      if (range.count < plan_.trees && !has_room(range.count, later)) stop_keeping();
      std::optional<Batch> batch = grower_.grow(range);
      LeafBitsBySize cuts;
      if (!batch || !grower_.try_sizes(*batch, cuts)) return false;
      if (keeps_) kept_.push_back({std::move(*batch), std::move(cuts)});
      Session::current().context().set_progress(1 - static_cast<double>(later) / plan_.trees);
      return true;
    });
    grower_.deliver(sums);
    return keeps_;
  }

  // From the last batch back, so that each is stored with as much free memory as it was tried with.
  bool finish(uint32_t size_index, forest::Harvest& harvest, const forest::FitSums& sums) {
    grower_.clear_sums(1);
    for (; !kept_.empty(); kept_.pop_back()) {
      std::swap(kept_.back().batch.leaf_bits, kept_.back().cuts[size_index]);
      if (!grower_.store(kept_.back().batch, harvest, sums)) return false;
    }
    grower_.deliver(sums);
    return true;
  }

 private:
  struct Kept {
    Batch batch;
    LeafBitsBySize cuts;
  };

  // Whether a batch can be tried beside those that are kept and those still to come. Trying one takes up to twice
  // what growing it does.
  bool has_room(uint32_t trees, uint32_t later) const {
    const double kept_bytes = (sizeof(forest::Entry) + sizeof(Slot) + 1.2) * plan_.bags.expected_entries() +
                              static_cast<double>(plan_.table.rows);
    return keeps_ && can_allocate(static_cast<size_t>(2 * grower_.bytes_per_tree() * trees + kept_bytes * later));
  }

  void stop_keeping() {
    keeps_ = false;
    kept_.clear();
  }

  const forest::Plan& plan_;
  Grower grower_;
  bool keeps_;
  std::vector<Kept> kept_;
};

}  // namespace

void grow_trees(const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply, forest::Harvest& harvest,
                const forest::FitSums& sums) {
  Grower grower(plan, table_key, 1);
  grower.for_each_range(supply, [&](forest::TreeRange range) {
    const std::optional<Batch> batch = grower.grow(range);
    return batch && grower.store(*batch, harvest, sums);
  });
  grower.deliver(sums);
}

forest::Finisher try_sizes(const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply,
                           const forest::FitSums& sums, bool may_keep) {
  const auto trial = std::make_shared<Trial>(plan, table_key, may_keep);
  if (!trial->run(supply, sums)) return {};
  return [trial](uint32_t size_index, forest::Harvest& harvest, const forest::FitSums& final_sums) {
    return trial->finish(size_index, harvest, final_sums);
  };
}

}  // namespace zf::cuda
