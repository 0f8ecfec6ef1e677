// What follows from a fit's bags and from the leaves that rows reach.
#include "api/forest_leaves.h"
#include "glue_forest.h"

namespace {

namespace api = zf::api;
namespace forest = zf::forest;
namespace glue = zf::glue;

// `rows` has each training row's number in the user's table, which has `count`.
forest::Sources sources_of(const Rcpp::IntegerVector& rows, int count) {
  const auto is_source = [&](int32_t row) { return row >= 1 && row <= count; };
  if (!std::all_of(rows.begin(), rows.end(), is_source)) forest::throw_damaged(forest::kDamagedRows);
  return {{rows.begin(), static_cast<size_t>(rows.size())}, static_cast<size_t>(count)};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_jackknife(const Rcpp::List& model, const Rcpp::List& table, const Rcpp::List& response,
                         int training_rows, const Rcpp::List& options, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::StoredForest stored = glue::open_forest(model, view);
  const forest::Bags bags = glue::bags_of(response, training_rows, options);
  const size_t cells = view.rows() * stored.shape().outputs;
  glue::require_host_memory(
      static_cast<double>(bags.units()) * stored.shape().trees + 48.0 * static_cast<double>(cells),
      "Standard errors take a byte for each training row in each tree.");
  const Rcpp::RObject spreads = glue::allocate(REALSXP, cells);
  const Rcpp::RObject ratios = glue::allocate(REALSXP, cells);
  const forest::JackknifeNoise noise =
      api::jackknife(run, stored, bags, view.table(), view.key(),
                     {glue::writable<double>(spreads).data(), glue::writable<double>(ratios).data(), view.rows()});
  return Rcpp::List::create(Rcpp::Named("spreads") = spreads, Rcpp::Named("ratios") = ratios,
                            Rcpp::Named("fixed") = noise.fixed, Rcpp::Named("growing") = noise.growing);
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_inbag(const Rcpp::List& response, const Rcpp::List& options, int trees,
                        const Rcpp::IntegerVector& rows, int sources, const Rcpp::List& settings) {
  glue::Run run(settings);
  const forest::Bags bags = glue::bags_of(response, rows.size(), options);
  glue::require_host_memory(4.0 * sources * trees, "That is a number for each row and tree.");
  Rcpp::RObject draws = glue::allocate(INTSXP, static_cast<size_t>(sources) * trees);
  forest::count_source_draws(run, bags, sources_of(rows, sources), glue::writable<int32_t>(draws));
  return draws;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_row_weights(const Rcpp::List& model, const Rcpp::List& training, const Rcpp::List& queries,
                           bool out_of_bag, const Rcpp::List& response, const Rcpp::List& options,
                           const Rcpp::IntegerVector& rows, int sources, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView fitted(training);
  const glue::TableView asked(queries);
  const forest::StoredForest stored = glue::open_forest(model, fitted);
  if (asked.columns() != fitted.columns() || static_cast<size_t>(rows.size()) != fitted.rows() ||
      (out_of_bag && asked.rows() != static_cast<size_t>(sources))) {
    forest::throw_damaged(forest::kDamagedRows);
  }
  const forest::Bags bags = glue::bags_of(response, fitted.rows(), options);
  const char* ways_out = "Take fewer rows of `newdata` at a time, or fewer trees.";
  glue::require_host_memory(static_cast<double>(16 * fitted.rows() + 8 * asked.rows()) * stored.shape().trees,
                            ways_out);
  const Rcpp::RObject starts = glue::allocate(INTSXP, asked.rows() + 1);
  Rcpp::RObject columns;
  Rcpp::RObject weights;
  const auto allocate = [&](size_t cells) {
    // R then checks the matrix and turns it over, which copies it twice.
    glue::require_host_memory(3 * 12.0 * static_cast<double>(cells), ways_out);
    columns = glue::allocate(INTSXP, cells);
    weights = glue::allocate(REALSXP, cells);
    return std::pair(glue::writable<int32_t>(columns).data(), glue::writable<double>(weights).data());
  };
  api::row_weights(run, stored, bags, sources_of(rows, sources), {fitted.table(), fitted.key()},
                   {asked.table(), asked.key()}, out_of_bag, {glue::writable<int32_t>(starts), allocate});
  return Rcpp::List::create(Rcpp::Named("starts") = starts, Rcpp::Named("sources") = columns,
                            Rcpp::Named("weights") = weights);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_proximities(const Rcpp::List& model, const Rcpp::List& table, int k, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::StoredForest stored = glue::open_forest(model, view);
  if (k < 1 || static_cast<size_t>(k) >= view.rows()) throw zf::InputError("`k` must be below the number of rows.");
  glue::require_host_memory(static_cast<double>(view.rows()) * (8.0 * stored.shape().trees + 28.0 * k),
                            "Take fewer rows or trees, or a smaller `k`.");
  const Rcpp::RObject closest = glue::allocate(INTSXP, view.rows() * k);
  const Rcpp::RObject shares = glue::allocate(REALSXP, view.rows() * k);
  api::proximities(run, stored, view.table(), view.key(), k, glue::writable<int32_t>(closest),
                   glue::writable<double>(shares));
  return Rcpp::List::create(Rcpp::Named("to") = closest, Rcpp::Named("proximity") = shares);
}
