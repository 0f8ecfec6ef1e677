#include "forest/predict/row_weights.h"

#include <algorithm>
#include <numeric>

#include "base/host_array.h"
#include "base/parallel.h"

namespace zf::forest {
namespace {

// The rows that one tree drew, leaf by leaf.
struct DrawnRows {
  HostArray<uint32_t> starts;  // leaves + 1
  HostArray<uint32_t> sources;
  HostArray<double> shares;   // of their leaf's mass
  HostArray<uint32_t> times;  // how often the tree counts for each query; empty if once for all
};

HostArray<uint32_t> times_out_of_bag(Span<const uint8_t> cells, const Sources& sources) {
  HostArray<uint32_t> times(sources.count);
  std::fill(times.begin(), times.end(), 1);
  for (const int32_t source : sources.of_row) times[source - 1] = 0;
  for (size_t row = 0; row < cells.size(); ++row) times[sources.of_row[row] - 1] += cells[row] == 0 ? 1 : 0;
  return times;
}

DrawnRows list_drawn_rows(size_t leaf_count, Span<const uint32_t> leaves, Span<const uint8_t> cells,
                          Span<const double> masses, const Sources& sources) {
  std::vector<uint32_t> next(leaf_count + 1);
  for (size_t row = 0; row < cells.size(); ++row) next[leaves[row] + 1] += draws_in(cells[row]) != 0 ? 1 : 0;
  if (std::count(next.begin() + 1, next.end(), 0) > 0) throw_damaged(kDamagedBag);
  std::partial_sum(next.begin(), next.end(), next.begin());
  DrawnRows drawn{
      HostArray<uint32_t>(next.size()), HostArray<uint32_t>(next.back()), HostArray<double>(next.back()), {}};
  std::copy(next.begin(), next.end(), drawn.starts.begin());
  for (size_t row = 0; row < cells.size(); ++row) {
    if (draws_in(cells[row]) == 0) continue;
    const uint32_t place = next[leaves[row]]++;
    drawn.sources[place] = sources.of_row[row] - 1;
    // The power of two keeps a leaf's sum finite, whatever the weights.
    drawn.shares[place] = draws_in(cells[row]) * (masses.empty() ? 1 : larger(masses[row] * 0x1p-40, 0x1p-1074));
  }
  for (size_t leaf = 0; leaf < leaf_count; ++leaf) {
    const Span<double> shares =
        drawn.shares.span().slice(drawn.starts[leaf], drawn.starts[leaf + 1] - drawn.starts[leaf]);
    const double mass = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= mass;
  }
  return drawn;
}

// One thread's sums for one query at a time.
class Line {
 public:
  explicit Line(size_t sources) : sums_(sources, -1) {}

  void gather(const std::vector<DrawnRows>& trees, Span<const uint32_t> leaves, size_t query) {
    for (const uint32_t source : touched_) sums_[source] = -1;
    touched_.clear();
    voters_ = 0;
    const size_t queries = leaves.size() / trees.size();
    for (size_t index = 0; index < trees.size(); ++index) {
      const DrawnRows& tree = trees[index];
      const double times = tree.times.size() == 0 ? 1 : tree.times[query];
      if (times == 0) continue;
      voters_ += times;
      const uint32_t leaf = leaves[index * queries + query];
      for (uint32_t place = tree.starts[leaf]; place < tree.starts[leaf + 1]; ++place) {
        double& sum = sums_[tree.sources[place]];
        if (sum < 0) touched_.push_back(tree.sources[place]);
        sum = larger(sum, 0.0) + times * tree.shares[place];
      }
    }
  }

  size_t size() const { return touched_.size(); }

  void write(int32_t* sources, double* weights) {
    std::sort(touched_.begin(), touched_.end());
    for (const uint32_t source : touched_) {
      *sources++ = static_cast<int32_t>(source);
      *weights++ = sums_[source] / voters_;
    }
  }

 private:
  std::vector<double> sums_;  // negative where untouched
  std::vector<uint32_t> touched_;
  double voters_ = 0;
};

}  // namespace

void count_source_draws(Context& context, const Bags& bags, const Sources& sources, Span<int32_t> draws) {
  const size_t trees = draws.size() / sources.count;
  parallel_for(context, trees, 1, [&](size_t tree, size_t, int) {
    const HostArray<uint8_t> cells = bags.bag_of(tree);
    const Span<int32_t> own = draws.slice(tree * sources.count, sources.count);
    std::fill(own.begin(), own.end(), 0);
    for (size_t row = 0; row < cells.size(); ++row)
      own[sources.of_row[row] - 1] += static_cast<int32_t>(draws_in(cells[row]));
    context.set_progress(static_cast<double>(tree) / static_cast<double>(trees));
  });
}

void weigh_rows(Context& context, const StoredForest& stored, const Bags& bags, const Sources& sources,
                const WeightQuery& query, const SparseLines& out) {
  std::vector<DrawnRows> trees(stored.shape().trees);
  parallel_for(context, trees.size(), 1, [&](size_t tree, size_t, int) {
    const HostArray<uint8_t> cells = bags.bag_of(tree);
    trees[tree] = list_drawn_rows(size_t{stored.splits(static_cast<uint32_t>(tree))} + 1,
                                  query.training_leaves.slice(tree * bags.rows(), bags.rows()), cells.span(),
                                  bags.masses(), sources);
    if (query.out_of_bag) trees[tree].times = times_out_of_bag(cells.span(), sources);
  });

  // The first pass only counts, so that a result that is too large is refused before it is made.
  const size_t queries = out.starts.size() - 1;
  std::vector<std::unique_ptr<Line>> lines(context.threads);
  const auto for_each_line = [&](double done, const auto& use) {
    parallel_for(context, queries, 16, [&](size_t begin, size_t end, int worker) {
      if (!lines[worker]) lines[worker] = std::make_unique<Line>(sources.count);
      for (size_t index = begin; index < end; ++index) {
        lines[worker]->gather(trees, query.query_leaves, index);
        use(index, *lines[worker]);
      }
      context.set_progress(done + static_cast<double>(begin) / static_cast<double>(2 * queries));
    });
  };
  std::atomic<size_t> cells{0};
  for_each_line(0, [&](size_t index, const Line& line) {
    out.starts[index + 1] = static_cast<int32_t>(line.size());
    cells += line.size();
    if (cells > INT32_MAX) {
      throw ResultSizeError(
          "A sparse matrix holds at most 2,147,483,647 weights. Take fewer rows of `newdata` at a time.");
    }
  });
  out.starts[0] = 0;
  std::partial_sum(out.starts.begin(), out.starts.end(), out.starts.begin());
  const std::pair<int32_t*, double*> arrays = out.allocate(cells);
  for_each_line(0.5, [&](size_t index, Line& line) {
    line.write(arrays.first + out.starts[index], arrays.second + out.starts[index]);
  });
}

}  // namespace zf::forest
