// zshape() and zlof(), for R. Above 8 columns the device finds the neighbours, and Eigen their principal axes.
#include <Eigen/Eigenvalues>

#include "api/neighbourhoods.h"
#include "glue_points.h"

namespace {

using Rcpp::Named;
using zf::Span;
using zf::glue::allocate;
using zf::spatial::Points;

// One thread takes a good part of a second over a matrix of this side.
constexpr size_t kLargestMatrix = 512;

// The eigenvalues of a symmetric matrix whose largest cells are near 1, and the vector of the least. Eigen's own way to
// three diagonals sets off false warnings in GCC, and is slow to compile.
class Spectrum {
 public:
  // Reads the lower triangle.
  Spectrum(const Eigen::MatrixXd& lower, bool wants_vector) : cells_(lower.selfadjointView<Eigen::Lower>()) {
    Eigen::VectorXd beside(cells_.rows() - 1);
    for (Eigen::Index column = 0; column < beside.size(); ++column) beside[column] = reflect(column);
    solver_.computeFromTridiagonal(cells_.diagonal(), beside,
                                   wants_vector ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  }

  bool has_converged() const { return solver_.info() == Eigen::Success; }
  const Eigen::VectorXd& ascending() const { return solver_.eigenvalues(); }

  Eigen::VectorXd least_vector() const {
    Eigen::VectorXd vector = solver_.eigenvectors().col(0);
    for (Eigen::Index rest = 1; rest < vector.size(); ++rest) {
      const auto mirror = cells_.col(vector.size() - 1 - rest).tail(rest);
      vector.tail(rest) -= 2 * mirror.dot(vector.tail(rest)) * mirror;
    }
    return vector;
  }

 private:
  // Householder's step, which leaves one cell below a column's diagonal. Returns that, and keeps the mirror there.
  double reflect(Eigen::Index column) {
    const Eigen::Index rest = cells_.rows() - 1 - column;
    auto mirror = cells_.col(column).tail(rest);
    const double left = mirror[0] > 0 ? -mirror.norm() : mirror.norm();
    // The squares of shorter ones would lose their digits.
    if (std::fabs(left) < 1e-100) {
      mirror.setZero();
      return 0;
    }
    mirror[0] -= left;
    mirror /= mirror.norm();
    auto corner = cells_.bottomRightCorner(rest, rest);
    Eigen::VectorXd image = Eigen::VectorXd::Zero(rest);
    for (Eigen::Index at = 0; at < rest; ++at) image += 2 * mirror[at] * corner.col(at);
    image -= mirror.dot(image) * mirror;
    for (Eigen::Index at = 0; at < rest; ++at) corner.col(at) -= mirror[at] * image + image[at] * mirror;
    return left;
  }

  Eigen::MatrixXd cells_;
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver_;
};

class WideShapes {
 public:
  WideShapes(const Points& points, const zf::api::ShapeColumns& results)
      : points_(points), results_(results), axes_(points.axes()) {}

  void check_size(size_t members) const {
    if (std::min<size_t>(members, axes_) <= kLargestMatrix) return;
    throw zf::InputError("A neighbourhood has " + std::to_string(members) + " points in " + std::to_string(axes_) +
                         " columns, and one of the two must be at most " + std::to_string(kLargestMatrix) +
                         ". Use a smaller `k` or `radius`, or choose columns with `coords`.");
  }

  // The point's own row comes first.
  void describe(Span<const uint32_t> rows) const {
    const auto count = static_cast<uint32_t>(rows.size());
    Eigen::VectorXd offset(axes_);
    Eigen::VectorXd mean = Eigen::VectorXd::Zero(axes_);
    double extent = 0;
    for (const uint32_t row : rows) {
      measure(rows[0], row, offset);
      mean += offset;
      extent = std::max(extent, offset.cwiseAbs().maxCoeff());
    }
    mean /= count;
    const double scale = zf::scale_for(extent);
    const auto deviation = [&](uint32_t member) -> const Eigen::VectorXd& {
      measure(rows[0], rows[member], offset);
      return offset = (offset - mean) * scale;
    };
    // The products of a few points with each other have the same eigenvalues as those of their many columns.
    const bool is_few = count < static_cast<uint32_t>(axes_);
    const int side = is_few ? static_cast<int>(count) : axes_;
    Eigen::MatrixXd products = Eigen::MatrixXd::Zero(side, side);
    Eigen::MatrixXd kept(axes_, is_few ? count : 0);
    for (uint32_t member = 0; member < count; ++member) {
      const Eigen::VectorXd& own = deviation(member);
      if (is_few) {
        kept.col(member) = own;
        for (uint32_t other = 0; other <= member; ++other) products(member, other) = own.dot(kept.col(other));
      } else {
        for (int axis = 0; axis < axes_; ++axis)
          products.col(axis).tail(axes_ - axis) += own[axis] * own.tail(axes_ - axis);
      }
    }
    write(rows[0], count, products / count, scale);
  }

 private:
  void measure(uint32_t from, uint32_t to, Eigen::VectorXd& offset) const {
    for (int axis = 0; axis < axes_; ++axis) {
      const zf::spatial::Axis along = points_.space.along()[axis];
      const double* column = points_.columns[axis];
      offset[axis] = along.nearest_offset(along.wrap(column[from]), along.wrap(column[to]));
    }
  }

  void write(uint32_t row, uint32_t count, const Eigen::MatrixXd& covariance, double scale) const {
    const auto side = static_cast<int>(covariance.rows());
    for (int axis = 0; axis < axes_; ++axis) results_.lengths[axis][row] = results_.normal[axis][row] = NA_REAL;
    if (!covariance.allFinite()) return;
    const Spectrum spectrum(covariance, side == axes_);
    if (!spectrum.has_converged()) return;
    const Eigen::VectorXd& ascending = spectrum.ascending();
    for (int axis = 0; axis < axes_; ++axis) {
      const double variance = axis < side ? ascending[side - 1 - axis] : 0;
      results_.lengths[axis][row] = zf::spatial::axis_length(axis, count, variance, scale);
    }
    if (side < axes_ || !zf::spatial::has_normal(axes_, count, ascending[0], ascending[1], ascending[side - 1])) return;
    Eigen::VectorXd normal = spectrum.least_vector();
    zf::spatial::orient(normal.data(), axes_);
    for (int axis = 0; axis < axes_; ++axis) results_.normal[axis][row] = normal[axis];
  }

  const Points& points_;
  const zf::api::ShapeColumns& results_;
  int axes_;
};

}  // namespace

// `k` is 0 for a radius. `directions` names the columns of the normal.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_shape(const Rcpp::List& x, int k, double radius, SEXP directions, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  // Shapes are measured in the columns as they were given. The search may have more axes, which keep groups apart.
  const Points rows = zf::glue::view_points(x);
  const zf::glue::Sets sets(run, x);
  const int axes = rows.space.columns();
  zf::glue::require_host_memory(16.0 * axes * static_cast<double>(rows.count), "Choose fewer columns with `coords`.");
  Rcpp::List lengths(axes);
  const Rcpp::RObject normal = zf::glue::allocate_matrix(rows.count, axes, directions);
  zf::api::ShapeColumns results;
  for (int axis = 0; axis < axes; ++axis) {
    lengths[axis] = allocate(REALSXP, rows.count);
    results.lengths.push_back(REAL(lengths[axis]));
    results.normal.push_back(REAL(normal) + axis * rows.count);
  }
  const zf::api::Neighbourhoods around{sets.points, static_cast<uint32_t>(k), radius};
  if (zf::api::can_find_shapes(around, rows)) {
    zf::api::find_shapes(run, around, rows, results);
  } else {
    const WideShapes wide(rows, results);
    zf::api::each_neighbourhood(
        run, around, [&](size_t most) { wide.check_size(most); },
        [&](Span<const uint32_t> members) { wide.describe(members); });
  }
  return Rcpp::List::create(Named("axes") = lengths, Named("normal") = normal);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_lof(const Rcpp::List& x, int k, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const zf::glue::Sets sets(run, x);
  const size_t count = sets.points.count;
  zf::glue::require_host_memory(24 * static_cast<double>(count));
  const Rcpp::RObject factor = allocate(REALSXP, count);
  const Rcpp::RObject reach = allocate(REALSXP, count);
  const Rcpp::RObject piled = allocate(REALSXP, count);
  zf::api::find_outliers(run, sets.points, k, {REAL(factor), REAL(reach), REAL(piled)});
  const bool has_piles = std::any_of(REAL(piled), REAL(piled) + count, [](double share) { return share > 0; });
  return Rcpp::List::create(Named("factor") = factor, Named("reach") = reach,
                            Named("piled") = has_piles ? SEXP{piled} : R_NilValue);
}
