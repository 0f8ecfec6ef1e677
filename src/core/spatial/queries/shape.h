// The Reducer of zshape(): the principal axes and the normal of each point's neighbourhood, in up to 8 columns.
//
// Neighbours are taken as offsets from the query, which keeps the digits of points that are far from the origin. Those
// of a list come in order, and are added as doubles. Those within a radius do not, and are added as integers.
#pragma once

#include "spatial/queries/offset_sums.h"
#include "spatial/queries/principal_axes.h"
#include "spatial/queries/reducer.h"

namespace zf::spatial {

// The azimuthal equidistant map about the point of the globe that lies above a mean position.
class LocalMap {
 public:
  LocalMap() = default;

  // `mean` is an offset from the unit vector `origin`.
  ZF_HD LocalMap(const double* origin, const double* mean) {
    double up[3];
    for (int axis = 0; axis < 3; ++axis) up[axis] = origin[axis] + mean[axis];
    // Copies of one point must lie exactly at the centre.
    const bool is_on_surface = mean[0] == 0 && mean[1] == 0 && mean[2] == 0;
    const double height = is_on_surface ? 1 : sqrt(up[0] * up[0] + up[1] * up[1] + up[2] * up[2]);
    for (int axis = 0; axis < 3; ++axis) {
      up[axis] /= height;
      centre_[axis] = up[axis] - origin[axis];
    }
    latitude_ = {up[2], sqrt(up[0] * up[0] + up[1] * up[1])};
    longitude_ = {0, 1};
    if (latitude_.cosine > 0) longitude_ = {up[1] / latitude_.cosine, up[0] / latitude_.cosine};
  }

  // Turns an offset from the origin into metres east and north of the centre, and a 0.
  ZF_HD void lay(double* offset) const {
    const double x = offset[0] - centre_[0];
    const double y = offset[1] - centre_[1];
    const double z = offset[2] - centre_[2];
    const double east = longitude_.cosine * y - longitude_.sine * x;
    const double north = latitude_.cosine * z - latitude_.sine * (longitude_.cosine * x + longitude_.sine * y);
    const double flat = sqrt(east * east + north * north);
    const double stretch = flat == 0 ? 0 : chord_to_metres(sqrt(x * x + y * y + z * z)) / flat;
    offset[0] = east * stretch;
    offset[1] = north * stretch;
    offset[2] = 0;
  }

 private:
  double centre_[3] = {};
  SineCosine longitude_{};
  SineCosine latitude_{};
};

template <int MostAxes>
struct Shape : ReducerDefaults {
  static constexpr bool kFoldsListsItself = true;
  static constexpr int kFewestAxes = MostAxes == 3 ? 1 : 4;
  static constexpr bool kRunsInAtlas = false;

  struct State {
    double origin[MostAxes] = {};
    LocalMap map;
    OffsetSums<MostAxes> sums;
  };

  int axes = 0;  // Of the results.
  bool is_globe = false;
  Axis along[MostAxes];
  Lattice lattice;
  // The caller's columns, or unit vectors on the globe. Any further ones are null, here and below.
  const double* coordinates[MostAxes] = {};
  const double* origins[MostAxes] = {};  // The same by query. Only a radius needs them.
  // Within a radius on the globe, a first round finds only the mean offsets, and a second draws its maps about them.
  double* found_means[3] = {};
  const double* means[3] = {};
  double* lengths[MostAxes] = {};
  double* normal[MostAxes] = {};

  ZF_HD void fold_list(uint32_t query, Span<const int32_t> to) const {
    double origin[MostAxes] = {};
    double offset[MostAxes] = {};
    double mean[MostAxes] = {};
    double extent = 0;
    read(coordinates, query, origin);
    for (const int32_t row : to) {
      measure(origin, row - 1, offset);
      for (int axis = 0; axis < width(); ++axis) {
        mean[axis] += offset[axis];
        extent = larger(extent, fabs(offset[axis]));
      }
    }
    const auto count = static_cast<uint32_t>(to.size());
    for (int axis = 0; axis < width(); ++axis) mean[axis] /= count;
    const LocalMap map = on_globe() ? LocalMap(origin, mean) : LocalMap();
    const double scale = scale_for(extent);
    Covariance<MostAxes> covariance;
    for (const int32_t row : to) {
      measure(origin, row - 1, offset);
      if (on_globe()) map.lay(offset);
      for (int axis = 0; axis < width(); ++axis) {
        offset[axis] = (on_globe() ? offset[axis] : offset[axis] - mean[axis]) * scale;
        for (int other = 0; other <= axis; ++other) covariance.cells[axis][other] += offset[axis] * offset[other];
      }
    }
    describe(query, count, covariance, scale);
  }

  ZF_HD State start(uint32_t query) const {
    State state;
    start_in(state, query);
    return state;
  }

  ZF_HD void start_in(State& state, uint32_t query) const {
    read(origins, query, state.origin);
    if (has_maps()) {
      const double mean[3] = {means[0][query], means[1][query], means[2][query]};
      state.map = LocalMap(state.origin, mean);
    }
  }

  ZF_HD void pair(State& state, const Pair& pair) const {
    double offset[MostAxes] = {};
    measure(state.origin, pair.row, offset);
    if (has_maps()) state.map.lay(offset);
    state.sums.add(offset, width());
  }

  ZF_HD void merge(State& state, const State& other) const { state.sums.merge(other.sums, width()); }

  // The query is one of the points, so its offset of 0 keeps the mean from dwarfing the spread.
  ZF_HD void finish(uint32_t query, const State& state) const {
    const OffsetSums<MostAxes>& sums = state.sums;
    if (finds_means()) {
      for (int axis = 0; axis < 3; ++axis) found_means[axis][query] = sums.sum(axis) / sums.count() / sums.scale();
      return;
    }
    double mean[MostAxes] = {};
    Covariance<MostAxes> covariance;
    for (int axis = 0; axis < width(); ++axis) {
      if (!has_maps()) mean[axis] = sums.sum(axis) / sums.count();
      for (int other = 0; other <= axis; ++other) {
        covariance.cells[axis][other] = sums.products(axis, other) - sums.sum(axis) * mean[other];
      }
    }
    if (!sums.is_finite()) covariance.cells[0][0] = kInfinity;
    describe(query, sums.count(), covariance, sums.scale());
  }

  std::vector<Column> columns() {
    std::vector<Column> all;
    for (const double*& column : coordinates) all.emplace_back(Column::kOfPoints, column);
    for (const double*& column : origins) all.emplace_back(Column::kOfQueries, column);
    for (const double*& column : means) all.emplace_back(Column::kOfQueries, column);
    for (double*& column : found_means) all.emplace_back(Column::kResult, column);
    for (double*& column : lengths) all.emplace_back(Column::kResult, column);
    for (double*& column : normal) all.emplace_back(Column::kResult, column);
    return all;
  }
  double pair_nanoseconds() const { return (is_globe ? 40 : 0) + (origins[0] != nullptr ? 4 : 2) * axes * axes; }

 private:
  // Loops of a fixed length keep a GPU's work in registers. For more than three axes they would be too much code.
  ZF_HD int width() const { return MostAxes == 3 ? 3 : axes; }
  ZF_HD bool on_globe() const { return MostAxes == 3 && is_globe; }
  ZF_HD bool is_skewed() const { return MostAxes == kLatticeAxes && lattice.rank > 0; }
  ZF_HD bool finds_means() const { return on_globe() && found_means[0] != nullptr; }
  ZF_HD bool has_maps() const { return on_globe() && means[0] != nullptr; }

  ZF_HD void read(const double* const* from, uint32_t row, double* point) const {
    for (int axis = 0; axis < width(); ++axis)
      point[axis] = from[axis] != nullptr ? along[axis].wrap(from[axis][row]) : 0;
    if (is_skewed()) lattice.wrap(point);
  }

  ZF_HD void measure(const double* origin, uint32_t row, double* offset) const {
    read(coordinates, row, offset);
    for (int axis = 0; axis < width(); ++axis) offset[axis] = along[axis].nearest_offset(origin[axis], offset[axis]);
    if (is_skewed()) lattice.shorten(offset);
  }

  // `covariance` has the sums of products of the deviations, each of which was multiplied by `scale`.
  ZF_HD void describe(uint32_t query, uint32_t count, Covariance<MostAxes>& covariance, double scale) const {
    const double missing = bit_cast<double>(kMissingRealBits);
    bool is_finite = true;
    for (int axis = 0; axis < width(); ++axis) is_finite &= fabs(covariance.cells[axis][axis]) < kInfinity;
    if (is_finite) covariance.diagonalise(width());
    // Each axis is put in its place among those before it. The axes that only make up the width come last.
    double variances[MostAxes] = {};
    double least[MostAxes] = {};
    for (int axis = 0; axis < width(); ++axis) {
      variances[axis] = axis < axes ? covariance.cells[axis][axis] / count : -kInfinity;
      if (axis < axes && (axis == 0 || variances[axis] <= variances[larger(axis - 1, 0)])) {
        for (int other = 0; other < width(); ++other) least[other] = covariance.directions[axis][other];
      }
      for (int place = axis; place > 0; --place) {
        const double lesser = smaller(variances[place - 1], variances[place]);
        variances[place - 1] = larger(variances[place - 1], variances[place]);
        variances[place] = lesser;
      }
    }
    bool is_defined = is_finite;
    for (int axis = 1; axis < width(); ++axis) {
      if (axis == axes - 1) is_defined &= has_normal(axes, count, variances[axis], variances[axis - 1], variances[0]);
    }
    orient(least, width());
    for (int axis = 0; axis < width(); ++axis) {
      if (axis >= axes) continue;
      lengths[axis][query] = is_finite ? axis_length(axis, count, variances[axis], scale) : missing;
      normal[axis][query] = is_defined ? least[axis] : missing;
    }
  }
};

}  // namespace zf::spatial
