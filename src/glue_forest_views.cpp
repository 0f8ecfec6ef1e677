// The views that glue_forest.h declares, and the quick look at a table's columns that comes before them.
#include <algorithm>

#include "forest/grow/checks.h"
#include "glue_forest.h"

namespace zf::glue {
namespace {

// The `index`th run of `rows` cells in a vector.
forest::Column column_in(SEXP vector, size_t index, size_t rows, int32_t levels) {
  const bool is_real = TYPEOF(vector) == REALSXP;
  const bool is_number = is_real || TYPEOF(vector) == INTSXP || TYPEOF(vector) == LGLSXP;
  if (!is_number || static_cast<size_t>(Rf_xlength(vector)) < (index + 1) * rows || levels < 0) {
    throw InputError("A column is not a vector of numbers, one for each row.");
  }
  forest::Column column{nullptr, is_real ? forest::Storage::real : forest::Storage::integer, levels};
  // Asking for the cells of a lazy vector allocates them.
  const auto find_cells = [&] {
    column.data = static_cast<const uint8_t*>(DATAPTR_RO(vector)) + index * rows * column.cell_bytes();
    return R_NilValue;
  };
  if (ALTREP(vector) != 0) Rcpp::unwindProtect(find_cells);
  find_cells();
  return column;
}

}  // namespace

TableView::TableView(const Rcpp::List& table) : rows_(Rcpp::as<int>(table["rows"])) {
  SEXP cells = table["cells"];
  const Span<const int32_t> levels = cells_of<int32_t>(table, "levels");
  const Span<const int32_t> index = cells_of<int32_t>(table, "index", levels.size());
  const bool is_list = TYPEOF(cells) == VECSXP;
  columns_.reserve(index.size());
  for (size_t column = 0; column < index.size(); ++column) {
    if (index[column] < 1 || (is_list && index[column] > Rf_xlength(cells))) throw InputError("A column is missing.");
    const int32_t at = index[column] - 1;
    columns_.push_back(column_in(is_list ? VECTOR_ELT(cells, at) : cells, is_list ? 0 : at, rows(), levels[column]));
  }
  key_ = cache_key(table["handle"], {cells, table["index"], table["levels"]});
}

forest::StoredForest open_forest(const Rcpp::List& model) {
  const Span<const int32_t> sizes = cells_of<int32_t>(model, "sizes", 5);
  if (sizes[1] < 1) forest::throw_damaged(forest::kDamagedSizes);
  const auto size = [&](size_t index) { return static_cast<uint32_t>(sizes[index]); };
  const forest::Shape shape{size(0), size(1), size(2), size(3)};
  const CacheKey key = cache_key(
      model["handle"], {model["forest"], model["responses"], model["weights"], model["ends"], model["members"]});
  return {cells_of<uint8_t>(model, "forest"), sizes[4] != 0, shape, key};
}

forest::StoredForest open_forest(const Rcpp::List& model, const TableView& table) {
  forest::StoredForest stored = open_forest(model);
  if (stored.shape().columns != table.columns()) forest::throw_damaged("it does not have the data's columns");
  return stored;
}

forest::Response response_of(const Rcpp::List& response, size_t rows) {
  forest::Response view;
  view.target = Rcpp::as<int>(response["target"]);
  view.outputs = Rcpp::as<int>(response["outputs"]);
  if (!forest::is_possible(view.target, view.outputs)) forest::throw_damaged(forest::kDamagedSizes);
  const forest::Form form = forest::form_of(view.target);
  if (form == forest::Form::relabelled) {
    view.inputs = forest::with_relabelling_target(view.target, [](auto target) -> uint32_t { return target.kInputs; });
  }
  if (forest::is_target<forest::Survival>(view.target)) view.order = cells_of<uint32_t>(response, "order", rows);
  if (form == forest::Form::label) {
    view.labels = cells_of<int32_t>(response, "y", rows);
  } else {
    view.values = cells_of<double>(response, "y", rows * view.width());
    view.output_stride = rows;
  }
  if (form == forest::Form::values || !view.order.empty()) {
    view.scales = cells_of<double>(response, "scales", view.outputs);
  }
  if (!Rf_isNull(response["weights"])) view.weights = cells_of<double>(response, "weights", rows);
  const auto is_label = [&](int32_t label) { return label >= 1 && static_cast<uint32_t>(label) <= view.outputs; };
  if (!std::all_of(view.labels.begin(), view.labels.end(), is_label)) forest::throw_damaged("a class is unknown");
  forest::check_weights(view.weights);
  return view;
}

forest::Response response_of(const Rcpp::List& response, size_t rows, const forest::Shape& shape) {
  const forest::Response view = response_of(response, rows);
  if (view.target != shape.target || view.outputs != shape.outputs) forest::throw_damaged(forest::kDamagedSizes);
  return view;
}

forest::Sampling sampling_of(const Rcpp::List& response, size_t rows, const Rcpp::List& options) {
  const double seed = options["seed"];
  const double fraction = options["sample_fraction"];
  if (!(fabs(seed) <= 0x1p53 && fraction > 0 && fraction <= 1)) forest::throw_damaged("its options are impossible");
  const Span<const int32_t> clusters =
      cells_of<int32_t>(response, "clusters", Rf_isNull(response["clusters"]) ? 0 : rows);
  const auto is_cluster = [&](int32_t cluster) { return cluster >= 1 && static_cast<size_t>(cluster) <= rows; };
  if (!std::all_of(clusters.begin(), clusters.end(), is_cluster)) forest::throw_damaged("a cluster is unknown");
  return {static_cast<uint64_t>(static_cast<int64_t>(seed)),
          options["replace"],
          fraction,
          options["balance"],
          response["draws_by_weight"],
          clusters};
}

forest::Bags bags_of(const Rcpp::List& response, size_t rows, const Rcpp::List& options) {
  return {response_of(response, rows), sampling_of(response, rows, options)};
}

forest::StoredLists stored_lists(const Rcpp::List& model) {
  return {cells_of<double>(model, "responses"), cells_of<double>(model, "weights"), cells_of<uint32_t>(model, "ends"),
          cells_of<uint32_t>(model, "members")};
}

Rcpp::RObject allocate_predictions(const std::string& type, const forest::Shape& shape, size_t rows,
                                   forest::Predictions& out) {
  out.rows = rows;
  out.wanted = forest::Wanted::response;
  if (type == "prob" && forest::holds_shares(shape.target)) out.wanted = forest::Wanted::shares;
  if (type == "leaf") out.wanted = forest::Wanted::nodes;
  if (type == "trees") out.wanted = forest::Wanted::trees;
  const size_t length = rows * out.columns(shape);
  require_host_memory(static_cast<double>(length) * (out.holds_reals(shape) ? 8 : 4), "Predict fewer rows at a time.");
  Rcpp::RObject result = allocate(out.holds_reals(shape) ? REALSXP : INTSXP, length);
  out.cells = writable<uint8_t>(result).data();
  return result;
}

}  // namespace zf::glue

// For each column: 1 for a bare vector of numbers, 2 of logical values, or else NA. In R, asking this of a wide table
// takes longer than predicting with it.
// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_bare_types(const Rcpp::List& columns) {
  std::vector<int> types(columns.size(), NA_INTEGER);
  for (R_xlen_t index = 0; index < columns.size(); ++index) {
    SEXP column = VECTOR_ELT(columns, index);
    if (Rf_isObject(column) || Rf_isArray(column)) continue;
    if (TYPEOF(column) == REALSXP || TYPEOF(column) == INTSXP) types[index] = 1;
    if (TYPEOF(column) == LGLSXP) types[index] = 2;
  }
  return types;
}
