// Pairs by bins on the CPU. Each leaf of queries meets the leaves in reach through the sieve, unless whole nodes can be
// counted, which is quicker where bins are wider than leaves.
#include "cpu/spatial/backend.h"
#include "cpu/spatial/pair_tiles.h"
#include "cpu/spatial/walk.h"

namespace zf::cpu {

using spatial::kLeafSize;
using spatial::kMaxTreeAxes;
using spatial::PairSearch;
using spatial::ProductSum;
using spatial::TreeView;

namespace {

// For one query, without weights or a second binning. A node that lies wholly in one bin is counted without a look.
struct WholeNodeCounter : WithinLimit {
  const Walker& walker;
  const spatial::Edges& edges;
  const double* point;
  uint32_t first_position;
  uint64_t* slots;  // One below the bins, the bins, and one above.
  uint32_t least_slot = 0;
  uint32_t most_slot = 0;

  bool enter(uint32_t node, double least) {
    const TreeView& tree = walker.tree();
    const spatial::Node& range = tree.nodes[node];
    if (range.end <= first_position) return false;
    least_slot = edges.slot(least);
    most_slot = edges.slot(tree.metric.greatest_square({point, point}, tree.box(node)), least_slot, edges.bins + 1);
    if (least_slot < most_slot) return true;
    slots[least_slot] += range.end - larger(range.begin, first_position);
    return false;
  }

  // A leaf spans few bins, so each limit in turn takes the points within it.
  void visit(uint32_t leaf) const {
    const spatial::Node& range = walker.tree().nodes[leaf];
    Squares squares;
    uint32_t rest = ~low_bits(first_position - smaller(first_position, range.begin)) & low_bits(range.size());
    if (most_slot - least_slot > 4) {
      for (rest &= walker.measure(range, point, limit, squares); rest != 0; rest &= rest - 1) {
        ++slots[edges.slot(squares[lowest_bit(rest)], least_slot, most_slot)];
      }
      return;
    }
    for (uint32_t slot = least_slot; slot < most_slot; ++slot) {
      const uint32_t taken = rest & walker.measure(range, point, edges.limits[slot], squares);
      slots[slot] += count_bits(taken);
      rest &= ~taken;
    }
    slots[most_slot] += count_bits(rest);
  }
};

// Counts the pairs of one leaf of queries, as the visitor of its walk.
struct LeafCounter : WithinLimit {
  Context& context;
  const Walker& walker;
  const PairKernels& kernels;
  const TreeView& queries;
  const PairSearch& search;
  Accounts accounts;  // Null if the threads share those of the search.
  double bin_width;
  uint32_t leaf;
  const TreeView& tree = walker.tree();
  spatial::Node own = queries.nodes[leaf];
  spatial::Box<> box = queries.box(leaf);
  Vantage vantage{search.sieve, search.bins, queries, leaf};
  RoughLeaf rough_queries{};
  uint64_t leaves_sieved = 0;
  uint64_t doubts_settled = 0;

  void run() {
    vantage.is_sharp = vantage.is_sharp && accounts.pairs != nullptr;
    if (vantage.is_sharp) kernels.lay_out(search, vantage, queries, own, search.query_weights, rough_queries);
    walker.walk(box, *this);
  }

  bool enter(uint32_t node, double /*least*/) const {
    if (search.same_points && tree.nodes[node].end <= own.begin) return false;
    if (!tree.is_leaf(node)) {
      context.poll();
      if (search.is_plain() && prefers_whole_nodes(node)) {
        count_whole_nodes(node);
        return false;
      }
    }
    return search.bins.binning != spatial::SecondBinning::kDepth ||
           search.bins.may_meet(tree.metric, box, tree.box(node));
  }

  // The sieve is the slower where the node's leaves are narrower than a bin, or many pairs lie on edges.
  bool prefers_whole_nodes(uint32_t node) const {
    if (!vantage.is_sharp || doubts_settled > 2 * leaves_sieved * kLeafSize) return true;
    const spatial::Box<> corners = tree.box(node);
    const double diagonal = std::sqrt(tree.metric.greatest_square(corners, corners));
    const double leaf_share = static_cast<double>(kLeafSize) / tree.nodes[node].size();
    return bin_width > 2 * diagonal * std::pow(leaf_share, 1.0 / search.bins.own_axes);
  }

  void count_whole_nodes(uint32_t node) const {
    for (uint32_t position = own.begin; position < own.end; ++position) {
      double point[kMaxTreeAxes];
      queries.read_point(position, point);
      WholeNodeCounter counter{
          {limit}, walker, search.bins.first, point, search.same_points ? position + 1 : 0, accounts.pairs - 1};
      const double least = tree.metric.least_square({point, point}, tree.box(node));
      if (least <= limit && counter.enter(node, least)) walker.walk_below(node, {point, point}, counter);
    }
  }

  void visit(uint32_t other) {
    const spatial::Box<> other_box = tree.box(other);
    const uint32_t asking = queries_near(other_box);
    if (asking == 0) return;
    const spatial::Node& range = tree.nodes[other];
    const bool is_own = search.same_points && other == leaf;
    if (!vantage.sees(search.bins, box, other_box, tree.metric.axes)) return count_exactly(asking, range, is_own);
    RoughLeaf points;
    kernels.lay_out(search, vantage, tree, range, search.weights, points);
    LanePairs doubts;
    const uint32_t count =
        kernels.sieve(search, vantage, rough_queries, asking, is_own ? rough_queries : points, accounts, doubts);
    ++leaves_sieved;
    doubts_settled += count;
    for (uint32_t at = 0; at < count; ++at)
      settle(own.begin + doubts[at] / kLeafSize, range.begin + doubts[at] % kLeafSize);
  }

  uint32_t queries_near(spatial::BoxView other) const {
    const spatial::PairBins& bins = search.bins;
    const auto within = [&](const spatial::Metric& metric, int axis, double most) {
      const double* tile = queries.coordinates + axis * queries.stride + own.begin;
      Squares least;
      return low_bits(own.size()) & walker.kernels().to_boxes(metric, {other.low + axis, other.high + axis},
                                                              {tile, tile}, queries.stride, most, least);
    };
    if (!bins.is_upright(tree.metric)) return within(tree.metric, 0, limit);
    return within(bins.across_sight(tree.metric), 0, bins.first.last) &
           within(bins.along_sight(tree.metric), bins.sight_axis(), bins.second.last);
  }

  void count_exactly(uint32_t asking, const spatial::Node& range, bool is_own) const {
    for (; asking != 0; asking &= asking - 1) {
      const uint32_t query = own.begin + lowest_bit(asking);
      double point[kMaxTreeAxes];
      queries.read_point(query, point);
      Squares squares;
      uint32_t near = walker.measure(range, point, limit, squares) & (is_own ? ~1U << lowest_bit(asking) : ~0U);
      for (; near != 0; near &= near - 1) {
        if (search.bins.binning == spatial::SecondBinning::kNone) {
          add(search.bins.first.bin(squares[lowest_bit(near)]), query, range.begin + lowest_bit(near));
        } else {
          settle(query, range.begin + lowest_bit(near));
        }
      }
    }
  }

  void settle(uint32_t query, uint32_t position) const {
    if (search.bins.binning == spatial::SecondBinning::kNone) {
      const double square = tree.metric.strided_square(queries.coordinates + query, queries.stride,
                                                       tree.coordinates + position, tree.stride);
      return add(search.bins.first.bin(square), query, position);
    }
    double one[kMaxTreeAxes];
    double other[kMaxTreeAxes];
    queries.read_point(query, one);
    tree.read_point(position, other);
    add(search.bins.of(tree.metric, one, other), query, position);
  }

  void add(uint32_t bin, uint32_t query, uint32_t position) const {
    if (bin == spatial::kNoBin) return;
    if (accounts.pairs == nullptr) return search.add_pair(bin, query, position);
    const uint32_t account = search.account(bin, query, position);
    ++accounts.pairs[account];
    if (search.is_weighted()) accounts.sums[account].add(search.product(query, position));
  }
};

// A copy of the accounts for each thread, which close() adds up. Where that would take too much memory, the threads
// share those of the search: among so many accounts they seldom want the same one.
class Books {
 public:
  Books(const SpatialBackend& backend, const PairSearch& search, int threads)
      : search_(search),
        stride_(search.accounts + kSpare),
        copies_(search.accounts <= kMostCopied ? Accounts::kCopies : 1),
        pairs_(backend.filled<uint64_t>(
            search.is_plain() || stride_ * threads <= kMostAccounts ? stride_ * copies_ * threads : 0, 0)),
        sums_(backend.filled<ProductSum>(search.is_weighted() ? pairs_.size() : 0, 0)) {}

  Accounts of(int worker) const {
    if (pairs_.size() == 0) return {};
    const size_t first = stride_ * copies_ * worker + 1;
    return {&pairs_[first], sums_.size() > 0 ? &sums_[first] : nullptr,
            copies_ > 1 ? static_cast<uint32_t>(stride_) : 0};
  }

  void close(const SpatialBackend& backend) const {
    backend.for_each(search_.accounts, [&](size_t account) {
      for (size_t at = account + 1; at < pairs_.size(); at += stride_) {
        search_.pairs[account] += pairs_[at];
        if (search_.is_weighted()) search_.sums[account].add(sums_[at]);
      }
    });
  }

 private:
  // A slot below the bins and one above, and a cache line between the threads.
  static constexpr size_t kSpare = 2 + 8;
  static constexpr size_t kMostCopied = 256;
  static constexpr size_t kMostAccounts = size_t{1} << 22;

  const PairSearch& search_;
  size_t stride_;
  size_t copies_;
  HostArray<uint64_t> pairs_;
  HostArray<ProductSum> sums_;
};

// The width of the bin that a typical pair is in. Pairs nearer than the first edge make a bin too.
double typical_width(const spatial::Edges& edges, double reach, int axes) {
  double width = 0;
  double lower = 0;
  for (uint32_t edge = 0; edge <= edges.bins; ++edge) {
    const double upper = smaller(std::sqrt(larger(edges.limits[edge], 0.0)) / reach, 1.0);
    width += (upper - lower) * (std::pow(upper, axes) - std::pow(lower, axes));
    lower = upper;
  }
  return width * reach;
}

}  // namespace

void SpatialBackend::count_pairs(const TreeView& tree, const TreeView& queries, const PairSearch& search) const {
  const Walker walker(context_, tree);
  const PairKernels& kernels = pair_kernels();
  const Books books(*this, search, context_.threads);
  const double bin_width = search.sieve.tables != nullptr
                               ? typical_width(search.bins.first, 1 / search.sieve.scale, search.bins.own_axes)
                               : 0;
  for_stretches(context_, queries.leaf_count(), 8, [&](uint32_t begin, uint32_t end, int worker) {
    for (uint32_t leaf = queries.first_leaf + begin; leaf < queries.first_leaf + end; ++leaf) {
      LeafCounter{{search.bins.reach}, context_, walker, kernels, queries, search, books.of(worker), bin_width, leaf}
          .run();
    }
  });
  books.close(*this);
}

}  // namespace zf::cpu
