// Counts of pairs, for R. The R side has checked the arguments.
#include "api/pair_counts.h"
#include "base/parallel.h"
#include "glue_points.h"

namespace {

const double* view_weights(SEXP weights, size_t count) {
  if (weights == R_NilValue) return nullptr;
  if (TYPEOF(weights) != REALSXP || static_cast<size_t>(Rf_xlength(weights)) != count) {
    throw zf::InputError("The weights do not fit their points.");
  }
  return REAL_RO(weights);
}

// `bins` is from pair_bins(), and `weights` has those of `x` and of `y`, or NULL for either.
zf::spatial::PairRequest request_of(const zf::spatial::Subjects& subjects, const Rcpp::List& bins,
                                    const Rcpp::List& weights) {
  using zf::spatial::SecondBinning;
  using zf::spatial::Sight;
  zf::spatial::PairRequest request{Rcpp::as<std::vector<double>>(bins["breaks"]),
                                   view_weights(weights["x"], subjects.points.count),
                                   view_weights(weights["y"], subjects.query_count())};
  if (!bins.containsElementNamed("second")) return request;
  request.second = Rcpp::as<std::string>(bins["second"]) == "depth" ? SecondBinning::kDepth : SecondBinning::kCosine;
  request.second_breaks = Rcpp::as<std::vector<double>>(bins["second_breaks"]);
  request.sight = Rcpp::as<std::string>(bins["sight"]) == "axis" ? Sight::kAxis : Sight::kMidpoint;
  return request;
}

}  // namespace

// `image_reach` is NULL if only the nearest images count.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_pair_counts(const Rcpp::List& x, SEXP y, const Rcpp::List& bins, const Rcpp::List& weights,
                           SEXP image_reach, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const zf::glue::Sets sets(run, x, y);
  const zf::spatial::PairRequest request = request_of(sets.subjects(), bins, weights);
  const zf::spatial::PairTotals totals =
      image_reach == R_NilValue
          ? zf::api::count_pairs(run, sets.subjects(), request)
          : zf::api::count_pairs_of_images(run, sets.subjects(), request, Rcpp::as<double>(image_reach));
  const Rcpp::RObject pairs = zf::glue::allocate(REALSXP, request.bins());
  std::copy(totals.pairs.begin(), totals.pairs.end(), REAL(pairs));
  if (!request.is_weighted()) return Rcpp::List::create(Rcpp::Named("pairs") = pairs);
  const Rcpp::RObject weight = zf::glue::allocate(REALSXP, request.bins());
  double* sums = REAL(weight);
  zf::parallel_each(run, request.bins(), [&](size_t bin) { sums[bin] = totals.weight(bin); });
  return Rcpp::List::create(Rcpp::Named("pairs") = pairs, Rcpp::Named("weight") = weight);
}
