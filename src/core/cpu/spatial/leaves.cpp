// The steps of building a tree that the CPU schedules in its own way.
#include <array>

#include "cpu/spatial/backend.h"

namespace zf::cpu {

using spatial::Extent;
using spatial::kCellSize;
using spatial::kLeafSize;
using spatial::kMaxTreeAxes;
using spatial::Node;
using spatial::TreeView;

namespace {

// The points of one cell, ordered by halving at medians until each part is a leaf.
class CellSplitter {
 public:
  CellSplitter(const TreeView& tree, const spatial::Source& source, const Node& cell) : axes_(tree.metric.axes) {
    for (uint32_t item = 0; item < cell.size(); ++item) {
      const uint32_t point = tree.rows[cell.begin + item];
      const uint32_t soon = tree.rows[cell.begin + smaller(item + 24, cell.size() - 1)];
      __builtin_prefetch(source.coordinates + soon * source.point_stride);
      for (int axis = 0; axis < axes_; ++axis) values_[axis][item] = source.at(point, axis);
      rows_[item] = source.row(point);
      order_[item] = item;
    }
    split(order_.data(), cell.size());
  }

  void write(const TreeView& tree, const Node& cell) const {
    for (uint32_t item = 0; item < cell.size(); ++item) {
      for (int axis = 0; axis < axes_; ++axis) {
        tree.coordinates[axis * tree.stride + cell.begin + item] = values_[axis][order_[item]];
      }
      tree.rows[cell.begin + item] = rows_[order_[item]];
    }
  }

 private:
  static constexpr uint32_t kBins = 256;

  void split(uint16_t* items, uint32_t count) {
    if (count <= kLeafSize) return;
    const uint32_t left = (divide_up(count, kLeafSize) + 1) / 2 * kLeafSize;
    int longest = 0;
    double low = 0;
    double side = 0;
    for (int axis = 0; axis < axes_; ++axis) {
      // A sample shows the shape well enough.
      Extent extent;
      for (uint32_t at = 0; at < count; at += 1 + count / 32) extent.add(values_[axis][items[at]]);
      if (extent.high - extent.low <= side) continue;
      longest = axis;
      low = extent.low;
      side = extent.high - extent.low;
    }
    partition(items, count, left, values_[longest].data(), low, side > 0 ? (kBins - 1) / side : 0);
    split(items, left);
    split(items + left, count - left);
  }

  // Puts the `left` lowest first, ties in their first order. A histogram settles all but one bin without comparing.
  static void partition(uint16_t* items, uint32_t count, uint32_t left, const double* values, double low,
                        double density) {
    std::array<uint8_t, kCellSize> bins;
    std::array<uint16_t, kBins> sizes{};
    for (uint32_t at = 0; at < count; ++at) {
      bins[at] = static_cast<uint8_t>(std::clamp((values[items[at]] - low) * density, 0.0, kBins - 1.0));
      ++sizes[bins[at]];
    }
    uint32_t median = 0;
    uint32_t below = 0;
    for (; below + sizes[median] <= left; ++median) below += sizes[median];
    std::array<uint16_t, kCellSize> parted;
    std::array<uint32_t, 3> next = {0, below, below + sizes[median]};
    for (uint32_t at = 0; at < count; ++at) parted[next[(bins[at] >= median) + (bins[at] > median)]++] = items[at];
    std::nth_element(parted.data() + below, parted.data() + left, parted.data() + next[1], [&](uint16_t a, uint16_t b) {
      return values[a] < values[b] || (values[a] == values[b] && a < b);
    });
    std::copy_n(parted.begin(), count, items);
  }

  int axes_;
  std::array<std::array<double, kCellSize>, kMaxTreeAxes> values_;
  std::array<uint32_t, kCellSize> rows_;
  std::array<uint16_t, kCellSize> order_;
};

}  // namespace

std::vector<Extent> SpatialBackend::survey(const double* values, size_t count, int axes) const {
  const size_t chunk = size_t{4096} * axes;
  std::vector<Extent> parts(static_cast<size_t>(context_.threads) * axes);
  parallel_for(context_, count, 16 * chunk, [&](size_t begin, size_t end, int worker) {
    for (; begin < end; begin += chunk) {
      for (int axis = 0; axis < axes; ++axis) {
        Extent extent;
        for (size_t at = begin + axis; at < smaller(end, begin + chunk); at += axes) extent.add(values[at]);
        parts[worker * axes + axis].add(extent);
      }
    }
  });
  return spatial::join_extents(parts, axes);
}

void SpatialBackend::split_cells(const TreeView& tree, const spatial::Source& source,
                                 const Array<spatial::Cut>& cuts) const {
  parallel_for(context_, cuts.size() - 1, 8, [&](size_t begin, size_t end, int) {
    for (size_t index = begin; index < end; ++index) {
      const Node cell = spatial::cell_after(&cuts[index]);
      CellSplitter(tree, source, cell).write(tree, cell);
    }
  });
}

void SpatialBackend::fit_boxes(const TreeView& tree, uint32_t first, uint32_t count) const {
  parallel_for(context_, count, 1024, [&](size_t begin, size_t end, int) {
    for (auto node = static_cast<uint32_t>(first + begin); node < first + end; ++node) {
      const spatial::Parts parts = tree.parts(node);
      for (int axis = 0; axis < tree.metric.axes; ++axis) {
        double low = kInfinity;
        double high = -kInfinity;
        for (uint32_t part = 0; part < parts.count; ++part) {
          low = smaller(low, parts.boxes.low[axis * parts.stride + part]);
          high = larger(high, parts.boxes.high[axis * parts.stride + part]);
        }
        tree.low[axis * tree.box_stride + node] = low;
        tree.high[axis * tree.box_stride + node] = high;
      }
      uint32_t first_row = spatial::kNoRow;
      for (uint32_t part = 0; part < parts.count; ++part)
        first_row = smaller(first_row, tree.first_row_of_part(node, part));
      tree.nodes[node].first_row = first_row;
    }
  });
}

}  // namespace zf::cpu
