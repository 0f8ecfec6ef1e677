#include "pieces/partition.h"

#include <array>
#include <cmath>

#include "spatial/sample.h"
#include "spatial/space/row_block.h"

namespace zf::pieces {

using spatial::Extent;
using spatial::Points;
using spatial::RowBlock;

namespace {

constexpr int kMaxDepth = 14;
constexpr size_t kSamplePerPiece = 2048;

// A complete binary tree of cuts, from a sample. Rows settle ties, so that duplicates are shared out too.
class Cuts {
 public:
  Cuts(const std::vector<const Points*>& sets, int depth)
      : axes_(sets[0]->axes()), depth_(depth), cuts_(size_t{1} << depth) {
    const size_t total = sets[0]->count + (sets.size() > 1 ? sets[1]->count : 0);
    const size_t count = smaller(total, kSamplePerPiece << depth);
    std::vector<double> values(count * axes_);
    std::vector<Sampled> sample(count);
    for (size_t at = 0; at < count; ++at) {
      const size_t index = spatial::sampled_row(at, count, total);
      const bool is_query = index >= sets[0]->count;
      const size_t row = is_query ? index - sets[0]->count : index;
      sets[is_query ? 1 : 0]->embed(row, &values[at * axes_]);
      sample[at] = {&values[at * axes_], row};
    }
    halve(1, sample);
  }

  size_t pieces() const { return cuts_.size(); }

  void find_pieces(const RowBlock& block, size_t first, size_t count, uint16_t* pieces) const {
    std::fill_n(pieces, count, 1);
    for (int level = 0; level < depth_; ++level) {
      for (size_t at = 0; at < count; ++at) {
        const Cut& cut = cuts_[pieces[at]];
        const double value = block.axis(cut.axis)[at];
        pieces[at] = 2 * pieces[at] + (value == cut.value ? first + at >= cut.row : value > cut.value);
      }
    }
    for (size_t at = 0; at < count; ++at) pieces[at] -= cuts_.size();
  }

  // The box of each piece, from that of all points.
  std::vector<Region> regions(const std::vector<Extent>& extents, double scale) const {
    std::vector<Region> boxes(2 * cuts_.size());
    for (const Extent& extent : extents) {
      boxes[1].low.push_back(extent.low * scale);
      boxes[1].high.push_back(extent.high * scale);
    }
    for (size_t node = 1; node < cuts_.size(); ++node) {
      const Cut& cut = cuts_[node];
      const double value = std::clamp(cut.value * scale, boxes[node].low[cut.axis], boxes[node].high[cut.axis]);
      boxes[2 * node] = boxes[2 * node + 1] = boxes[node];
      boxes[2 * node].high[cut.axis] = boxes[2 * node + 1].low[cut.axis] = value;
    }
    return {boxes.data() + cuts_.size(), boxes.data() + boxes.size()};
  }

 private:
  struct Sampled {
    const double* point;
    size_t row;
  };
  struct Cut {
    int axis = 0;
    double value = 0;
    size_t row = 0;
  };

  void halve(size_t node, Span<Sampled> sample) {
    if (node >= cuts_.size() || sample.empty()) return;
    int axis = 0;
    double widest = 0;
    for (int other = 0; other < axes_; ++other) {
      Extent extent;
      for (const Sampled& item : sample) extent.add(item.point[other]);
      if (!(extent.high - extent.low > widest)) continue;
      axis = other;
      widest = extent.high - extent.low;
    }
    const size_t half = sample.size() / 2;
    std::nth_element(sample.begin(), &sample[half], sample.end(), [axis](const Sampled& a, const Sampled& b) {
      return std::pair(a.point[axis], a.row) < std::pair(b.point[axis], b.row);
    });
    cuts_[node] = {axis, sample[half].point[axis], sample[half].row};
    halve(2 * node, sample.slice(0, half));
    halve(2 * node + 1, sample.slice(half, sample.size() - half));
  }

  int axes_;
  int depth_;
  std::vector<Cut> cuts_;
};

// Threads that first write one huge page together would each clear a copy of it.
void take_pages(Context& context, const Patch& patch) {
  parallel_for(context, patch.coordinates.size(), kHugePageBytes / sizeof(double), [&](size_t begin, size_t end, int) {
    touch_pages(&patch.coordinates[begin], (end - begin) * sizeof(double));
  });
}

// The piece of each row of one set, found before any point is copied.
class Census {
 public:
  // Adds to `extents`, which has one per axis.
  Census(Context& context, const Points& set, const Cuts& cuts, std::vector<Extent>& extents)
      : set_(set),
        axes_(set.axes()),
        order_{cpu::chunk_size(context, set.count), HostArray<uint16_t>(set.count), {}},
        sizes_(cuts.pieces()) {
    order_.starts.assign(divide_up(set.count, order_.chunk), sizes_);
    std::vector<Extent> seen(order_.chunks() * axes_);
    parallel_for(context, set.count, order_.chunk, [&](size_t begin, size_t end, int) {
      std::vector<uint32_t> counts(cuts.pieces());
      std::vector<Extent> own(axes_);
      each_block(begin, end, [&](const RowBlock& block, size_t first, size_t count) {
        uint16_t* pieces = &order_.piece_of_row[first];
        cuts.find_pieces(block, first, count, pieces);
        for (size_t at = 0; at < count; ++at) ++counts[pieces[at]];
        for (size_t axis = 0; axis < axes_; ++axis) own[axis].add(spatial::extent_of(block.axis(axis), count));
      });
      order_.starts[begin / order_.chunk] = std::move(counts);
      std::copy(own.begin(), own.end(), &seen[begin / order_.chunk * axes_]);
    });
    for (size_t at = 0; at < seen.size(); ++at) extents[at % axes_].add(seen[at]);
    for (std::vector<uint32_t>& counts : order_.starts) {
      for (size_t piece = 0; piece < counts.size(); ++piece)
        sizes_[piece] += std::exchange(counts[piece], sizes_[piece]);
    }
  }

  size_t largest() const { return *std::max_element(sizes_.begin(), sizes_.end()); }
  RowOrder take_order() { return std::move(order_); }

  std::vector<Patch> copy_out(Context& context, double scale) const {
    std::vector<Patch> patches;
    patches.reserve(sizes_.size());
    for (const size_t size : sizes_) take_pages(context, patches.emplace_back(size, axes_));
    parallel_for(context, set_.count, order_.chunk, [&](size_t begin, size_t end, int) {
      std::vector<uint32_t> next = order_.starts[begin / order_.chunk];
      each_block(begin, end, [&](const RowBlock& block, size_t first, size_t count) {
        for (size_t at = 0; at < count; ++at) {
          const Patch& patch = patches[order_.piece_of_row[first + at]];
          const size_t place = next[order_.piece_of_row[first + at]]++;
          const size_t ahead = smaller(place + 16, patch.size() - 1);
          patch.rows[place] = static_cast<uint32_t>(first + at);
          for (size_t axis = 0; axis < axes_; ++axis) {
            // There are more streams here than the processor follows by itself.
            __builtin_prefetch(&patch.at(ahead, axis), 1);
            patch.at(place, axis) = block.axis(axis)[at] * scale;
          }
        }
      });
    });
    return patches;
  }

 private:
  template <class Body>
  void each_block(size_t begin, size_t end, Body body) const {
    RowBlock block(set_);
    for (size_t first = begin; first < end; first += RowBlock::kRows) {
      block.read(first, smaller(RowBlock::kRows, end - first));
      body(block, first, smaller(RowBlock::kRows, end - first));
    }
  }

  const Points& set_;
  size_t axes_;
  RowOrder order_;
  std::vector<uint32_t> sizes_;
};

}  // namespace

Points Partition::view(const Patch& patch, size_t begin, size_t end) const {
  Points part;
  part.count = end - begin;
  part.space = space;
  part.in_squares = true;
  part.rows = patch.rows.data() + begin;
  for (size_t axis = 0; axis < space.along().size(); ++axis) {
    part.columns.push_back(patch.coordinates.data() + axis * patch.size() + begin);
  }
  return part;
}

Partition make_partition(Context& context, const Points& points, const Points* queries, size_t capacity) {
  std::vector<const Points*> sets = {&points};
  if (queries != nullptr) sets.push_back(queries);
  const size_t most = larger(points.count, sets.back()->count);
  // A sample makes the pieces a little uneven.
  int depth = most <= capacity ? 0 : bit_width((most + most / 16) / larger<size_t>(capacity, 1));
  for (; depth <= kMaxDepth; ++depth) {
    const Cuts cuts(sets, depth);
    std::vector<Extent> extents(points.axes());
    std::vector<Census> censuses;
    censuses.reserve(sets.size());
    for (const Points* set : sets) censuses.emplace_back(context, *set, cuts, extents);
    const double scale = spatial::choose_scale(spatial::join_extents(extents, 1)[0], points, queries);
    if (larger(censuses.front().largest(), censuses.back().largest()) > capacity) continue;

    Partition partition;
    partition.capacity = capacity;
    partition.space = points.space.embedded(points.axes(), scale);
    partition.ruler = points.space.ruler(scale);
    partition.regions = cuts.regions(extents, scale);
    partition.points = censuses.front().copy_out(context, scale);
    if (queries != nullptr) partition.queries = censuses.back().copy_out(context, scale);
    partition.order = censuses.front().take_order();
    return partition;
  }
  throw MemoryError("The GPU has room for only " + std::to_string(capacity) + " of " + std::to_string(most) +
                    " points at a time. Raise options(zforest.gpu_memory), or use device = \"cpu\".");
}

}  // namespace zf::pieces
