// Counts of pairs, for R. The R side has checked the arguments.
#include "api/pair_counts.h"
#include "glue_points.h"

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_pair_counts(const Rcpp::List& x, SEXP y, const std::vector<double>& breaks,
                                    const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const zf::glue::Sets sets(run, x, y);
  const zf::spatial::PairTotals totals = zf::api::count_pairs(run, sets.subjects(), {breaks});
  return {totals.pairs.begin(), totals.pairs.end()};
}
