// The kernels of tiles.h for one instruction set. tiles.cpp includes this once for each, in a namespace that defines
// Vector and mask_within(), with ZF_TARGET set: a template cannot take its target from a parameter.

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

ZF_TARGET inline uint32_t to_points(const spatial::Metric& metric, const double* point, const double* tile,
                                    size_t stride, double limit, double* squares) {
  Vector sums[kVectors] = {};
  for (int axis = 0; axis < metric.axes; ++axis, tile += stride) {
#pragma GCC unroll 16
    for (int part = 0; part < kVectors; ++part) {
      Vector length = load(tile + part * kWidth) - point[axis];
      if (metric.periodic) {
        length = greatest(length, -length);
        length = least(length, metric.period[axis] - length);
      }
      sums[part] += length * length;
    }
  }
  return finish(sums, limit, squares);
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
      if (metric.periodic) gap = least(gap, metric.period[axis] + least(above, below));
      sums[part] += gap * gap;
    }
  }
  return finish(sums, limit, squares);
}

ZF_TARGET inline void sort(spatial::Neighbour* neighbours, uint32_t count) {
  double squares[kMaxRankSort + kWidth];
  double rows[kMaxRankSort + kWidth];
  for (uint32_t at = 0; at < count; ++at) {
    squares[at] = neighbours[at].square;
    rows[at] = neighbours[at].row;
  }
  for (uint32_t at = count; at < count + kWidth; ++at) squares[at] = rows[at] = 0;
  for (uint32_t first = 0; first < count; first += kWidth) {
    const Vector square = load(squares + first);
    const Vector row = load(rows + first);
    Vector ranks{};
    for (uint32_t other = 0; other < count; ++other) {
      const Vector if_tied = rows[other] < row ? Vector{} + 1 : Vector{};
      ranks += squares[other] == square ? if_tied : squares[other] < square ? Vector{} + 1 : Vector{};
    }
    double places[kWidth];
    memcpy(places, &ranks, sizeof(ranks));
    for (uint32_t at = first; at < smaller<uint32_t>(count, first + kWidth); ++at) {
      neighbours[static_cast<int>(places[at - first])] = {squares[at], static_cast<uint32_t>(rows[at])};
    }
  }
}

constexpr TileKernels kKernels = {to_points, to_boxes, sort};
