// What survival and causal forests need beyond the means of their leaves.
#include <algorithm>

#include "api/forest_descent.h"
#include "forest/grow/checks.h"
#include "forest/predict/concordance.h"
#include "forest/predict/curves.h"
#include "glue_forest.h"

namespace {

namespace forest = zf::forest;
namespace glue = zf::glue;

// A fit with its training rows, and the rows to send down it: see R/forest-descent.R.
struct Query {
  Query(const Rcpp::List& query, const Rcpp::List& settings)
      : run(settings),
        view(Rcpp::List(query["table"])),
        stored(glue::open_forest(query["model"], view)),
        response(glue::response_of(query["response"], Rcpp::as<int>(query["training_rows"]), stored.shape())),
        bags(response, glue::sampling_of(query["response"], response.rows(), query["options"])),
        descent(zf::api::descend(run, stored, {view.table(), view.key()},
                                 Rcpp::as<bool>(query["out_of_bag"]) ? &bags : nullptr)) {}

  // The response as a survival tree's leaves weigh it.
  forest::Response cohort() const {
    if (!forest::is_target<forest::Survival>(response.target)) forest::throw_damaged("it has no survival times");
    forest::check_response(response, static_cast<int64_t>(response.rows()));
    forest::Response weighed = response;
    weighed.weights = bags.masses();
    return weighed;
  }

  // Calls fill(cells) on a new matrix with a line for each row. `scratch` is the working memory that this takes,
  // counted in further columns.
  template <class Fill>
  Rcpp::RObject filled(size_t columns, size_t scratch, const Fill& fill) const {
    glue::require_host_memory(8.0 * static_cast<double>(view.rows()) * static_cast<double>(columns + scratch),
                              "Predict fewer rows at a time.");
    Rcpp::RObject result = glue::allocate(REALSXP, view.rows() * columns);
    fill(glue::writable<double>(result).data());
    return result;
  }

  glue::Run run;
  glue::TableView view;
  forest::StoredForest stored;
  forest::Response response;
  forest::Bags bags;
  forest::Descent descent;
};

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_mean_values(const Rcpp::List& query, const Rcpp::List& settings) {
  Query asked(query, settings);
  return asked.filled(asked.response.outputs, 1,
                      [&](double* means) { forest::mean_values(asked.run, asked.descent, means); });
}

// `curve` is a forest::Curve, and `times` ascend.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_mean_curves(const Rcpp::List& query, int curve, const std::vector<double>& times,
                              const Rcpp::List& settings) {
  Query asked(query, settings);
  const auto wanted = static_cast<forest::Curve>(curve);
  const size_t columns = times.size() * (wanted == forest::Curve::incidence ? asked.response.outputs : 1);
  return asked.filled(columns, columns, [&](double* curves) {
    forest::mean_curves(asked.run, asked.descent, asked.cohort(), wanted, times, curves);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_median_times(const Rcpp::List& query, const Rcpp::List& settings) {
  Query asked(query, settings);
  // The search keeps up to 128 sums and a few counts for each row.
  return asked.filled(
      1, 130, [&](double* medians) { forest::median_times(asked.run, asked.descent, asked.cohort(), medians); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_twin_products(const Rcpp::List& query, const Rcpp::List& settings) {
  Query asked(query, settings);
  if (!forest::is_target<forest::Causal>(asked.response.target)) forest::throw_damaged("its trees are not in pairs");
  const auto coefficients = glue::cells_of<double>(query, "coefficients", asked.view.rows() * asked.response.outputs);
  return asked.filled(
      3, 0, [&](double* sums) { forest::sum_twin_products(asked.run, asked.descent, coefficients.data(), sums); });
}

// [[Rcpp::export(rng = false)]]
double cpp_concordance(const Rcpp::List& outcomes) {
  const auto times = glue::cells_of<double>(outcomes, "times");
  const auto risks = glue::cells_of<int32_t>(outcomes, "risks", times.size());
  const auto is_rank = [&](int32_t rank) { return rank >= 1 && static_cast<size_t>(rank) <= times.size(); };
  if (!std::all_of(risks.begin(), risks.end(), is_rank)) throw zf::InputError("A risk has no rank.");
  return forest::concordance({times, glue::cells_of<int32_t>(outcomes, "events", times.size()), risks,
                              glue::cells_of<double>(outcomes, "weights", times.size())});
}
