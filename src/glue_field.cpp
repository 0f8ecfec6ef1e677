// zfield(), for R.
#include "api/field.h"
#include "base/host_array.h"
#include "base/parallel.h"
#include "glue_points.h"

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_field(const Rcpp::List& x, SEXP query, const Rcpp::NumericVector& charges, double softening,
                     double tolerance, const Rcpp::CharacterVector& directions, const Rcpp::List& settings) {
  using Rcpp::Named;
  zf::glue::Run run(settings);
  const zf::glue::Sets sets(run, x, query);
  const bool is_shared = charges.size() == 1;
  if (!is_shared && static_cast<size_t>(charges.size()) != sets.points.count)
    throw zf::InputError("Each point needs one charge.");
  // Repeating one charge in R would take longer than a GPU takes over the field.
  const zf::HostArray<double> repeated(is_shared ? sets.points.count : 0);
  const double* given = charges.begin();
  zf::parallel_each(run, repeated.size(), [&](size_t row) { repeated[row] = *given; });
  zf::field::Request request{sets.points, sets.queries(), is_shared ? repeated.data() : given,
                             softening,   tolerance,      {}};
  const size_t count = request.query_count();
  zf::glue::require_host_memory(32 * static_cast<double>(count));
  const Rcpp::RObject potential = zf::glue::allocate(REALSXP, count);
  Rcpp::RObject field = zf::glue::allocate(REALSXP, 3 * count);
  field.attr("dim") = Rcpp::IntegerVector{static_cast<int>(count), 3};
  field.attr("dimnames") = Rcpp::List::create(R_NilValue, directions);
  request.results = {REAL(potential), REAL(field), REAL(field) + count, REAL(field) + 2 * count};
  const zf::field::Report report = zf::api::find_field(run, request);
  return Rcpp::List::create(Named("potential") = potential, Named("field") = field,
                            Named("is_singular") = report.is_singular, Named("error") = report.error,
                            Named("order") = report.order);
}
