// Neighbour lists on the CPU: the k nearest, and all within a radius.
#include "cpu/spatial/backend.h"
#include "cpu/spatial/prefetch.h"
#include "cpu/spatial/walk.h"

namespace zf::cpu {

using spatial::kLeafSize;
using spatial::kNoRow;
using spatial::NearestSearch;
using spatial::Neighbour;
using spatial::OwnRow;
using spatial::TreeView;

namespace {

// Gathers one query's candidates unsorted, and cuts them back to the best k only now and then.
class alignas(64) Collector {
 public:
  explicit Collector(const Walker& walker) : walker_(walker) {}

  // A bound that is `tight` is trusted to admit few candidates.
  void start(const double* point, uint32_t query_row, OwnRow own_row, uint32_t k, Neighbour bound, bool tight) {
    point_ = point;
    skipped_row_ = own_row == OwnRow::kNotAmongPoints ? kNoRow : query_row;
    k_ = k;
    bound_ = bound;
    tight_ = tight;
    crowd_ = tight ? roomy_crowd() : k;
    if (found_.size() < roomy_crowd() + kLeafSize) found_.resize(roomy_crowd() + kLeafSize);
    count_ = 0;
    if (own_row == OwnRow::kFirst) found_[count_++] = spatial::itself(query_row);
  }

  Neighbour bound() const { return bound_; }
  bool nearest_first() const { return !tight_; }
  static bool enter(uint32_t /*node*/, double /*least*/) { return true; }
  void visit(uint32_t leaf) { scan(walker_.tree().nodes[leaf]); }

  void scan(const spatial::Node& tile) {
    Squares squares;
    const uint32_t* rows = walker_.tree().rows + tile.begin;
    const Neighbour bound = bound_;
    size_t count = count_;
    for (uint32_t near = walker_.scan(tile, point_, bound.square, squares); near != 0; near &= near - 1) {
      const Neighbour candidate{squares[lowest_bit(near)], rows[lowest_bit(near)]};
      found_[count] = candidate;
      count += candidate.row != skipped_row_ && candidate < bound ? 1 : 0;
    }
    count_ = count;
    if (count_ < crowd_) return;
    keep_best();
    bound_ = found_[k_ - 1];
    tight_ = false;
    crowd_ = roomy_crowd();
  }

  size_t count() const { return count_; }

  // The best k or fewer, in order.
  Span<const Neighbour> finish() {
    if (count_ > kMaxRankSort && count_ > k_) keep_best();
    if (count_ <= kMaxRankSort) {
      walker_.kernels().sort(found_.data(), count_);
    } else {
      std::sort(found_.data(), found_.data() + count_);
    }
    return {found_.data(), smaller<size_t>(count_, k_)};
  }

 private:
  size_t roomy_crowd() const { return size_t{2} * k_ + 8; }

  // Leaves the k-th best last.
  void keep_best() {
    if (count_ <= kMaxRankSort) {
      walker_.kernels().sort(found_.data(), count_);
    } else {
      std::nth_element(found_.data(), found_.data() + k_ - 1, found_.data() + count_);
    }
    count_ = k_;
  }

  const Walker& walker_;
  const double* point_ = nullptr;
  uint32_t skipped_row_ = kNoRow;
  uint32_t k_ = 0;
  Neighbour bound_{};
  bool tight_ = false;
  size_t crowd_ = 0;
  size_t count_ = 0;
  std::vector<Neighbour> found_;
};

void write_ranks(const NearestSearch& search, uint32_t query_row, Span<const Neighbour> best) {
  for (uint32_t rank = search.first_rank; rank < search.k; ++rank) {
    search.write(query_row, rank, rank < best.size() ? best[rank] : search.none());
  }
}

// Queries in z-order have much the same k-th distance as those before them. A search within a little more than that
// needs no order and finds few spare candidates; if it finds too few, it is done again.
void search_tree(Context& context, const Walker& walker, const TreeView& queries, const NearestSearch& search) {
  const double spare = std::pow(1.1 + 2.2 / std::sqrt(search.k), 2.0 / queries.metric.axes);
  struct Worker {
    Collector collector;
    double usual_square;
  };
  std::vector<Worker> workers(context.threads, {Collector(walker), kInfinity});
  for_points(context, queries, [&](uint32_t position, const double* point, int index) {
    auto& [collector, usual_square] = workers[index];
    const uint32_t row = queries.rows[position];
    prefetch_ranks(search, row);
    for (const double guess : {usual_square * spare, usual_square * spare * spare, kInfinity}) {
      const double limit = smaller(guess, search.limit);
      collector.start(point, row, search.own_row, search.k, {limit, kNoRow}, limit < kInfinity);
      walker.walk({point, point}, collector);
      if (collector.count() >= search.k || limit == search.limit) break;
    }
    const Span<const Neighbour> best = collector.finish();
    write_ranks(search, row, best);
    const double last = best.size() == search.k ? larger(best[search.k - 1].square, 0.0) : search.limit;
    usual_square = usual_square > 4 * last || last > 4 * usual_square ? last : 0.7 * usual_square + 0.3 * last;
  });
}

// Without a tree, a block of queries shares each tile while it is in the cache.
void scan_all(Context& context, const Walker& walker, const TreeView& queries, const NearestSearch& search) {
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
        collector.scan({first, smaller(first + kLeafSize, walker.tree().count), 0, 0});
    }
    for (uint32_t query = 0; query < end - begin; ++query) {
      write_ranks(search, queries.rows[begin + query], collectors[query].finish());
    }
  });
}

}  // namespace

void SpatialBackend::nearest(const TreeView& tree, const TreeView& queries, const NearestSearch& search) const {
  (tree.metric.axes > spatial::kMaxTreeAxes ? scan_all : search_tree)(context_, Walker(tree), queries, search);
}

void SpatialBackend::within(const TreeView& tree, const TreeView& queries, const spatial::RadiusSearch& search) const {
  const Walker walker(tree);
  std::vector<Collector> collectors(context_.threads, Collector(walker));
  for_points(context_, queries, [&](uint32_t position, const double* point, int worker) {
    const uint32_t row = queries.rows[position];
    size_t at = search.starts[row];
    const auto count = static_cast<uint32_t>(search.starts[row + 1] - at);
    if (count == 0) return;
    Collector& collector = collectors[worker];
    collector.start(point, row, search.own_row, count, {search.limit, kNoRow}, true);
    walker.walk({point, point}, collector);
    for (const Neighbour& neighbour : collector.finish()) {
      search.from[at] = static_cast<int32_t>(row + 1);
      search.columns.write(at++, neighbour);
    }
  });
}

}  // namespace zf::cpu
