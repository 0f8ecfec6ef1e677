// Predicting with a stored forest, and looking into it.
#include <optional>

#include "api/forest_importance.h"
#include "api/forest_use.h"
#include "forest/model/node_table.h"
#include "forest/model/quantize.h"
#include "glue_forest.h"

namespace api = zf::api;
namespace forest = zf::forest;
namespace glue = zf::glue;

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_predict_forest(const Rcpp::List& model, const Rcpp::List& table, const std::string& type,
                                 const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::StoredForest stored = glue::open_forest(model, view);
  forest::Predictions out{};
  Rcpp::RObject result = glue::allocate_predictions(type, stored.shape(), view.rows(), out);
  api::predict_forest(run, stored, view.table(), view.key(), out);
  return result;
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_predict_quantiles(const Rcpp::List& model, const Rcpp::List& table, const std::vector<double>& probs,
                                    const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  Rcpp::RObject result = glue::allocate(REALSXP, view.rows() * probs.size());
  api::predict_quantiles(run, glue::open_forest(model, view), view.table(), view.key(),
                         {glue::stored_lists(model), probs, glue::writable<double>(result).data()});
  return result;
}

// `sweep$table_at(point)` gives a table of the changed `sweep$columns`, which count from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_partial_dependence(const Rcpp::List& model, const Rcpp::List& table, const Rcpp::List& sweep,
                                     bool by_row, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::StoredForest stored = glue::open_forest(model, view);
  const auto columns = glue::cells_of<uint32_t>(sweep, "columns");
  const auto points = Rcpp::as<size_t>(sweep["points"]);
  const Rcpp::Function table_at = sweep["table_at"];
  Rcpp::List changed;
  std::optional<glue::TableView> changed_view;
  const auto cells_at = [&](size_t point) {
    changed = table_at(point + 1);
    changed_view.emplace(changed);
    if (changed_view->rows() != view.rows() || changed_view->columns() != columns.size()) {
      throw zf::InputError("The changed columns do not fit the table.");
    }
    return changed_view->table().columns;
  };
  Rcpp::RObject result = glue::allocate(REALSXP, (by_row ? view.rows() : 1) * points * stored.shape().outputs);
  api::partial_dependence(run, stored, view.table(), {columns, points, cells_at}, by_row,
                          glue::writable<double>(result).data());
  return result;
}

// `loss` is a forest::Loss, or negative for the loss of single trees. Groups and folds count from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_permutation_importance(const Rcpp::List& model, const Rcpp::List& table, const Rcpp::List& response,
                                      const Rcpp::List& options, const Rcpp::List& shuffling, int loss,
                                      const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::StoredForest stored = glue::open_forest(model, view);
  const forest::Response observed = glue::response_of(response, view.rows(), stored.shape());
  const forest::Sampling sampling = glue::sampling_of(response, view.rows(), options);
  const auto unless_null = [&](const char* name, size_t length) { return Rf_isNull(shuffling[name]) ? 0 : length; };
  const api::Shuffling how{
      glue::cells_of<uint32_t>(shuffling, "groups", unless_null("groups", view.columns())),
      glue::cells_of<double>(shuffling, "weights", unless_null("weights", view.rows())),
      glue::cells_of<int32_t>(shuffling, "voters", loss < 0 ? view.rows() : unless_null("voters", view.rows())),
      glue::cells_of<uint32_t>(shuffling, "folds", unless_null("folds", view.rows()))};
  const api::Importance found =
      loss < 0 ? api::permutation_importance(run, stored, view.table(), view.key(), observed, sampling, how)
               : api::reliance(run, stored, view.table(), view.key(), observed, sampling, how,
                               static_cast<forest::Loss>(loss));
  return Rcpp::List::create(Rcpp::Named("importance") = found.means, Rcpp::Named("se") = found.errors);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_column_moments(const Rcpp::List& table, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  std::vector<double> counts;
  std::vector<double> means;
  std::vector<double> deviations;
  for (const forest::ColumnSpread& spread : api::column_spreads(run, view.table(), view.key())) {
    counts.push_back(spread.count);
    means.push_back(std::ldexp(spread.mean, spread.exponent));
    deviations.push_back(std::ldexp(std::sqrt(spread.squares / (spread.count - 1)), spread.exponent));
  }
  return Rcpp::List::create(Rcpp::Named("count") = counts, Rcpp::Named("mean") = means, Rcpp::Named("sd") = deviations);
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_quantize_forest(const Rcpp::List& model, const Rcpp::List& settings) {
  glue::Run run(settings);
  return glue::raw_vector(forest::quantize(run, glue::open_forest(model)));
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_leaf_counts(const Rcpp::List& model) {
  const forest::StoredForest stored = glue::open_forest(model);
  std::vector<double> leaves(stored.shape().trees);
  for (uint32_t tree = 0; tree < leaves.size(); ++tree) leaves[tree] = stored.splits(tree) + 1.0;
  return leaves;
}

// Each part is a flattened matrix with a column for each node, each level that goes left, or each output of a leaf.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_node_table(const Rcpp::List& model, int tree, const std::vector<int>& levels, int max_depth) {
  const forest::StoredForest stored = glue::open_forest(model);
  if (levels.size() != stored.shape().columns) forest::throw_damaged(forest::kDamagedSizes);
  std::vector<int> links;
  std::vector<double> values;
  std::vector<int> left_levels;
  std::vector<double> shares;
  std::vector<int> draws;
  int node = 0;
  for (const forest::NodeRow& row : forest::node_table(stored, tree - 1, levels, max_depth)) {
    ++node;
    for (const uint32_t link : {row.left, row.right, row.missing, row.column}) {
      links.push_back(link == 0 ? NA_INTEGER : static_cast<int>(link));
    }
    for (const double value : {row.threshold, row.prediction}) values.push_back(std::isnan(value) ? NA_REAL : value);
    for (const int32_t level : row.left_levels) left_levels.insert(left_levels.end(), {node, level});
    draws.push_back(row.draws == 0 ? NA_INTEGER : static_cast<int>(row.draws));
    for (const auto& [output, value] : row.outputs) shares.insert(shares.end(), {1.0 * node, output + 1.0, value});
  }
  return Rcpp::List::create(Rcpp::Named("links") = links, Rcpp::Named("values") = values,
                            Rcpp::Named("levels") = left_levels, Rcpp::Named("shares") = shares,
                            Rcpp::Named("draws") = draws);
}
