// What the glue of the spatial functions shares. A view lasts only as long as the R object behind it.
#pragma once

#include <optional>

#include "glue.h"
#include "spatial/engine.h"

namespace zf::glue {

// Views a point set from R: see R/points-set.R. Its columns are a matrix or a list of doubles.
spatial::Points view_points(const Rcpp::List& set);

// The points of a search, and the queries if there are any. Unlike view_points(), it keeps the groups of `by` apart.
struct Sets {
  spatial::Points points;
  std::optional<spatial::Points> other;

  Sets(Context& context, const Rcpp::List& x, SEXP query = R_NilValue);

  const spatial::Points* queries() const { return other ? &*other : nullptr; }
  spatial::Subjects subjects(bool self = false) const { return {points, queries(), self}; }
};

// Whether an R vector has this type and length. Saved objects may have been damaged, so their parts are checked.
inline bool is_vector_of(SEXP values, int type, size_t length) {
  return TYPEOF(values) == type && static_cast<size_t>(Rf_xlength(values)) == length;
}

// Makes a new vector a matrix. R would copy it to do the same.
inline void shape_as_matrix(Rcpp::RObject& cells, size_t rows, int columns) {
  cells.attr("dim") = Rcpp::IntegerVector{static_cast<int>(rows), columns};
}

// A matrix of doubles that is not initialised, with names for its columns.
inline Rcpp::RObject allocate_matrix(size_t rows, int columns, SEXP names) {
  Rcpp::RObject cells = allocate(REALSXP, rows * columns);
  shape_as_matrix(cells, rows, columns);
  cells.attr("dimnames") = Rcpp::List::create(R_NilValue, names);
  return cells;
}

// One radius, or one for each query.
inline spatial::Radii radii_of(SEXP radius) {
  if (Rf_xlength(radius) == 1) return {REAL_RO(radius)[0]};
  return {0, REAL_RO(radius)};
}

// The columns of a list of pairs, as R vectors.
struct PairVectors {
  Rcpp::RObject from, to, dist;

  spatial::PairColumns resize(size_t pairs) {
    from = allocate(INTSXP, pairs);
    to = allocate(INTSXP, pairs);
    dist = allocate(REALSXP, pairs);
    return {INTEGER(from), INTEGER(to), REAL(dist)};
  }

  Rcpp::List list() const {
    return Rcpp::List::create(Rcpp::Named("from") = from, Rcpp::Named("to") = to, Rcpp::Named("dist") = dist);
  }
};

}  // namespace zf::glue
