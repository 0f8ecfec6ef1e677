#include "spatial/space/images.h"

#include <climits>
#include <numeric>

#include "base/parallel.h"
#include "base/system.h"
#include "spatial/space/separation.h"

namespace zf::spatial {
namespace {

// An image has its coordinates here and in a tree, and about this much more for the building of that.
constexpr double kOtherBytesPerImage = 48;

void require_room(double images, int columns) {
  const double bytes = images * (kOtherBytesPerImage + 24.0 * columns);
  if (images <= INT_MAX && bytes <= static_cast<double>(available_host_memory())) return;
  throw ResultSizeError("The radius spans so many cells that the images within it would take " +
                        (bytes < 1e18 ? format_bytes(bytes) : "more than any memory") +
                        (images > INT_MAX ? ", and number over 2,147,483,647" : ", which is more than is free") +
                        ". Use a smaller radius, in the unit of the cell, or images = \"nearest\".");
}

}  // namespace

bool meets_several_images(const Space& space, double reach) {
  double shortest = space.is_skewed() ? space.lattice().shortest : kInfinity;
  for (const Axis axis : space.along()) shortest = smaller(shortest, axis.period);
  return space.wraps() && reach >= shortest * 0.499;
}

// The vectors by which a box or a skewed cell repeats, and the steps along them that keep a point within reach.
class Images::Tiling {
 public:
  struct Steps {
    std::vector<double> first;
    std::vector<double> last;
  };

  Tiling(const Space& space, double reach) : columns_(space.columns()), reach_(reach), quanta_(columns_) {
    const Lattice lattice = space.lattice();
    for (int vector = 0; vector < lattice.rank; ++vector) {
      const double* along = lattice.vectors[vector];
      const double* normal = lattice.normals[vector];
      ways_.push_back({{along, along + columns_}, {normal, normal + columns_}, lattice.heights[vector]});
    }
    for (int axis = 0; axis < columns_; ++axis) {
      if (!space.along()[axis].wraps()) continue;
      Way& way = ways_.emplace_back(Way{std::vector<double>(columns_), std::vector<double>(columns_), 0});
      way.height = way.vector[axis] = space.along()[axis].period;
      way.normal[axis] = 1;
    }
    for (int axis = 0; axis < columns_; ++axis) {
      double farthest = 0;
      for (const Way& way : ways_) farthest += (reach / way.height + 2) * std::fabs(way.vector[axis]);
      if (farthest > 0) quanta_[axis] = std::ldexp(1.0, std::ilogb(smaller(farthest, kGreatestDouble)) - 52);
    }
  }

  // To the axis's common power of two: see images.h.
  double rounded(double value, int axis) const {
    const double quantum = quanta_[axis];
    return std::fabs(value) < quantum * 0x1p52 ? std::rint(value / quantum) * quantum + 0.0 : value;
  }

  // Returns the number of the point's images.
  double find_steps(const Table& points, size_t row, Steps& steps) const {
    steps.first.resize(ways_.size());
    steps.last.resize(ways_.size());
    double count = 1;
    for (size_t way = 0; way < ways_.size(); ++way) {
      double rise = 0;
      for (int axis = 0; axis < columns_; ++axis) rise += ways_[way].normal[axis] * points.at(row, axis);
      // Rounding is far under a thousandth of the cell, wherever distances have any digits.
      const double turns = std::clamp(rise / ways_[way].height, 0.0, 1.0);
      const double beyond = reach_ / ways_[way].height + 1e-3;
      steps.first[way] = std::ceil(-beyond - turns);
      steps.last[way] = std::floor(1 + beyond - turns);
      count *= steps.last[way] - steps.first[way] + 1;
    }
    return count;
  }

  // The place of the point itself among its images.
  static double place_of_unmoved(const Steps& steps) {
    double place = 0;
    for (size_t way = 0; way < steps.first.size(); ++way) {
      place = place * (steps.last[way] - steps.first[way] + 1) - steps.first[way];
    }
    return place;
  }

  // The steps are the digits of an image's place, so that opposite translations lie either side of the point itself.
  void translate(const Steps& steps, uint64_t place, std::vector<double>& translation) const {
    translation.assign(columns_, 0);
    for (size_t way = ways_.size(); way-- > 0;) {
      const auto choices = static_cast<uint64_t>(steps.last[way] - steps.first[way] + 1);
      const double step = steps.first[way] + static_cast<double>(place % choices);
      place /= choices;
      for (int axis = 0; axis < columns_; ++axis) translation[axis] += step * ways_[way].vector[axis];
    }
  }

 private:
  struct Way {
    std::vector<double> vector;
    std::vector<double> normal;
    double height;
  };

  int columns_;
  double reach_;
  std::vector<Way> ways_;
  std::vector<double> quanta_;  // By axis, and 0 where no translation moves a point.
};

Images::Table::Table(const Points& like, size_t count)
    : values(count * like.space.columns()), groups(like.space.has_groups() ? count : 0) {
  points.count = count;
  points.space = Space(std::vector<Axis>(like.space.columns()));
  points.groups = groups.data();
  for (int column = 0; column < like.space.columns(); ++column)
    points.columns.push_back(values.data() + column * count);
}

Images::Table Images::wrapped(Context& context, const Points& points, const Tiling& tiling) {
  Table table(points, points.count);
  parallel_for(context, points.count, 4096, [&](size_t begin, size_t end, int) {
    std::vector<double> point(points.axes());
    for (size_t row = begin; row < end; ++row) {
      if (!points.embed(row, point.data())) throw_bad_coordinate();
      for (int axis = 0; axis < points.space.columns(); ++axis) table.at(row, axis) = tiling.rounded(point[axis], axis);
      if (points.space.has_groups()) table.groups[row] = points.groups[row];
    }
  });
  return table;
}

Images::Images(Context& context, const Points& points, const Points* queries, double reach, Choice choice)
    : unmoved_(points.count) {
  const int columns = points.space.columns();
  const Tiling tiling(points.space, reach);
  Table own = wrapped(context, points, tiling);
  const auto skipped = [&](const Tiling::Steps& steps) {
    return choice == kAll ? 0 : Tiling::place_of_unmoved(steps) + 1;
  };

  const HostArray<double> starts(points.count + 1);
  starts[0] = 0;
  parallel_for(context, points.count, 4096, [&](size_t begin, size_t end, int) {
    Tiling::Steps steps;
    for (size_t row = begin; row < end; ++row) {
      const double count = tiling.find_steps(own, row, steps);
      starts[row + 1] = count < kInfinity ? count - skipped(steps) : count;
    }
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  require_room(starts[points.count], columns);

  images_ = Table(points, static_cast<size_t>(starts[points.count]));
  rows_ = HostArray<uint32_t>(images_.points.count);
  // By images rather than by points, since a single point may have them all.
  parallel_for(context, rows_.size(), 4096, [&](size_t begin, size_t end, int) {
    Tiling::Steps steps;
    std::vector<double> translation;
    size_t row = std::upper_bound(starts.begin(), starts.end(), static_cast<double>(begin)) - starts.begin() - 1;
    for (size_t image = begin; image < end; ++row) {
      tiling.find_steps(own, row, steps);
      const auto unmoved = static_cast<uint64_t>(Tiling::place_of_unmoved(steps));
      auto place = static_cast<uint64_t>(static_cast<double>(image) - starts[row] + skipped(steps));
      for (; image < smaller(end, static_cast<size_t>(starts[row + 1])); ++image, ++place) {
        tiling.translate(steps, place, translation);
        for (int axis = 0; axis < columns; ++axis) {
          images_.at(image, axis) = own.at(row, axis) + tiling.rounded(translation[axis], axis);
        }
        rows_[image] = static_cast<uint32_t>(row);
        if (place == unmoved) unmoved_[row] = static_cast<uint32_t>(image);
        if (points.space.has_groups()) images_.groups[image] = own.groups[row];
      }
    }
  });
  queries_ = queries != nullptr ? wrapped(context, *queries, tiling) : std::move(own);
  if (!points.space.has_groups()) return;
  separate_groups(context, images_.points, &queries_.points, points.space.group_count());
}

}  // namespace zf::spatial
