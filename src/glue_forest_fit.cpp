// Growing forests, and what is derived from a fit's own rows.
#include "api/forest_fit.h"
#include "api/forest_use.h"
#include "forest/fingerprint.h"
#include "forest/model/draws.h"
#include "forest/model/members.h"
#include "forest/predict/out_of_bag.h"
#include "glue_forest.h"

namespace {

namespace api = zf::api;
namespace forest = zf::forest;
namespace glue = zf::glue;

forest::GrowthOptions growth_options(const Rcpp::List& response, size_t rows, const Rcpp::List& options) {
  forest::GrowthOptions growth;
  growth.sampling = glue::sampling_of(response, rows, options);
  growth.first_tree = Rcpp::as<int>(options["first_tree"]);
  growth.trees = Rcpp::as<int>(options["trees"]);
  growth.mtry = options["mtry"];
  growth.min_node_size = options["min_node_size"];
  growth.min_leaf_size = options["min_leaf_size"];
  growth.max_depth = options["max_depth"];
  growth.max_leaves = options["max_leaves"];
  growth.criterion = static_cast<forest::Criterion>(Rcpp::as<int>(options["criterion"]));
  growth.impurity = glue::cells_of<double>(options, "impurity");
  return growth;
}

api::Sharing sharing_of(const Rcpp::List& settings) {
  api::Sharing sharing;
  if (Rf_xlength(settings["devices"]) > 1) sharing.devices = Rcpp::as<std::vector<int>>(settings["devices"]);
  if (!Rf_isNull(settings["gpu_trees"])) sharing.gpu_trees = Rcpp::as<int>(settings["gpu_trees"]);
  return sharing;
}

void require_trial_memory(size_t votes_per_size) {
  glue::require_host_memory(8.0 * forest::kSizes * static_cast<double>(votes_per_size),
                            "`min_node_size = \"auto\"` keeps out-of-bag votes for each of eight sizes.");
}

Rcpp::List describe(const forest::SizeChoice& choice) {
  std::vector<int> sizes(forest::kSizes);
  for (uint32_t index = 0; index < forest::kSizes; ++index) sizes[index] = static_cast<int>(forest::trial_size(index));
  return Rcpp::List::create(Rcpp::Named("min_node_size") = sizes,
                            Rcpp::Named("loss") = std::vector<double>(choice.losses.begin(), choice.losses.end()),
                            Rcpp::Named("best") = sizes[choice.best]);
}

// The rows from 1, by ascending response.
zf::Span<const int32_t> order_of(const Rcpp::IntegerVector& order, size_t rows) {
  if (static_cast<size_t>(order.size()) != rows) forest::throw_damaged(forest::kDamagedLists);
  return {order.begin(), rows};
}

// A fit's out-of-bag totals.
struct Votes {
  Votes() = default;
  Votes(const Rcpp::List& oob, const forest::Shape& shape)
      : voters(glue::cells_of<int32_t>(oob, "voters")),
        totals(glue::cells_of<double>(oob, "votes", voters.size() * forest::vote_width(shape.target, shape.outputs))) {}

  zf::Span<const int32_t> voters;
  zf::Span<const double> totals;
};

}  // namespace

// With `tunes`, the trees have the node size that wins a trial on one device, and `tuning` describes it.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fit_forest(const Rcpp::List& table, const Rcpp::List& response, const Rcpp::List& options, bool tunes,
                          const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::Response observed = glue::response_of(response, view.rows());
  const forest::GrowthOptions growth = growth_options(response, view.rows(), options);
  const Rcpp::RObject votes =
      glue::allocate(REALSXP, view.rows() * forest::vote_width(observed.target, observed.outputs));
  const Rcpp::RObject voters = glue::allocate(INTSXP, view.rows());
  const Rcpp::RObject importance = glue::allocate(REALSXP, view.columns());
  const Rcpp::RObject trace = glue::allocate(INTSXP, forest::traced_rows(view.table().rows) * growth.trees);
  Rcpp::RObject trees;
  const auto allocate_forest = [&](size_t bytes) {
    trees = glue::allocate(RAWSXP, bytes);
    return glue::writable<uint8_t>(trees).data();
  };
  const forest::FitOutput output{allocate_forest, glue::writable<double>(votes), glue::writable<int32_t>(voters),
                                 glue::writable<double>(importance), glue::writable<int32_t>(trace)};
  Rcpp::RObject tuning;
  if (tunes) {
    require_trial_memory(output.oob_votes.size());
    tuning = describe(api::fit_best_size(run, view.table(), view.key(), observed, growth, output));
  } else {
    api::fit_forest(run, view.table(), view.key(), observed, growth, output, sharing_of(settings));
  }
  return Rcpp::List::create(Rcpp::Named("forest") = trees, Rcpp::Named("votes") = votes, Rcpp::Named("voters") = voters,
                            Rcpp::Named("importance") = importance, Rcpp::Named("trace") = trace,
                            Rcpp::Named("tuning") = tuning);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_try_sizes(const Rcpp::List& table, const Rcpp::List& response, const Rcpp::List& options,
                         const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::Response observed = glue::response_of(response, view.rows());
  const size_t each = view.rows() * forest::vote_width(observed.target, observed.outputs);
  require_trial_memory(each);
  const Rcpp::RObject votes = glue::allocate(REALSXP, forest::kSizes * each);
  const Rcpp::RObject voters = glue::allocate(INTSXP, view.rows());
  api::try_sizes(run, view.table(), view.key(), observed, growth_options(response, view.rows(), options),
                 {glue::writable<double>(votes), glue::writable<int32_t>(voters), {}}, sharing_of(settings));
  return Rcpp::List::create(Rcpp::Named("votes") = votes, Rcpp::Named("voters") = voters);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_choose_size(const Rcpp::List& table, const Rcpp::List& response, const Rcpp::List& options,
                           const Rcpp::List& trial, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::Response observed = glue::response_of(response, view.rows());
  const forest::Plan plan(run, view.table(), observed, growth_options(response, view.rows(), options));
  const size_t votes = forest::kSizes * view.rows() * forest::vote_width(observed.target, observed.outputs);
  return describe(forest::choose_size(run, plan, observed, glue::cells_of<double>(trial, "votes", votes),
                                      glue::cells_of<int32_t>(trial, "voters", view.rows())));
}

// [[Rcpp::export(rng = false)]]
void cpp_prepare_table(const Rcpp::List& table, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  api::prepare_table(run, view.table(), view.key());
}

// [[Rcpp::export(rng = false)]]
std::string cpp_fingerprint(const Rcpp::List& table, const Rcpp::List& settings) {
  glue::Run run(settings);
  return std::to_string(forest::fingerprint(run, glue::TableView(table).table()));
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_out_of_bag(const Rcpp::List& model, const Rcpp::List& oob, const std::string& type,
                             const Rcpp::List& settings) {
  glue::Run run(settings);
  const forest::Shape shape = glue::open_forest(model).shape();
  const Votes votes(oob, shape);
  forest::Predictions out{};
  Rcpp::RObject result =
      glue::allocate_predictions(type == "prob" ? type : "response", shape, votes.voters.size(), out);
  forest::finish_out_of_bag(run, shape, votes.totals.data(), votes.voters.data(), out);
  return result;
}

// [[Rcpp::export(rng = false)]]
double cpp_out_of_bag_error(const Rcpp::List& model, const Rcpp::List& oob, const Rcpp::List& response,
                            const Rcpp::List& settings) {
  glue::Run run(settings);
  const forest::Shape shape = glue::open_forest(model).shape();
  const Votes votes(oob, shape);
  return forest::out_of_bag_error(run, shape, glue::response_of(response, votes.voters.size(), shape),
                                  votes.totals.data(), votes.voters.data());
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_error_curve(const Rcpp::List& model, const Rcpp::RObject& trace, const Rcpp::List& earlier,
                                    const Rcpp::List& response, const Rcpp::List& settings) {
  glue::Run run(settings);
  if (TYPEOF(trace) != INTSXP) forest::throw_damaged("its part `trace` has the wrong type or length");
  const forest::StoredForest stored = glue::open_forest(model);
  const Votes votes = earlier.size() == 0 ? Votes() : Votes(earlier, stored.shape());
  const size_t rows =
      earlier.size() == 0
          ? Rf_xlength(response["y"]) / (forest::holds_shares(stored.shape().target) ? 1 : stored.shape().outputs)
          : votes.voters.size();
  return forest::error_curve(run, stored, glue::response_of(response, rows, stored.shape()),
                             glue::writable<int32_t>(trace), votes.totals.data(), votes.voters.data());
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_recover_draws(const Rcpp::List& model, const Rcpp::List& table, const Rcpp::List& response,
                                const Rcpp::List& options, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::Bags bags = glue::bags_of(response, view.rows(), options);
  return glue::raw_vector(forest::recover_draws(run, glue::open_forest(model, view), view.table(), bags));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_leaf_lists(const Rcpp::List& model, const Rcpp::List& table, const Rcpp::IntegerVector& order,
                          const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const forest::StoredForest stored = glue::open_forest(model, view);
  const Rcpp::RObject ends = glue::allocate(INTSXP, stored.leaves());
  const Rcpp::RObject members = glue::allocate(INTSXP, view.rows() * stored.shape().trees);
  const zf::Span<uint32_t> cells = glue::writable<uint32_t>(members);
  api::predict_forest(run, stored, view.table(), view.key(), {forest::Wanted::leaves, cells.data(), view.rows()});
  forest::build_leaf_lists(run, stored, order_of(order, view.rows()), cells, glue::writable<uint32_t>(ends));
  // zforest_last_run() goes on describing the growth.
  run.record = {};
  return Rcpp::List::create(Rcpp::Named("ends") = ends, Rcpp::Named("members") = members);
}

// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_out_of_bag_quantiles(const Rcpp::List& model, const Rcpp::List& response, const Rcpp::List& options,
                                       const Rcpp::IntegerVector& order, const std::vector<double>& probs,
                                       const Rcpp::List& settings) {
  glue::Run run(settings);
  const forest::StoredLists given = glue::stored_lists(model);
  const size_t rows = given.responses.size();
  Rcpp::RObject result = glue::allocate(REALSXP, rows * probs.size());
  api::out_of_bag_quantiles(run, glue::open_forest(model), glue::response_of(response, rows),
                            glue::sampling_of(response, rows, options), order_of(order, rows),
                            {given, probs, glue::writable<double>(result).data()});
  return result;
}
