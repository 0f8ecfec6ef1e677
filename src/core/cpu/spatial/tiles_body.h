// The kernels of tiles.h for one instruction set. tiles.cpp includes this once for each, in a namespace that defines
// Vector, mask_within() and compress(), with ZF_TARGET set: a template cannot take its target from a parameter.

constexpr int kWidth = sizeof(Vector) / sizeof(double);
constexpr int kVectors = spatial::kLeafSize / kWidth;

ZF_TARGET inline Vector load(const double* values) {
  Vector vector;
  memcpy(&vector, values, sizeof(vector));
  return vector;
}

ZF_TARGET inline Vector least(Vector a, Vector b) { return a < b ? a : b; }
ZF_TARGET inline Vector greatest(Vector a, Vector b) { return a > b ? a : b; }

ZF_TARGET inline uint32_t finish(const Vector* sums, double limit, double* squares) {
  uint32_t mask = 0;
#pragma GCC unroll 16
  for (int part = 0; part < kVectors; ++part) {
    memcpy(squares + part * kWidth, &sums[part], sizeof(Vector));
    mask |= mask_within(sums[part], Vector{} + limit) << (part * kWidth);
  }
  return mask;
}

// In a skewed cell, lowers the squares from a box to a tile of boxes by the translations behind some gates. The points
// of a tile are boxes too, and get the very bits of their squares.
ZF_TARGET inline void lower_by_translations(const spatial::Translations& table, uint32_t gates, spatial::BoxView box,
                                            spatial::BoxView tile, size_t stride, Vector* sums) {
  for (int index = -1; gates != 0;) {
    index = table.take_next(gates, index);
    for (int part = 0; part < kVectors; ++part) {
      Vector sum = {};
#pragma GCC unroll 4
      for (int axis = 0; axis < spatial::kSkewedTreeAxes; ++axis) {
        const double by = axis < spatial::kLatticeAxes ? table.vectors[index][axis] : 0;
        const Vector above = (load(tile.low + axis * stride + part * kWidth) - box.high[axis]) - by;
        const Vector below = (box.low[axis] - load(tile.high + axis * stride + part * kWidth)) + by;
        const Vector gap = greatest(greatest(above, below), Vector{});
        sum += gap * gap;
      }
      sums[part] = least(sums[part], sum);
    }
  }
}

// Squares above `limit` may stay too great. It takes and gives the squares in memory, so that the sums of its callers
// can stay in registers.
ZF_TARGET __attribute__((noinline)) inline uint32_t finish_skewed(const spatial::Translations& table,
                                                                  spatial::BoxView box, spatial::BoxView tile,
                                                                  size_t stride, double limit, double* squares) {
  Vector sums[kVectors];
  memcpy(sums, squares, sizeof(sums));
  lower_by_translations(table, table.gates_near(box.low, box.high, limit), box, tile, stride, sums);
  return finish(sums, limit, squares);
}

// This knows the ways round a box, but not the translations of a skewed cell.
ZF_TARGET inline void add_squares(const spatial::Metric& metric, const double* point, const double* tile, size_t stride,
                                  Vector* sums) {
  for (int axis = 0; axis < metric.axes; ++axis, tile += stride) {
#pragma GCC unroll 16
    for (int part = 0; part < kVectors; ++part) {
      Vector length = load(tile + part * kWidth) - point[axis];
      if (metric.wraps) {
        length = greatest(length, -length);
        length = least(length, metric.along[axis].period - length);
      }
      sums[part] += length * length;
    }
  }
}

ZF_TARGET inline uint32_t to_points(const spatial::Metric& metric, const double* point, const double* tile,
                                    size_t stride, double limit, double* squares) {
  Vector sums[kVectors] = {};
  add_squares(metric, point, tile, stride, sums);
  const uint32_t mask = finish(sums, limit, squares);
  if (!metric.is_skewed()) return mask;
  return finish_skewed(*metric.translations, {point, point}, {tile, tile}, stride, limit, squares);
}

ZF_TARGET inline uint32_t to_boxes(const spatial::Metric& metric, spatial::BoxView box, spatial::BoxView tile,
                                   size_t stride, double limit, double* squares) {
  Vector sums[kVectors] = {};
  for (int axis = 0; axis < metric.axes; ++axis) {
#pragma GCC unroll 16
    for (int part = 0; part < kVectors; ++part) {
      const Vector above = load(tile.low + axis * stride + part * kWidth) - box.high[axis];
      const Vector below = box.low[axis] - load(tile.high + axis * stride + part * kWidth);
      Vector gap = greatest(greatest(above, below), Vector{});
      // The lesser side is minus the span.
      if (metric.wraps) gap = least(gap, metric.along[axis].period + least(above, below));
      sums[part] += gap * gap;
    }
  }
  const uint32_t mask = finish(sums, limit, squares);
  return metric.is_skewed() ? finish_skewed(*metric.translations, box, tile, stride, limit, squares) : mask;
}

// Neighbours with their rows as doubles too, and room for a tile to spill over.
struct Candidates {
  double squares[kMaxTileSort + spatial::kLeafSize];
  double rows[kMaxTileSort + spatial::kLeafSize];
  uint32_t count;
};

// For each candidate, the number of those before it. Each one read is compared with several vectors.
template <bool MayTie>
ZF_TARGET inline void count_places(const Candidates& found, double* places) {
  constexpr int kBlock = 4;
  for (uint32_t first = 0; first < found.count; first += kBlock * kWidth) {
    Vector ordinals[kBlock] = {};
    for (uint32_t other = 0; other < found.count; ++other) {
#pragma GCC unroll 4
      for (int part = 0; part < kBlock; ++part) {
        const Vector square = load(found.squares + first + part * kWidth);
        ordinals[part] = found.squares[other] < square ? ordinals[part] + 1 : ordinals[part];
        if constexpr (MayTie) {
          const Vector row = found.squares[other] == square ? load(found.rows + first + part * kWidth) : Vector{};
          ordinals[part] = found.rows[other] < row ? ordinals[part] + 1 : ordinals[part];
        }
      }
    }
    memcpy(places + first, ordinals, sizeof(ordinals));
  }
}

ZF_TARGET inline void sort_into(Candidates& found, spatial::Neighbour* sorted) {
  const uint32_t count = found.count;
  memset(found.squares + count, 0, sizeof(Squares));
  memset(found.rows + count, 0, sizeof(Squares));
  double places[kMaxTileSort];
  const auto scatter = [&] {
    uint32_t sum = 0;
    for (uint32_t at = 0; at < count; ++at) {
      const auto place = static_cast<int32_t>(places[at]);
      sorted[place] = {found.squares[at], static_cast<uint32_t>(static_cast<int32_t>(found.rows[at]))};
      sum += place;
    }
    return sum;
  };
  // Equal squares share a place, which leaves the sum short.
  count_places<false>(found, places);
  if (2 * scatter() == count * (count - 1)) return;
  count_places<true>(found, places);
  scatter();
}

ZF_TARGET inline void sort(spatial::Neighbour* neighbours, uint32_t count) {
  Candidates found;
  for (found.count = 0; found.count < count; ++found.count) {
    found.squares[found.count] = neighbours[found.count].square;
    found.rows[found.count] = neighbours[found.count].row;
  }
  sort_into(found, neighbours);
}

ZF_TARGET inline uint32_t list_within(const spatial::TreeView& tree, const NearLeaves& around, const double* point,
                                      uint32_t own_row, double limit, uint32_t least, spatial::Neighbour* sorted) {
  using Rows = int32_t __attribute__((vector_size(sizeof(Vector) / 2)));
  spatial::Metric metric = tree.metric;
  if (metric.is_skewed()) metric.wraps = metric.translations->gates_near(point, point, limit) != 0;
  const double own = own_row;
  Candidates found;
  uint32_t count = 0;
  for (uint32_t first = 0; first < around.count; first += spatial::kLeafSize) {
    Squares bounds;
    const spatial::BoxView boxes{around.low + first, around.high + first};
    uint32_t near = to_boxes(metric, {point, point}, boxes, NearLeaves::kStride, limit, bounds);
    for (near &= low_bits(around.count - first); near != 0; near &= near - 1) {
      const uint32_t begin = around.begins[first + lowest_bit(near)];
      const uint32_t lanes = around.lanes[first + lowest_bit(near)];
      Vector sums[kVectors] = {};
      if (metric.is_skewed()) {
        Squares squares;
        to_points(metric, point, tree.coordinates + begin, tree.stride, limit, squares);
#pragma GCC unroll 16
        for (int part = 0; part < kVectors; ++part) sums[part] = load(squares + part * kWidth);
      } else {
        add_squares(metric, point, tree.coordinates + begin, tree.stride, sums);
      }
      // The rows have no padding for the last leaf to read.
      uint32_t last_rows[spatial::kLeafSize];
      const uint32_t* rows = tree.rows + begin;
      if (tree.count - begin < spatial::kLeafSize) {
        std::fill(std::copy(rows, rows + (tree.count - begin), last_rows), std::end(last_rows), 0);
        rows = last_rows;
      }
#pragma GCC unroll 16
      for (int part = 0; part < kVectors; ++part) {
        const uint32_t mask = mask_within(sums[part], Vector{} + limit) & lanes >> (part * kWidth);
        Rows narrow;
        memcpy(&narrow, rows + part * kWidth, sizeof(narrow));
        const Vector row = compress(__builtin_convertvector(narrow, Vector), mask);
        const Vector square = row == own ? Vector{} + spatial::itself(0).square : compress(sums[part], mask);
        memcpy(found.squares + count, &square, sizeof(square));
        memcpy(found.rows + count, &row, sizeof(row));
        count += count_bits(mask);
      }
      if (count > kMaxTileSort) return count;
    }
  }
  found.count = count;
  if (count >= least) sort_into(found, sorted);
  return count;
}

constexpr TileKernels kKernels = {to_points, to_boxes, sort, list_within};
