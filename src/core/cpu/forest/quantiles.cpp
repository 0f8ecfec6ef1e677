// The bisection of forest/predict/quantiles.h on the CPU.
#include "base/parallel.h"
#include "cpu/forest/predict.h"
#include "cpu/forest/predict_walk.h"
#include "forest/grow/bag.h"

namespace zf::cpu {
namespace {

using forest::kDamagedLists;
using forest::throw_damaged;

constexpr uint32_t kNoLeaf = UINT32_MAX;

class QuantileFinder {
 public:
  QuantileFinder(const forest::QuantileIndex& index, const forest::QuantileQuery& query, size_t rows)
      : lists_(index.lists(query.given)), query_(query), trees_(index.trees.size()), rows_(rows) {}

  // Makes find() leave out all of a row's cluster, and not only the row. `clusters` has that of each position.
  void leave_out_clusters(Span<const int32_t> clusters) {
    clusters_ = clusters;
    strangers_.resize(clusters.empty() ? 0 : trees_);
  }

  // A row's leaves lie `stride` apart, and are kNoLeaf in the trees that do not count.
  void find(size_t row, const uint32_t* leaves, size_t stride, uint32_t own_position) {
    samples_.clear();
    uint64_t total = 0;
    for (uint32_t tree = 0; tree < trees_; ++tree) {
      if (leaves[tree * stride] == kNoLeaf) continue;
      const uint32_t leaf = leaves[tree * stride];
      samples_.push_back(clusters_.empty() ? lists_.sample(tree, leaf, own_position)
                                           : strangers_in(tree, leaf, clusters_[own_position]));
      if (samples_.back().size == 0) throw_damaged(kDamagedLists);
      total += samples_.back().mass(samples_.back().size);
    }
    const auto voters = static_cast<uint32_t>(samples_.size());
    for (size_t index = 0; index < query_.probabilities.size(); ++index) {
      const uint64_t target = forest::target_mass(query_.probabilities[index], total, voters);
      query_.quantiles[index * rows_ + row] =
          total == 0 ? bit_cast<double>(kMissingRealBits) : query_.given.responses[first_reaching(target)];
    }
  }

 private:
  // The rows of a sample that lie within the bisection's interval.
  struct Window {
    const forest::LeafSample* sample;
    uint32_t begin, middle, end;
  };

  // A copy of a leaf's list, without one cluster.
  struct Strangers {
    std::vector<uint32_t> positions, running;
  };

  forest::LeafSample strangers_in(uint32_t tree, uint32_t leaf, int32_t cluster) {
    const forest::LeafSample all = lists_.sample(tree, leaf);
    auto& [positions, running] = strangers_[tree];
    positions.clear();
    running.clear();
    uint32_t weight = 0;
    for (uint32_t index = 0; index < all.size; ++index) {
      if (clusters_[all.positions[index]] == cluster) continue;
      positions.push_back(all.positions[index]);
      running.push_back(weight += all.running_weight(index + 1) - all.running_weight(index));
    }
    return {positions.data(), running.data(), static_cast<uint32_t>(positions.size()), forest::kNoPosition,
            weight == 0 ? 0 : forest::LeafSample::kWholeMass / weight};
  }

  // Samples with no row left in the interval have a settled mass, and drop out.
  uint32_t first_reaching(uint64_t target) {
    windows_.clear();
    for (const forest::LeafSample& sample : samples_) windows_.push_back({&sample, 0, 0, sample.size});
    uint64_t settled = 0;
    uint32_t low = 0;
    for (auto high = static_cast<uint32_t>(query_.given.responses.size() - 1); low < high;) {
      const uint32_t position = low + (high - low) / 2;
      uint64_t mass = settled;
      for (Window& window : windows_) {
        window.middle = window.sample->count_to(position, window.begin, window.end);
        mass += window.sample->mass(window.middle);
      }
      const bool reached = mass >= target;
      low = reached ? low : position + 1;
      high = reached ? position : high;
      size_t kept = 0;
      for (Window window : windows_) {
        (reached ? window.end : window.begin) = window.middle;
        const bool open = window.begin < window.end;
        settled += open ? 0 : window.sample->mass(window.begin);
        windows_[kept] = window;
        kept += open ? 1 : 0;
      }
      windows_.resize(kept);
    }
    return low;
  }

  forest::LeafLists lists_;
  forest::QuantileQuery query_;
  size_t trees_;
  size_t rows_;
  std::vector<forest::LeafSample> samples_;
  std::vector<Window> windows_;
  Span<const int32_t> clusters_;
  std::vector<Strangers> strangers_;
};

}  // namespace

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       const forest::QuantileIndex& index, const forest::QuantileQuery& query) {
  const forest::FullView view = stored.full();
  const auto rows = static_cast<size_t>(table.rows);
  const size_t block = rows_per_block(context, rows, size_t{8} * view.shape.columns + view.shape.trees);
  parallel_for(context, rows, block, [&](size_t begin, size_t end, int) {
    const size_t count = end - begin;
    const HostArray<uint32_t> leaves(count * view.shape.trees);
    walk_block(context, view, table, begin, end,
               [&](const forest::Tree&, size_t tree, size_t row, uint32_t leaf) { leaves[tree * count + row] = leaf; });
    QuantileFinder finder(index, query, rows);
    for (size_t row = begin; row < end; ++row) {
      context.poll();
      finder.find(row, &leaves[row - begin], count, forest::kNoPosition);
    }
    context.set_progress(static_cast<double>(begin) / static_cast<double>(rows));
  });
}

void out_of_bag_quantiles(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                          const forest::Sampling& sampling, Span<const int32_t> order,
                          const forest::QuantileQuery& query) {
  const size_t rows = order.size();
  const auto index = forest::open_leaf_lists(context, stored, query.given);
  const forest::LeafLists lists = index->lists(query.given);
  const forest::Bags bags(response, sampling);
  // The lists, read backwards, give the leaf of the row at each position.
  const HostArray<uint32_t> leaves(rows * stored.shape().trees);
  parallel_for(context, stored.shape().trees, 1, [&](size_t first, size_t, int) {
    const auto tree = static_cast<uint32_t>(first);
    const HostArray<uint8_t> draws = bags.bag_of(tree);
    std::fill_n(&leaves[tree * rows], rows, kNoLeaf);
    for (uint32_t leaf = 0, last = stored.splits(tree); leaf <= last; ++leaf) {
      const forest::LeafSample sample = lists.sample(tree, leaf);
      for (const uint32_t position : Span<const uint32_t>(sample.positions, sample.size)) {
        if (position >= rows) throw_damaged(kDamagedLists);
        if (draws[order[position] - 1] == 0) leaves[tree * rows + position] = leaf;
      }
    }
  });
  std::vector<int32_t> clusters(sampling.clusters.size());
  for (size_t position = 0; position < clusters.size(); ++position) {
    clusters[position] = sampling.clusters[order[position] - 1];
  }
  parallel_for(context, rows, 64, [&](size_t begin, size_t end, int) {
    QuantileFinder finder(*index, query, rows);
    finder.leave_out_clusters(clusters);
    for (size_t position = begin; position < end; ++position) {
      finder.find(order[position] - 1, &leaves[position], rows, static_cast<uint32_t>(position));
    }
  });
}

}  // namespace zf::cpu
