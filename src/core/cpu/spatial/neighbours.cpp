// Neighbour lists on the CPU: the k nearest, and all within a radius.
#include <memory>

#include "cpu/spatial/backend.h"
#include "cpu/spatial/collector.h"
#include "cpu/spatial/prefetch.h"

namespace zf::cpu {

using spatial::kLeafSize;
using spatial::kNoRow;
using spatial::NearestSearch;
using spatial::Neighbour;
using spatial::OwnRow;
using spatial::TreeView;

namespace {

void write_ordinals(const NearestSearch& search, uint32_t list, Span<const Neighbour> best) {
  for (uint32_t ordinal = search.first_ordinal; ordinal < search.k; ++ordinal) {
    search.write(list, ordinal, ordinal < best.size() ? best[ordinal] : search.none());
  }
}

// Above this, a guess often admits more candidates than TileKernels::list_within takes.
constexpr uint32_t kMaxListedOrdinal = 56;

// Queries in z-order have much the same k-th distance as those before them. A search within a little more than that
// needs no order and finds few spare candidates; if it finds too few, it is done again. A leaf of queries shares one
// walk for such searches.
class LeafSearcher {
 public:
  LeafSearcher(Context& context, const Walker& walker, const TreeView& queries, const NearestSearch& search)
      : context_(context),
        walker_(walker),
        queries_(queries),
        search_(search),
        spare_(std::pow(1.1 + 2.2 / std::sqrt(search.k), 2.0 / queries.metric.axes)),
        collector_(walker) {}

  void search(uint32_t leaf) {
    list_leaves(leaf);
    guesses_ = true;
    for (uint32_t position = queries_.nodes[leaf].begin; position < queries_.nodes[leaf].end; ++position) {
      double point[spatial::kMaxTreeAxes];
      queries_.read_point(position, point);
      const uint32_t row = queries_.rows[position];
      if (search_.batch_size == 0) prefetch_ordinals(search_, queries_.rows[smaller(position + 1, queries_.count - 1)]);
      Span<const Neighbour> best;
      if (repeats(point)) {
        best = search_repeated(point, row);
      } else if (!search_listed(point, row, best)) {
        best = search_tree(point, row);
      }
      write_ordinals(search_, search_.list_of(queries_, position), best);
      const double last = best.size() == search_.k ? larger(best[search_.k - 1].square, 0.0) : search_.limit;
      usual_ = is_usual(last) ? 0.7 * usual_ + 0.3 * last : last;
    }
  }

 private:
  static constexpr size_t kShortestRun = 4;

  bool is_usual(double square) const { return usual_ <= 4 * square && square <= 4 * usual_; }

  // True from the fourth of a run of equal queries on: a search for them all costs about as much as three.
  bool repeats(const double* point) {
    const int axes = queries_.metric.axes;
    if (run_length_ == 0 || !std::equal(point, point + axes, last_point_)) run_length_ = 0;
    std::copy_n(point, axes, last_point_);
    return ++run_length_ >= kShortestRun;
  }

  // Equal queries differ only in their own row, so one list with a neighbour to spare serves them all.
  Span<const Neighbour> search_repeated(const double* point, uint32_t row) {
    if (run_length_ == kShortestRun) {
      collector_.start(point, row, OwnRow::kNotAmongPoints, search_.k + 1, search_.none(), false);
      walker_.walk({point, point}, collector_);
      const Span<const Neighbour> found = collector_.finish();
      shared_.assign(found.begin(), found.end());
    }
    if (search_.k > kMaxListedOrdinal) context_.poll();
    own_.clear();
    if (search_.own_row == OwnRow::kFirst) own_.push_back(spatial::itself(row));
    for (const Neighbour& neighbour : shared_) {
      if (neighbour.row != search_.skipped_row(row)) own_.push_back(neighbour);
    }
    return {own_.data(), smaller<size_t>(own_.size(), search_.k)};
  }

  void list_leaves(uint32_t leaf) {
    listed_limit_ = smaller(usual_ * spare_ * spare_, search_.limit);
    is_listed_ = search_.k <= kMaxListedOrdinal && listed_limit_ < kInfinity &&
                 list_leaves_near(walker_, queries_.box(leaf), listed_limit_, around_, [](uint32_t) { return true; });
  }

  bool search_listed(const double* point, uint32_t row, Span<const Neighbour>& best) {
    if (!is_listed_ || !guesses_) return false;
    const uint32_t skipped = search_.own_row == OwnRow::kLeftOut ? 1 : 0;
    for (double limit = smaller(usual_ * spare_, listed_limit_);; limit = listed_limit_) {
      const uint32_t least = limit == search_.limit ? 0 : search_.k + skipped;
      const uint32_t count = walker_.kernels().list_within(walker_.tree(), around_, point, search_.skipped_row(row),
                                                           limit, least, sorted_);
      if (count > kMaxTileSort || (count < least && limit == listed_limit_)) return false;
      if (count < least) continue;
      if (search_.own_row != OwnRow::kNotAmongPoints && (count == 0 || sorted_[0].row != row)) return false;
      best = {sorted_ + skipped, smaller(count - skipped, search_.k)};
      return true;
    }
  }

  Span<const Neighbour> search_tree(const double* point, uint32_t row) {
    context_.poll();
    bool was_crowded = false;
    for (const double guess : {usual_ * spare_, usual_ * spare_ * spare_, kInfinity}) {
      const bool has_failed = is_listed_ && guess < listed_limit_;
      if (guess < kInfinity && (!guesses_ || has_failed)) continue;
      const double limit = smaller(guess, search_.limit);
      const bool tight = guesses_ && limit < kInfinity;
      collector_.start(point, row, search_.own_row, search_.k, {limit, kNoRow}, tight);
      walker_.walk({point, point}, collector_);
      was_crowded = tight && collector_.nearest_first();
      if (collector_.count() >= search_.k || limit == search_.limit) break;
    }
    const Span<const Neighbour> best = collector_.finish();
    // A good guess that admits a crowd shows a query far from all points. Those do better nearest first.
    if (was_crowded && best[search_.k - 1].square > 0.9 * usual_) guesses_ = false;
    return best;
  }

  Context& context_;
  const Walker& walker_;
  const TreeView& queries_;
  const NearestSearch& search_;
  double spare_;
  double usual_ = kInfinity;  // The k-th square of the last few queries.
  double listed_limit_ = 0;
  bool is_listed_ = false;
  bool guesses_ = true;
  double last_point_[spatial::kMaxTreeAxes] = {};
  size_t run_length_ = 0;
  std::vector<Neighbour> shared_;
  std::vector<Neighbour> own_;
  Collector collector_;
  NearLeaves around_{};
  Neighbour sorted_[kMaxTileSort] = {};
};

void search_leaves(Context& context, const Walker& walker, const TreeView& queries, const NearestSearch& search) {
  std::vector<std::unique_ptr<LeafSearcher>> searchers(context.threads);
  const size_t stretch = std::clamp<size_t>(queries.leaf_count() / (size_t{8} * context.threads), 1, 64);
  parallel_for(context, queries.leaf_count(), stretch, [&](uint32_t begin, uint32_t end, int worker) {
    if (worker == 0) context.set_progress(queries.nodes[queries.first_leaf + begin].begin / (queries.count + 1.0));
    if (!searchers[worker]) searchers[worker] = std::make_unique<LeafSearcher>(context, walker, queries, search);
    for (uint32_t leaf = begin; leaf < end; ++leaf) searchers[worker]->search(queries.first_leaf + leaf);
  });
}

// Without a tree, a block of queries shares each tile while it is in the cache.
void search_all_pairs(Context& context, const Walker& walker, const TreeView& queries, const NearestSearch& search) {
  const size_t block = std::clamp<size_t>(queries.count / (size_t{4} * context.threads), 1, kLeafSize);
  const size_t axes = queries.metric.axes;
  for_stretches(context, queries.count, block, [&](uint32_t begin, uint32_t end, int) {
    std::vector<double> points((end - begin) * axes);
    std::vector<Collector> collectors(end - begin, Collector(walker));
    for (uint32_t query = 0; query < end - begin; ++query) {
      queries.read_point(begin + query, &points[query * axes]);
      collectors[query].start(&points[query * axes], queries.rows[begin + query], search.own_row, search.k,
                              search.none(), false);
    }
    for (uint32_t first = 0; first < walker.tree().count; first += kLeafSize) {
      if (first % 4096 == 0) context.poll();
      for (Collector& collector : collectors)
        collector.take({first, smaller(first + kLeafSize, walker.tree().count), 0, 0});
    }
    for (uint32_t query = 0; query < end - begin; ++query) {
      write_ordinals(search, queries.rows[begin + query], collectors[query].finish());
    }
  });
}

}  // namespace

void SpatialBackend::nearest(const TreeView& tree, const TreeView& queries, const NearestSearch& search) const {
  const Walker walker(context_, tree);
  (tree.metric.axes > spatial::kMaxTreeAxes ? search_all_pairs : search_leaves)(context_, walker, queries, search);
}

void SpatialBackend::within(const TreeView& tree, const TreeView& queries, const spatial::RadiusSearch& search) const {
  const Walker walker(context_, tree);
  std::vector<Collector> collectors(context_.threads, Collector(walker));
  for_points(context_, queries, [&](uint32_t position, const double* point, int worker) {
    const uint32_t row = queries.rows[position];
    size_t at = search.starts[row];
    const auto count = static_cast<uint32_t>(search.starts[row + 1] - at);
    if (count == 0) return;
    Collector& collector = collectors[worker];
    collector.start(point, row, search.own_row, count, {search.limit_of(row), kNoRow}, true);
    walker.walk({point, point}, collector);
    for (const Neighbour& neighbour : collector.finish()) {
      search.from[at] = static_cast<int32_t>(row + 1);
      search.columns.write(at++, neighbour);
    }
  });
}

void SpatialBackend::sort_lists(const spatial::RadiusSearch& search, size_t queries) const {
  parallel_for(context_, queries, 256, [&](size_t begin, size_t end, int) {
    std::vector<Neighbour> list;
    for (size_t row = begin; row < end; ++row) {
      list.clear();
      for (size_t at = search.starts[row]; at < search.starts[row + 1]; ++at) {
        list.push_back({search.columns.dist[at], static_cast<uint32_t>(search.columns.to[at])});
      }
      if (!std::is_sorted(list.begin(), list.end())) std::sort(list.begin(), list.end());
      for (size_t ordinal = 0; ordinal < list.size(); ++ordinal) {
        search.from[search.starts[row] + ordinal] = static_cast<int32_t>(row + 1);
        search.columns.write(search.starts[row] + ordinal, list[ordinal]);
      }
    }
  });
}

}  // namespace zf::cpu
