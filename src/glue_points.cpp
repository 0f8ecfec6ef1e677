// Point sets from R: their views, the lattice of their cell, and the tree that ztree() keeps.
#include "glue_points.h"

#include "api/points.h"
#include "base/error.h"
#include "base/parallel.h"
#include "spatial/space/separation.h"

using Rcpp::Named;
using zf::api::run_spatial;
using zf::api::SpatialTask;
using zf::glue::Sets;
using zf::glue::view_points;
using zf::spatial::Engine;
using zf::spatial::Points;

namespace {

// Most sets lack `metric`, `cell` and `by`.
SEXP optional_part(const Rcpp::List& set, const char* name) {
  return set.containsElementNamed(name) ? SEXP{set[name]} : R_NilValue;
}

// The rows of `cell` are its periodic vectors.
zf::spatial::Lattice lattice_of(SEXP cell) {
  const int rows = Rf_isMatrix(cell) && TYPEOF(cell) == REALSXP ? Rf_nrows(cell) : 0;
  if (rows < 1 || rows > Rf_ncols(cell) || Rf_ncols(cell) > zf::spatial::kLatticeAxes) {
    throw zf::InputError("The stored cell is damaged: it is not a matrix of up to three vectors.");
  }
  std::vector<zf::spatial::LatticeVector> vectors(rows);
  for (int at = 0; at < Rf_length(cell); ++at) vectors[at % rows][at / rows] = REAL_RO(cell)[at];
  return zf::spatial::Lattice::spanned_by(vectors);
}

zf::spatial::Space space_of(const Rcpp::List& set, const std::vector<zf::spatial::Axis>& along) {
  using zf::spatial::Space;
  using zf::spatial::Surface;
  if (Rcpp::as<bool>(set["lonlat"])) return Space::globe();
  if (SEXP cell = optional_part(set, "cell"); cell != R_NilValue) {
    const zf::spatial::Lattice lattice = lattice_of(cell);
    return Space::skewed(Rf_ncols(cell), lattice);
  }
  SEXP metric = optional_part(set, "metric");
  if (metric == R_NilValue) return Space(along);
  const bool is_cosine = Rcpp::as<std::string>(metric) == "cosine";
  return Space::normalised(static_cast<int>(along.size()), is_cosine ? Surface::kCosine : Surface::kCorrelation);
}

// A cached tree knows no groups, so the points lose their key.
void view_groups(zf::Context& context, const Rcpp::List& set, int count, Points& points) {
  SEXP by = set["by"];
  const auto require = [](bool holds) {
    if (!holds) throw zf::InputError("The stored groups of `by` are damaged: they do not fit their points.");
  };
  require(zf::glue::is_vector_of(by, INTSXP, points.count));
  const int32_t* groups = points.groups = INTEGER_RO(by);
  zf::parallel_each(context, points.count, [=](size_t row) { require(groups[row] >= 1 && groups[row] <= count); });
  points.key = 0;
}

}  // namespace

Points zf::glue::view_points(const Rcpp::List& set) {
  SEXP columns = set["columns"];
  Points points;
  std::vector<spatial::Axis> along;
  for (const double period : Rcpp::as<std::vector<double>>(set["period"])) along.push_back({period});
  points.space = space_of(set, along);
  const bool is_list = TYPEOF(columns) == VECSXP;
  const R_xlen_t width = is_list ? Rf_xlength(columns) : Rf_ncols(columns);
  // A saved tree may have been damaged.
  const auto require = [](bool holds) {
    if (!holds) throw InputError("The stored coordinates are damaged: their types or lengths do not fit together.");
  };
  require(width > 0 && static_cast<size_t>(width) == along.size() && width == points.space.columns());
  require(std::all_of(along.begin(), along.end(), [](spatial::Axis axis) { return axis.period > 0; }));
  const R_xlen_t count = is_list ? Rf_xlength(VECTOR_ELT(columns, 0)) : Rf_xlength(columns) / width;
  if (count > INT_MAX) throw InputError("There may be at most 2,147,483,647 points.");
  for (R_xlen_t column = 0; column < width; ++column) {
    SEXP values = is_list ? VECTOR_ELT(columns, column) : columns;
    require(TYPEOF(values) == REALSXP && (!is_list || Rf_xlength(values) == count));
    points.columns.push_back(REAL_RO(values) + (is_list ? 0 : column * count));
  }
  points.count = count;
  points.key = cache_key(
      set["handle"], {columns, set["period"], set["lonlat"], optional_part(set, "metric"), optional_part(set, "cell")});
  return points;
}

Sets::Sets(Context& context, const Rcpp::List& x, SEXP query) : points(view_points(x)) {
  if (query != R_NilValue) other = view_points(query);
  if (other && !(other->space == points.space)) {
    throw InputError("The two sets of points must have the same columns and geometry.");
  }
  if (optional_part(x, "by") == R_NilValue) return;
  const int count = Rcpp::as<int>(x["by_count"]);
  view_groups(context, x, count, points);
  if (other) view_groups(context, query, count, *other);
  spatial::separate_groups(context, points, other ? &*other : nullptr, larger(count, 1));
}

// [[Rcpp::export(rng = false)]]
void cpp_build_tree(const Rcpp::List& x, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Points points = view_points(x);
  run_spatial(run, {SpatialTask::kBuild, points}, [&](Engine& engine) { engine.keep_tree(points); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_lattice(SEXP cell) {
  const zf::spatial::Lattice lattice = lattice_of(cell);
  Rcpp::NumericMatrix vectors(lattice.rank, Rf_ncols(cell));
  for (int at = 0; at < Rf_length(cell); ++at) vectors[at] = lattice.vectors[at % lattice.rank][at / lattice.rank];
  return Rcpp::List::create(Named("vectors") = vectors, Named("shortest") = lattice.shortest);
}
