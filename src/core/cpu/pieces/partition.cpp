#include "cpu/pieces/partition.h"

#include <array>
#include <cmath>

namespace zf::cpu {

using spatial::Embedding;
using spatial::Extent;
using spatial::Points;

namespace {

constexpr int kMaxDepth = 14;
constexpr size_t kSamplePerPiece = 512;

Embedding embedding_of(const Points& points) {
  return {points.columns.data(), points.period.data(), static_cast<int>(points.columns.size()), points.axes(),
          points.lonlat};
}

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
      // One row from each equal stretch, at a place that no pattern in the rows is likely to follow.
      const size_t first = at * total / count;
      const size_t index = first + (at * 0x9E3779B97F4A7C15ULL >> 32) % ((at + 1) * total / count - first);
      const bool is_query = index >= sets[0]->count;
      const size_t row = is_query ? index - sets[0]->count : index;
      embedding_of(*sets[is_query ? 1 : 0]).embed(row, &values[at * axes_]);
      sample[at] = {&values[at * axes_], row};
    }
    halve(1, sample);
  }

  size_t piece_of(const double* point, size_t row) const {
    size_t node = 1;
    for (int level = 0; level < depth_; ++level) {
      const Cut& cut = cuts_[node];
      const double value = point[cut.axis];
      node = 2 * node + (value == cut.value ? row >= cut.row : value > cut.value);
    }
    return node - cuts_.size();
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

// The piece of each row of one set, found before any point is copied.
class Census {
 public:
  // Adds to `extents`, which has one per piece and axis.
  Census(Context& context, const Points& set, const Cuts& cuts, std::vector<Extent>& extents)
      : set_(set),
        axes_(set.axes()),
        pieces_(extents.size() / axes_),
        chunk_(chunk_size(context, set.count)),
        piece_of_row_(set.count),
        starts_(divide_up(set.count, chunk_)),
        sizes_(pieces_) {
    std::vector<std::vector<Extent>> seen(context.threads);
    parallel_for(context, set.count, chunk_, [&](size_t begin, size_t end, int worker) {
      seen[worker].resize(extents.size());
      std::vector<size_t>& counts = starts_[begin / chunk_];
      counts.resize(pieces_);
      each_embedded(begin, end, [&](size_t row, const double* point) {
        const size_t piece = cuts.piece_of(point, row);
        piece_of_row_[row] = static_cast<uint16_t>(piece);
        ++counts[piece];
        for (size_t axis = 0; axis < axes_; ++axis) seen[worker][piece * axes_ + axis].add(point[axis]);
      });
    });
    for (const std::vector<Extent>& own : seen) {
      for (size_t at = 0; at < own.size(); ++at) extents[at].add(own[at]);
    }
    for (std::vector<size_t>& counts : starts_) {
      for (size_t piece = 0; piece < pieces_; ++piece) sizes_[piece] += std::exchange(counts[piece], sizes_[piece]);
    }
  }

  size_t largest() const { return *std::max_element(sizes_.begin(), sizes_.end()); }

  std::vector<Patch> copy_out(Context& context, double scale) const {
    std::vector<Patch> patches;
    patches.reserve(pieces_);
    for (const size_t size : sizes_) patches.emplace_back(size, axes_);
    parallel_for(context, set_.count, chunk_, [&](size_t begin, size_t end, int) {
      std::vector<size_t> next = starts_[begin / chunk_];
      each_embedded(begin, end, [&](size_t row, const double* point) {
        const Patch& patch = patches[piece_of_row_[row]];
        const size_t place = next[piece_of_row_[row]]++;
        patch.rows[place] = static_cast<uint32_t>(row);
        for (size_t axis = 0; axis < axes_; ++axis) patch.at(place, axis) = point[axis] * scale;
      });
    });
    return patches;
  }

 private:
  template <class Body>
  void each_embedded(size_t begin, size_t end, Body body) const {
    const Embedding embedding = embedding_of(set_);
    std::vector<double> point(axes_);
    for (size_t row = begin; row < end; ++row) {
      embedding.embed(row, point.data());
      body(row, point.data());
    }
  }

  const Points& set_;
  size_t axes_;
  size_t pieces_;
  size_t chunk_;
  HostArray<uint16_t> piece_of_row_;
  std::vector<std::vector<size_t>> starts_;  // By chunk of rows and piece.
  std::vector<size_t> sizes_;
};

std::vector<Region> scaled_regions(const std::vector<Extent>& extents, size_t axes, double scale) {
  std::vector<Region> regions(extents.size() / axes);
  for (size_t at = 0; at < extents.size(); ++at) {
    regions[at / axes].low.push_back(extents[at].low * scale);
    regions[at / axes].high.push_back(extents[at].high * scale);
  }
  return regions;
}

}  // namespace

spatial::Metric Partition::metric() const {
  return {static_cast<int>(period.size()), *std::min_element(period.begin(), period.end()) < kInfinity, period.data()};
}

Points Partition::view(const Patch& patch, size_t begin, size_t end) const {
  Points part;
  part.count = end - begin;
  part.period = period;
  part.in_squares = true;
  for (size_t axis = 0; axis < period.size(); ++axis) {
    part.columns.push_back(patch.coordinates.data() + axis * patch.size() + begin);
  }
  return part;
}

Partition make_partition(Context& context, const Points& points, const Points* queries, size_t capacity) {
  std::vector<const Points*> sets = {&points};
  if (queries != nullptr) sets.push_back(queries);
  const size_t most = larger(points.count, sets.back()->count);
  // A sample makes the pieces a little uneven.
  int depth = most <= capacity ? 0 : bit_width((most + most / 8) / larger<size_t>(capacity, 1));
  for (; depth <= kMaxDepth; ++depth) {
    const Cuts cuts(sets, depth);
    std::vector<Extent> extents(static_cast<size_t>(points.axes()) << depth);
    std::vector<Census> censuses;
    censuses.reserve(sets.size());
    for (const Points* set : sets) censuses.emplace_back(context, *set, cuts, extents);
    const double scale = spatial::choose_scale(spatial::join_extents(extents, 1)[0], points, queries);
    if (larger(censuses.front().largest(), censuses.back().largest()) > capacity) continue;

    Partition partition;
    partition.capacity = capacity;
    partition.period = points.period;
    partition.period.resize(points.axes(), kInfinity);
    for (double& length : partition.period) length *= scale;
    partition.ruler = {1 / scale, points.lonlat};
    partition.regions = scaled_regions(extents, points.axes(), scale);
    partition.points = censuses.front().copy_out(context, scale);
    if (queries != nullptr) partition.queries = censuses.back().copy_out(context, scale);
    return partition;
  }
  throw MemoryError("The GPU has room for only " + std::to_string(capacity) + " of " + std::to_string(most) +
                    " points at a time. Raise options(zforest.gpu_memory), or use device = \"cpu\".");
}

}  // namespace zf::cpu
