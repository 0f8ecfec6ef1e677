// The catalogue of groups, for R. The sums come from the device; the principal axes are found here, with Eigen.
#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

#include <optional>

#include "api/catalogue.h"
#include "base/parallel.h"
#include "glue_mpi.h"
#include "glue_points.h"
#include "mpi/catalogue.h"

namespace {

using Rcpp::Named;
using zf::glue::allocate;
using zf::spatial::CatalogueColumns;
using zf::spatial::CatalogueInput;
using zf::spatial::kMaxTreeAxes;
using zf::spatial::triangle_size;

void require_sound(bool holds) {
  if (!holds) throw zf::InputError("The groups are damaged: they do not fit their points.");
}

const double* column_of(SEXP values, size_t count) {
  require_sound(zf::glue::is_vector_of(values, REALSXP, count));
  return REAL_RO(values);
}

uint32_t count_groups(zf::Context& context, const int* group, size_t count) {
  std::vector<uint32_t> highest(context.threads);
  zf::parallel_for(context, count, size_t{1} << 18, [&](size_t begin, size_t end, int worker) {
    uint32_t own = highest[worker];
    // As unsigned numbers, those that are negative are too high; and 0 is made so.
    for (size_t row = begin; row < end; ++row) {
      const auto number = static_cast<uint32_t>(group[row] == 0 ? -1 : group[row]);
      own = std::max(own, group[row] == NA_INTEGER ? 0 : number);
    }
    highest[worker] = own;
  });
  const uint32_t groups = *std::max_element(highest.begin(), highest.end());
  require_sound(groups <= count);
  return groups;
}

// New R vectors of one double per group.
struct RealColumns {
  Rcpp::List vectors;
  std::vector<double*> data;

  RealColumns(size_t columns, size_t groups) : vectors(columns) {
    for (size_t column = 0; column < columns; ++column) {
      vectors[column] = allocate(REALSXP, groups);
      data.push_back(REAL(vectors[column]));
    }
  }
};

// A shape as a symmetric matrix, padded with zeros.
template <class Matrix>
Matrix unfold(const double* shape, int axes, int size) {
  Matrix matrix = Matrix::Zero(size, size);
  for (int row = 0; row < axes; ++row) {
    for (int column = 0; column <= row; ++column) matrix(row, column) = matrix(column, row) = *shape++;
  }
  return matrix;
}

// Writes the largest `count` eigenvalues of a shape, largest first.
void largest_eigenvalues(const double* shape, int axes, int count, double* values) {
  if (axes <= 3) {
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(unfold<Eigen::Matrix3d>(shape, axes, 3),
                                                                Eigen::EigenvaluesOnly);
    for (int axis = 0; axis < count; ++axis) values[axis] = std::max(0.0, solver.eigenvalues()[2 - axis]);
    return;
  }
  // A covariance's eigenvalues are its singular values, whose solver is far quicker to compile at any size.
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMaxTreeAxes, kMaxTreeAxes>;
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> solver(unfold<Matrix>(shape, axes, axes));
  std::copy_n(solver.singularValues().data(), count, values);
}

void principal_axes(zf::Context& context, const CatalogueColumns& found, const zf::spatial::Shapes& shapes,
                    size_t groups, const std::vector<double*>& lengths) {
  const auto axes = static_cast<int>(found.centre.size());
  const auto describe = [&](size_t group) {
    // m points span at most m - 1 axes. The rest are exactly 0, and most groups, being pairs or less, need no solver.
    const int spanned = std::min(found.size[group] - 1, static_cast<int>(lengths.size()));
    const double r_rms = found.r_rms[group];
    std::array<double, kMaxTreeAxes> shares{1};
    if (spanned > 1 && r_rms > 0) {
      largest_eigenvalues(&shapes[group * triangle_size(axes)], axes, spanned, shares.data());
    }
    for (size_t axis = 0; axis < lengths.size(); ++axis) {
      lengths[axis][group] = r_rms > 0 ? r_rms * std::sqrt(shares[axis]) : r_rms;
    }
  };
  const size_t plural = shapes.size() / triangle_size(axes);
  zf::parallel_for(context, plural, 2048, [&](size_t begin, size_t end, int) {
    for (size_t group = begin; group < end; ++group) describe(group);
  });
  // A huge page each, so that no two threads wait for the same one.
  zf::parallel_for(context, groups - plural, size_t{1} << 18, [&](size_t begin, size_t end, int) {
    for (double* column : lengths)
      std::copy(found.r_rms + plural + begin, found.r_rms + plural + end, column + plural + begin);
  });
}

// Turns unit vectors into longitude and latitude, in the first two columns.
void to_degrees(zf::Context& context, const std::vector<double*>& centre, size_t groups) {
  constexpr double kDegree = zf::spatial::kPi / 180;
  zf::parallel_each(context, groups, [&](size_t group) {
    const double x = centre[0][group];
    const double y = centre[1][group];
    if (std::isnan(x)) return;
    centre[0][group] = std::atan2(y, x) / kDegree;
    centre[1][group] = std::atan2(centre[2][group], std::hypot(x, y)) / kDegree;
  });
}

// The input without its groups.
CatalogueInput view_input(const Rcpp::List& x, SEXP weights, const Rcpp::List& values) {
  CatalogueInput input{zf::glue::view_points(x), nullptr, 0, nullptr, {}};
  require_sound(input.points.axes() <= kMaxTreeAxes);
  if (!Rf_isNull(weights)) input.weights = column_of(weights, input.points.count);
  for (SEXP column : values) input.values.push_back(column_of(column, input.points.count));
  return input;
}

class Catalogue {
 public:
  Catalogue(const CatalogueInput& input, size_t groups)
      : groups_(checked(input, groups)),
        lonlat_(input.points.space.surface() == zf::spatial::Surface::kGlobe),
        size_(allocate(INTSXP, groups)),
        scalars_(3, groups),
        centre_(input.points.axes(), groups),
        axes_(input.points.columns.size(), groups),
        moments_(2 * input.values.size(), groups) {}

  CatalogueColumns columns() const {
    CatalogueColumns found{INTEGER(size_), scalars_.data[0], centre_.data, scalars_.data[1], scalars_.data[2], {}, {}};
    for (size_t value = 0; value < moments_.data.size(); value += 2) {
      found.means.push_back(moments_.data[value]);
      found.deviations.push_back(moments_.data[value + 1]);
    }
    return found;
  }

  Rcpp::List finish(zf::Context& context, const zf::spatial::Shapes& shapes) {
    principal_axes(context, columns(), shapes, groups_, axes_.data);
    if (lonlat_) {
      to_degrees(context, centre_.data, groups_);
      centre_.vectors.erase(2);
    }
    return Rcpp::List::create(Named("size") = size_, Named("mass") = scalars_.vectors[0],
                              Named("centre") = centre_.vectors, Named("r_rms") = scalars_.vectors[1],
                              Named("r_max") = scalars_.vectors[2], Named("axes") = axes_.vectors,
                              Named("values") = moments_.vectors);
  }

 private:
  static size_t checked(const CatalogueInput& input, size_t groups) {
    const size_t columns = 5 + 2 * (input.points.columns.size() + input.values.size());
    zf::glue::require_host_memory(8.0 * static_cast<double>(groups * columns),
                                  "Leave out small groups with `min_size`, or give fewer `values`.");
    return groups;
  }

  size_t groups_;
  bool lonlat_;
  Rcpp::RObject size_;
  RealColumns scalars_, centre_, axes_, moments_;
};

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_catalogue(const Rcpp::List& x, SEXP group, SEXP weights, const Rcpp::List& values,
                         const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  CatalogueInput input = view_input(x, weights, values);
  require_sound(zf::glue::is_vector_of(group, INTSXP, input.points.count));
  input.group = INTEGER_RO(group);
  input.groups = count_groups(run, input.group, input.points.count);
  Catalogue catalogue(input, input.groups);
  return catalogue.finish(run, zf::api::catalogue(run, input, catalogue.columns()));
}

// As cpp_catalogue(), with the groups' numbers too.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_catalogue_across(const Rcpp::List& x, SEXP group, SEXP size, SEXP weights, const Rcpp::List& values,
                                const Rcpp::List& processes, const Rcpp::List& settings) {
  using zf::glue::view_numbers;
  zf::glue::Run run(settings);
  zf::mpi::Communicator world = zf::glue::join_world(run, processes);
  const CatalogueInput input = view_input(x, weights, values);
  require_sound(static_cast<size_t>(Rf_xlength(group)) == input.points.count && Rf_xlength(size) == Rf_xlength(group));
  std::optional<Catalogue> catalogue;
  Rcpp::RObject numbers;
  Rcpp::RObject sizes;
  const auto shapes = zf::mpi::catalogue(world, input, view_numbers(group), view_numbers(size), [&](size_t groups) {
    const CatalogueColumns columns = catalogue.emplace(input, groups).columns();
    numbers = allocate(TYPEOF(group), groups);
    sizes = allocate(TYPEOF(group), groups);
    return zf::mpi::CatalogueRows{view_numbers(numbers), view_numbers(sizes), columns};
  });
  Rcpp::List found = catalogue->finish(run, shapes);  // NOLINT(bugprone-unchecked-optional-access): made just above.
  found["size"] = sizes;
  found["group"] = numbers;
  return found;
}
