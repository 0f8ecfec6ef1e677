// How one warp sees a tree in single precision: as offsets from a corner of the box that holds its queries. Near the
// queries, where it matters, those are precise however far the box is from 0. margin.cuh says what they prove.
#pragma once

#include "cuda/spatial/rough_translations.cuh"
#include "spatial/tree/tree.h"

namespace zf::cuda {

template <int Axes>
struct RoughBox {
  float low[Axes];
  float high[Axes];
};

template <int Axes>
struct RoughPoint {
  float at[Axes];

  __device__ RoughBox<Axes> box() const {
    RoughBox<Axes> corners;
    for (int axis = 0; axis < Axes; ++axis) corners.low[axis] = corners.high[axis] = at[axis];
    return corners;
  }
};

template <int Axes>
class Lens {
 public:
  __device__ Lens(const spatial::Metric& metric, spatial::BoxView queries) : Lens(metric, queries, scale_for(queries)) {
    float radius_square = 0;
    for (int axis = 0; axis < Axes; ++axis) {
      sides_[axis] = offset(queries.high[axis], axis);
      radius_square = fmaf(sides_[axis], sides_[axis], radius_square);
    }
    set_margin(queries, radius_square);
  }

  // For one query.
  __device__ Lens(const spatial::Metric& metric, const double* query)
      : Lens(metric, {query, query}, RoughScale::below(magnitude(query))) {
    set_margin({query, query}, 0);
  }

  __device__ const Margin& margin() const { return margin_; }
  __device__ const double* origin() const { return origin_; }
  __device__ float rough(double square) const { return scale_.square(square); }
  __device__ Threshold threshold(double square) const { return margin_.around(rough(square)); }

  // The exact metric. It and the rough one stop being periodic, which halves their cost, when set_reach() says that no
  // way round is short enough to be wanted.
  __device__ spatial::Metric metric() const { return {Axes, wraps_, along_, skew_.table()}; }
  // All lanes call this together, as they do the constructors.
  __device__ void set_reach(float reach) {
    wraps_ = may_wrap_ && reach >= margin_.wraps_from();
    if (is_skewed()) skew_.set_reach(reach);
  }

  __device__ RoughPoint<Axes> point(const spatial::TreeView& tree, uint32_t position) const {
    RoughPoint<Axes> point;
    for (int axis = 0; axis < Axes; ++axis)
      point.at[axis] = offset(tree.coordinates[axis * tree.stride + position], axis);
    return point;
  }

  __device__ RoughBox<Axes> box(const spatial::TreeView& tree, uint32_t node) const {
    RoughBox<Axes> box;
    for (int axis = 0; axis < Axes; ++axis) {
      box.low[axis] = offset(tree.low[axis * tree.box_stride + node], axis);
      box.high[axis] = offset(tree.high[axis * tree.box_stride + node], axis);
    }
    return box;
  }

  __device__ RoughBox<Axes> query_box() const {
    RoughBox<Axes> box{};
    for (int axis = 0; axis < Axes; ++axis) box.high[axis] = sides_[axis];
    return box;
  }

  __device__ RoughPoint<Axes> query_centre() const {
    RoughPoint<Axes> centre;
    for (int axis = 0; axis < Axes; ++axis) centre.at[axis] = sides_[axis] / 2;
    return centre;
  }

  // The rest are the functions of spatial::Metric in floats. The first argument must lie in the queries' box.
  template <bool Wraps>
  __device__ float square(const RoughPoint<Axes>& query, const RoughPoint<Axes>& point) const {
    if (Wraps && is_skewed()) {
      const auto length_on = [&](int axis, float by) { return point.at[axis] - query.at[axis] - by; };
      return least_translated(sum_squares([&](int axis) { return length_on(axis, 0); }), length_on);
    }
    return sum_squares([&](int axis) {
      const float difference = query.at[axis] - point.at[axis];
      return Wraps ? rough_image(difference, periods_[axis]) : difference;
    });
  }

  __device__ float square(const RoughPoint<Axes>& query, const RoughPoint<Axes>& point) const {
    return wraps_ ? square<true>(query, point) : square<false>(query, point);
  }

  __device__ float least_square(const RoughBox<Axes>& a, const RoughBox<Axes>& b) const {
    if (!wraps_) return sum_squares([&](int axis) { return gap(a, b, axis); });
    if (is_skewed()) {
      return least_translated(direct_span(a, b), [&](int axis, float by) {
        return fmaxf(fmaxf(b.low[axis] - a.high[axis] - by, a.low[axis] - b.high[axis] + by), 0);
      });
    }
    return sum_squares([&](int axis) { return fminf(gap(a, b, axis), periods_[axis] - span(a, b, axis)); });
  }

  // What a search for the nearest orders boxes by. Translated, the empty corners of boxes in a skewed cell cover many
  // queries, so a share of the direct gap puts the box that really holds them first.
  __device__ float remoteness(const RoughBox<Axes>& box) const {
    const RoughBox<Axes> centre = query_centre().box();
    const float least = least_square(centre, box);
    if (!is_skewed()) return least;
    return fmaf(sum_squares([&](int axis) { return gap(centre, box, axis); }), 0x1p-4F, least);
  }

  __device__ float greatest_square(const RoughBox<Axes>& a, const RoughBox<Axes>& b) const {
    if (!wraps_) return direct_span(a, b);
    if (is_skewed()) {
      return least_translated(direct_span(a, b), [&](int axis, float by) {
        return fmaxf(b.high[axis] - a.low[axis] - by, a.high[axis] - b.low[axis] + by);
      });
    }
    return sum_squares(
        [&](int axis) { return fminf(fminf(span(a, b, axis), periods_[axis] / 2), periods_[axis] - gap(a, b, axis)); });
  }

 private:
  __device__ Lens(const spatial::Metric& metric, spatial::BoxView queries, RoughScale scale)
      : along_(metric.along), may_wrap_(metric.wraps), wraps_(metric.wraps), scale_(scale), skew_(metric) {
    for (int axis = 0; axis < Axes; ++axis) origin_[axis] = queries.low[axis];
  }

  __device__ static uint32_t magnitude(const double* point) {
    uint32_t greatest = 0;
    for (int axis = 0; axis < Axes; ++axis) greatest = larger(greatest, coarse_magnitude(point[axis]));
    return greatest;
  }

  __device__ static RoughScale scale_for(spatial::BoxView queries) {
    double sides[Axes];
    for (int axis = 0; axis < Axes; ++axis) sides[axis] = queries.high[axis] - queries.low[axis];
    return magnitude(sides) != 0 ? RoughScale(magnitude(sides)) : RoughScale::below(magnitude(queries.low));
  }

  __device__ void set_margin(spatial::BoxView queries, float radius_square) {
    if (is_skewed()) {
      margin_ = skew_.start(queries, scale_, radius_square);
      return;
    }
    float period_square = 0;
    float clearance = kRoughInfinity;
    for (int axis = 0; may_wrap_ && axis < Axes; ++axis) {
      const float period = periods_[axis] = scale_.period(along_[axis].period);
      if (period == kRoughInfinity) continue;
      period_square = fmaf(period, period, period_square);
      // A way round passes an edge. Its rounding, and that of these lines, is under 2^-19 of the period.
      const float to_edge = fminf(scale_.length(queries.low[axis]), period - scale_.length(queries.high[axis]));
      clearance = fminf(clearance, fmaxf(to_edge - period * 0x1p-19F, 0));
    }
    margin_ = Margin(Axes, radius_square, period_square, clearance * clearance);
  }

  template <class Length>
  __device__ __forceinline__ static float sum_squares(Length length_on) {
    float sum = 0;
#pragma unroll
    for (int axis = 0; axis < Axes; ++axis) {
      const float length = length_on(axis);
      sum = axis == 0 ? length * length : fmaf(length, length, sum);
    }
    return sum;
  }

  __device__ bool is_skewed() const { return skew_.table() != nullptr; }

  // The least square of length_on(axis, that axis of a translation), over none and those within the reach. Without any,
  // no two of the points have a greater square than `farthest`.
  template <class Length>
  __device__ __forceinline__ float least_translated(float farthest, Length length_on) const {
    float least = sum_squares([&](int axis) { return length_on(axis, 0); });
    if (skew_.is_direct(farthest)) return least;
    skew_.each([&](const float* by) {
      const auto translated = [&](int axis) { return length_on(axis, axis < spatial::kLatticeAxes ? by[axis] : 0); };
      least = fminf(least, sum_squares(translated));
    });
    return least;
  }

  __device__ static float gap(const RoughBox<Axes>& a, const RoughBox<Axes>& b, int axis) {
    return fmaxf(fmaxf(a.low[axis] - b.high[axis], b.low[axis] - a.high[axis]), 0);
  }

  __device__ static float span(const RoughBox<Axes>& a, const RoughBox<Axes>& b, int axis) {
    return fmaxf(a.high[axis] - b.low[axis], b.high[axis] - a.low[axis]);
  }

  __device__ static float direct_span(const RoughBox<Axes>& a, const RoughBox<Axes>& b) {
    return sum_squares([&](int axis) { return span(a, b, axis); });
  }

  __device__ float offset(double value, int axis) const { return scale_.length(value - origin_[axis]); }

  const spatial::Axis* along_;
  bool may_wrap_;
  bool wraps_;
  RoughScale scale_;
  RoughTranslations<Axes> skew_;
  Margin margin_{Axes, 0, 0, 0};
  double origin_[Axes];
  float sides_[Axes] = {};
  float periods_[Axes] = {};
};

}  // namespace zf::cuda
