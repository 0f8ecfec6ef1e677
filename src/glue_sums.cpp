// zcount(), zlocal(), pair_counts() and zfield(), for R: sums over pairs of points that are never listed. The R side
// has checked the arguments.
#include "api/field.h"
#include "api/image_search.h"
#include "api/pair_counts.h"
#include "api/points.h"
#include "base/host_array.h"
#include "base/parallel.h"
#include "glue_points.h"

using Rcpp::Named;
using zf::glue::allocate;
using zf::glue::radii_of;
using zf::glue::Sets;
using zf::spatial::LocalFigures;
using zf::spatial::LocalVote;

namespace {

// One column of zlocal()'s values, and its results by the name of each figure.
class LocalColumn {
 public:
  LocalColumn(SEXP values, const std::vector<std::string>& stats, zf::spatial::Weighting weighting, size_t queries)
      : values_(values), weighting_(weighting), queries_(queries) {
    for (const std::string& stat : stats) results_[stat] = allocate(stat == "mode" ? INTSXP : REALSXP, queries);
    if (results_.count("sd") > 0 && results_.count("mean") == 0) results_["mean"] = allocate(REALSXP, queries);
  }

  // Adds the column's reducer for a round, if it needs one: a deviation comes after the mean, and a vote may go on.
  void add_round(int round, int32_t* n, std::vector<zf::spatial::AnyReducer>& reducers) {
    if (TYPEOF(values_) == INTSXP) {
      if (round > 0 && close_ballots()) return;
      before_ = std::exchange(after_, zf::HostArray<LocalVote::Ballot>(queries_));
      reducers.emplace_back(LocalVote{{}, weighting_, INTEGER_RO(values_), before_.data(), after_.data(), n});
    } else if (round == 0) {
      reducers.emplace_back(LocalFigures{
          {}, weighting_, REAL_RO(values_), nullptr, n, room("mean"), room("sum"), room("min"), room("max")});
    } else if (round == 1 && room("sd") != nullptr) {
      LocalFigures deviations{{}, weighting_, REAL_RO(values_), room("mean")};
      deviations.sd = room("sd");
      reducers.emplace_back(deviations);
    }
  }

  SEXP results() const { return Rcpp::wrap(results_); }

 private:
  double* room(const std::string& stat) const { return results_.count(stat) > 0 ? REAL(results_.at(stat)) : nullptr; }

  // Writes the winners if no query has categories left to count.
  bool close_ballots() const {
    if (!std::all_of(after_.begin(), after_.end(), std::mem_fn(&LocalVote::Ballot::is_closed))) return false;
    std::transform(after_.begin(), after_.end(), INTEGER(results_.at("mode")), std::mem_fn(&LocalVote::Ballot::winner));
    return true;
  }

  SEXP values_;
  zf::spatial::Weighting weighting_;
  size_t queries_;
  std::map<std::string, Rcpp::RObject> results_;
  zf::HostArray<LocalVote::Ballot> before_;
  zf::HostArray<LocalVote::Ballot> after_;
};

const double* view_weights(SEXP weights, size_t count) {
  if (weights == R_NilValue) return nullptr;
  if (!zf::glue::is_vector_of(weights, REALSXP, count)) throw zf::InputError("The weights do not fit their points.");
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

// [[Rcpp::export(rng = false)]]
SEXP cpp_count(const Rcpp::List& x, SEXP query, SEXP radius, bool self, bool all_images, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, query);
  const Rcpp::RObject counts = allocate(INTSXP, sets.subjects().query_count());
  int32_t* count = INTEGER(counts);
  const zf::api::ImageSearch search(run, sets.subjects(self), radii_of(radius), all_images);
  zf::api::reduce(run, search.subjects(), zf::spatial::counting(radii_of(radius), count));
  if (search.finds_unwanted_self()) zf::parallel_each(run, sets.points.count, [=](size_t row) { --count[row]; });
  return counts;
}

// `values` has columns of doubles, which get `stats`, and of codes, which get "mode". `k` is 0 for a radius.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_local(const Rcpp::List& x, SEXP query, const Rcpp::List& values, const std::vector<std::string>& stats,
                     int k, SEXP radius, bool self, const Rcpp::List& kernel, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, query);
  const size_t queries = sets.subjects().query_count();
  const zf::spatial::Weighting weighting{static_cast<zf::spatial::Weighting::Kernel>(Rcpp::as<int>(kernel["code"])),
                                         kernel["power"], zf::spatial::WideNumber::of(kernel["bandwidth"])};
  double bytes_per_query = 4;
  for (SEXP column : values) {
    bytes_per_query +=
        static_cast<double>(TYPEOF(column) == INTSXP ? 4 + 2 * sizeof(LocalVote::Ballot) : 8 * (stats.size() + 1));
  }
  zf::glue::require_host_memory(bytes_per_query * static_cast<double>(queries),
                                "Take fewer columns or queries at a time.");
  const Rcpp::RObject n = allocate(INTSXP, queries);
  std::vector<LocalColumn> columns;
  for (SEXP column : values) {
    columns.emplace_back(column, TYPEOF(column) == INTSXP ? std::vector<std::string>{"mode"} : stats, weighting,
                         queries);
  }

  zf::spatial::Reduction reduction{{}, radii_of(radius), static_cast<uint32_t>(k)};
  for (int round = 0; true; ++round) {
    reduction.reducers.clear();
    for (LocalColumn& column : columns) {
      column.add_round(round, round == 0 && reduction.reducers.empty() ? INTEGER(n) : nullptr, reduction.reducers);
    }
    if (reduction.reducers.empty()) break;
    zf::api::reduce(run, sets.subjects(self), reduction);
  }
  Rcpp::List results(columns.size());
  std::transform(columns.begin(), columns.end(), results.begin(), std::mem_fn(&LocalColumn::results));
  return Rcpp::List::create(Named("n") = n, Named("columns") = results);
}

// `image_reach` is NULL if only the nearest images count.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_pair_counts(const Rcpp::List& x, SEXP y, const Rcpp::List& bins, const Rcpp::List& weights,
                           SEXP image_reach, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, y);
  const zf::spatial::PairRequest request = request_of(sets.subjects(), bins, weights);
  const zf::spatial::PairTotals totals =
      image_reach == R_NilValue
          ? zf::api::count_pairs(run, sets.subjects(), request)
          : zf::api::count_pairs_of_images(run, sets.subjects(), request, Rcpp::as<double>(image_reach));
  const Rcpp::RObject pairs = allocate(REALSXP, request.bins());
  std::copy(totals.pairs.begin(), totals.pairs.end(), REAL(pairs));
  if (!request.is_weighted()) return Rcpp::List::create(Named("pairs") = pairs);
  const Rcpp::RObject weight = allocate(REALSXP, request.bins());
  double* sums = REAL(weight);
  zf::parallel_each(run, request.bins(), [&](size_t bin) { sums[bin] = totals.weight(bin); });
  return Rcpp::List::create(Named("pairs") = pairs, Named("weight") = weight);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_field(const Rcpp::List& x, SEXP query, const Rcpp::NumericVector& charges, double softening,
                     double tolerance, const Rcpp::CharacterVector& directions, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, query);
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
  const Rcpp::RObject potential = allocate(REALSXP, count);
  const Rcpp::RObject field = zf::glue::allocate_matrix(count, 3, directions);
  request.results = {REAL(potential), REAL(field), REAL(field) + count, REAL(field) + 2 * count};
  const zf::field::Report report = zf::api::find_field(run, request);
  return Rcpp::List::create(Named("potential") = potential, Named("field") = field,
                            Named("is_singular") = report.is_singular, Named("error") = report.error,
                            Named("order") = report.order);
}
