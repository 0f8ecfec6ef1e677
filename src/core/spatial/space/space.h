// Where the caller's points lie: in open space, a periodic box, a skewed cell, on the globe, or as normalised rows.
//
// Searches never see a Space. It embeds each row in flat axes, on which a Metric gives squared distances, and its Ruler
// turns those into the caller's lengths. So a new space needs only an embedding and a ruler here. If it is periodic in
// a new way, then Metric must learn that too, and so must its copies in cpu/spatial/tiles_body.h and
// cuda/spatial/lens.cuh.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "spatial/space/metric.h"
#include "spatial/space/normalised.h"
#include "spatial/space/sphere.h"

namespace zf::spatial {

enum class Surface : uint8_t { kFlat, kGlobe, kCosine, kCorrelation };

ZF_HD bool is_normalised(Surface surface) { return surface == Surface::kCosine || surface == Surface::kCorrelation; }

// The distance between embedded points that are `length` apart, to within rounding.
ZF_HD double straight_length(Surface surface, double length) {
  if (is_normalised(surface)) return sqrt(2 * length);
  return surface == Surface::kGlobe ? metres_to_chord(length) : length;
}

// Keeps groups of rows apart, by further axes on which a group's points all have one place: the digits of its number,
// times a gap. Within a group those axes add exactly 0 to a square. The gap is half as much again as any distance
// within a group, and the Ruler holds every limit in between, so no search meets another group.
struct Separation {
  int axes = 0;
  uint32_t base = 0;
  double gap = kInfinity;
  uint32_t groups = 0;

  double longest_limit() const { return gap * 0.8; }

  ZF_HD void place(uint32_t number, double* digits) const {
    for (int axis = 0; axis < axes; ++axis, number /= base) digits[axis] = (number % base) * gap;
  }
};

// Turns rows into the coordinates that searches work on. Its pointers are to a backend's memory.
struct Embedding {
  const double* const* columns;
  const Axis* along;
  int column_count;
  int axes;  // With those of the separation, and any that pad them.
  Surface surface;
  Separation separation;
  const int32_t* groups;  // From 1, if there is a separation.
  Lattice lattice;

  // Writes a row's coordinates: wrapped, on the unit sphere, without -0, and infinite if they are not valid.
  ZF_HD void embed(size_t row, double* point) const {
    const int own_axes = surface == Surface::kGlobe ? 3 : column_count;
    if (separation.axes > 0) separation.place(groups[row] - 1, point + own_axes);
    for (int axis = own_axes + separation.axes; axis < axes; ++axis) point[axis] = 0;
    if (surface == Surface::kGlobe) {
      const bool valid = is_finite(columns[0][row]) && fabs(columns[1][row]) <= 90;
      unit_vector(valid ? columns[0][row] : 0, valid ? columns[1][row] : 0, point);
      for (int axis = 0; axis < 3; ++axis) point[axis] = valid ? point[axis] + 0.0 : kInfinity;
      return;
    }
    if (is_normalised(surface)) {
      if (normalise(columns, column_count, row, surface == Surface::kCorrelation, point)) return;
      for (int axis = 0; axis < column_count; ++axis) point[axis] = kInfinity;
      return;
    }
    if (lattice.rank > 0) return wrap_into_cell(row, point);
    for (int axis = 0; axis < column_count; ++axis) {
      const double value = columns[axis][row];
      if (along[axis].holds_bits(bit_cast<uint64_t>(value))) {
        point[axis] = value;
      } else {
        point[axis] = is_finite(value) ? along[axis].wrap(value) + 0.0 : kInfinity;
      }
    }
  }

 private:
  ZF_HD static bool is_finite(double value) { return fabs(value) < kInfinity; }

  ZF_HD void wrap_into_cell(size_t row, double* point) const {
    double within[kLatticeAxes];
    for (int axis = 0; axis < kLatticeAxes; ++axis) within[axis] = axis < column_count ? columns[axis][row] : 0;
    lattice.wrap(within);
    for (int axis = 0; axis < kLatticeAxes; ++axis) {
      if (axis < column_count) point[axis] = is_finite(within[axis]) ? within[axis] + 0.0 : kInfinity;
    }
  }
};

// Turns squared distances between scaled coordinates into the lengths that the caller sees.
struct Ruler {
  double unscale;
  Surface surface;
  bool in_squares = false;     // Lengths are the squares themselves.
  double ceiling = kInfinity;  // No limit is above this square: see Separation.

  // For a search whose results are to stay squares.
  static Ruler of_squares() { return {1, Surface::kFlat, true}; }

  ZF_HD double length(double square) const {
    if (in_squares) return square;
    if (is_normalised(surface)) return smaller(square * unscale * unscale * 0.5, 2.0);
    const double straight = sqrt(square) * unscale;
    return surface == Surface::kGlobe ? chord_to_metres(straight) : straight;
  }

  // The greatest square whose length is at most `limit`, but no more than the ceiling. A negative limit gives -1, which
  // no square is within.
  ZF_HD double square_within(double limit) const {
    if (limit < 0) return -1;
    if (length(ceiling) <= limit) return ceiling;
    // Lengths are monotone in the square, and positive doubles in their bits. A guess spares most of the halving.
    const double straight = straight_length(surface, limit) / unscale;
    const auto guess = bit_cast<uint64_t>(in_squares ? limit : straight * straight);
    uint64_t within = 0;
    auto beyond = bit_cast<uint64_t>(kInfinity);
    const auto narrow = [&](uint64_t bits) {
      if (within < bits && bits < beyond) (length(bit_cast<double>(bits)) <= limit ? within : beyond) = bits;
    };
    narrow(guess - 16);
    narrow(guess + 16);
    while (beyond - within > 1) narrow(within + (beyond - within) / 2);
    return bit_cast<double>(within);
  }
};

class Space {
 public:
  Space() = default;
  // A box, or open space if no axis wraps.
  explicit Space(std::vector<Axis> along) : along_(std::move(along)) {}
  // A skewed cell in two or three columns.
  static Space skewed(int columns, const Lattice& lattice);
  // Rows are longitude and latitude in degrees, and lengths are great-circle metres.
  static Space globe();
  // Lengths are 1 less the cosine or the correlation of two rows, as `surface` says.
  static Space normalised(int columns, Surface surface);
  // The same with the axes that keep groups apart.
  Space separated(Separation separation) const;

  Surface surface() const { return surface_; }
  int columns() const { return surface_ == Surface::kGlobe ? 2 : axes() - separation_.axes; }
  bool has_groups() const { return separation_.axes > 0; }
  uint32_t group_count() const { return separation_.groups; }
  // The axes of embedded points.
  int axes() const { return static_cast<int>(along_.size()); }
  const std::vector<Axis>& along() const { return along_; }
  bool wraps() const {
    return is_skewed() || std::any_of(along_.begin(), along_.end(), [](Axis axis) { return axis.wraps(); });
  }
  bool is_skewed() const { return translations_ != nullptr; }
  // Null, and of rank 0, unless it is.
  const Translations* translations() const { return translations_.get(); }
  Lattice lattice() const { return is_skewed() ? translations_->lattice : Lattice{}; }
  // Kernels exist for 2, 3, 4, 6 and 8 axes. Axes of zeros make up the number, and change no distance.
  int padded_axes() const {
    if (is_skewed()) return kSkewedTreeAxes;
    return axes() == 3 || axes() > kMaxTreeAxes ? axes() : axes() + axes() % 2;
  }
  bool operator==(const Space& other) const;

  // The flat space of the embedded points once they are scaled, with open axes added to make up `axes`.
  Space embedded(int axes, double scale) const;

  // `along` is a backend's copy of along().
  Embedding embedding(const double* const* addresses, const int32_t* groups, const Axis* along, int axes) const {
    return {addresses, along, columns(), axes, surface_, separation_, groups, is_embedded_ ? Lattice{} : lattice()};
  }
  // Likewise for `translations`, which only a skewed cell needs.
  Metric metric(const Axis* along, const Translations* translations = nullptr) const {
    return {axes(), wraps(), along, is_skewed() ? translations : nullptr};
  }
  Metric host_metric() const { return metric(along_.data(), translations()); }
  Ruler ruler(double scale, bool in_squares = false) const {
    const double longest = separation_.longest_limit() * scale;
    return {1 / scale, surface_, in_squares, longest * longest};
  }

  double straight(double length) const { return straight_length(surface_, length); }
  // The longest way once round an axis, or across a skewed cell, or 0 if nothing wraps.
  double longest_turn() const;
  // More than rounding can take off a way round any one axis.
  double wrap_error() const { return longest_turn() * 0x1p-50; }

 private:
  std::vector<Axis> along_;
  Surface surface_ = Surface::kFlat;
  Separation separation_;
  std::shared_ptr<const Translations> translations_;
  // Wrapping into a skewed cell rounds, so a second time could move a point that lies on a face.
  bool is_embedded_ = false;
};

}  // namespace zf::spatial
