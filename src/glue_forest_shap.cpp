// SHAP values.
#include "api/forest_shap.h"
#include "glue_forest.h"

namespace {

namespace glue = zf::glue;

// An array whose axes are these among `sizes` and `labels`. Shaping it here saves R a copy.
Rcpp::RObject labelled_array(const std::vector<int>& axes, const std::vector<size_t>& sizes, const Rcpp::List& labels) {
  size_t length = 1;
  Rcpp::IntegerVector dim;
  Rcpp::List dimnames;
  for (const int axis : axes) {
    length *= sizes[axis];
    dim.push_back(static_cast<int>(sizes[axis]));
    dimnames.push_back(labels[axis]);
  }
  Rcpp::RObject array = glue::allocate(REALSXP, length);
  Rcpp::unwindProtect([&] {
    Rf_setAttrib(array, R_DimSymbol, dim);
    return Rf_setAttrib(array, R_DimNamesSymbol, dimnames);
  });
  return array;
}

}  // namespace

// `labels` has the names of the rows, columns and outputs. Outputs without names get no axis.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_shap(const Rcpp::List& model, const Rcpp::List& table, bool interactions,
                    const std::vector<double>& scales, const Rcpp::List& labels, const Rcpp::List& settings) {
  glue::Run run(settings);
  const glue::TableView view(table);
  const zf::forest::StoredForest stored = glue::open_forest(model, view);
  const std::vector<size_t> sizes{view.rows(), view.columns(), stored.shape().outputs};
  if (scales.size() != sizes[2] || static_cast<size_t>(zf::larger<R_xlen_t>(Rf_xlength(labels[2]), 1)) != sizes[2]) {
    zf::forest::throw_damaged(zf::forest::kDamagedSizes);
  }
  // The totals of a tile of rows come on top of the result.
  const double numbers = static_cast<double>(view.rows() + 16) * static_cast<double>(sizes[1] * sizes[2]);
  if (interactions) {
    glue::require_host_memory(8 * numbers * static_cast<double>(sizes[1] + 1),
                              "Explain fewer rows at a time, or without `interactions`.");
  } else {
    glue::require_host_memory(8 * numbers, "Explain fewer rows at a time.");
  }
  const auto array = [&](std::vector<int> axes) {
    if (!Rf_isNull(labels[2])) axes.push_back(2);
    return labelled_array(axes, sizes, labels);
  };
  const Rcpp::RObject values = array({0, 1});
  const Rcpp::RObject pairs = interactions ? array({0, 1, 1}) : Rcpp::RObject();
  Rcpp::NumericVector baseline = Rcpp::wrap(
      zf::api::shap_values(run, stored, view.table(),
                           {glue::writable<double>(values).data(),
                            interactions ? glue::writable<double>(pairs).data() : nullptr, view.rows(), scales}));
  baseline.names() = labels[2];
  return Rcpp::List::create(Rcpp::Named("values") = values, Rcpp::Named("baseline") = baseline,
                            Rcpp::Named("interactions") = pairs);
}
