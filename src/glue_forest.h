// Views of the lists that R/forest-object.R and R/forest-schema.R build. A stored fit may be damaged, so types and
// lengths are checked.
#pragma once

#include "forest/grow/bag.h"
#include "forest/predict/prediction.h"
#include "forest/predict/quantiles.h"
#include "glue.h"

namespace zf::glue {

inline constexpr size_t kAnyLength = SIZE_MAX;

// The cells of `list$name`. NULL is empty.
template <class T>
Span<const T> cells_of(const Rcpp::List& list, const char* name, size_t length = kAnyLength) {
  const SEXPTYPE type = sizeof(T) == 1 ? RAWSXP : sizeof(T) == sizeof(int) ? INTSXP : REALSXP;
  SEXP vector = list[name];
  const size_t found = Rf_xlength(vector);
  if ((found > 0 && TYPEOF(vector) != static_cast<int>(type)) || (length != kAnyLength && found != length)) {
    forest::throw_damaged(std::string("its part `") + name + "` has the wrong type or length");
  }
  return {found == 0 ? nullptr : static_cast<const T*>(DATAPTR_RO(vector)), found};
}

// The cells of a vector, to be filled. Write only to one that the glue has just allocated.
template <class T>
Span<T> writable(SEXP vector) {
  return {static_cast<T*>(const_cast<void*>(DATAPTR_RO(vector))), static_cast<size_t>(Rf_xlength(vector))};
}

inline Rcpp::RObject raw_vector(const std::vector<uint8_t>& bytes) {
  Rcpp::RObject result = allocate(RAWSXP, bytes.size());
  std::copy(bytes.begin(), bytes.end(), writable<uint8_t>(result).begin());
  return result;
}

// The predictors, without a copy. The list must outlast the view.
class TableView {
 public:
  explicit TableView(const Rcpp::List& table);

  forest::Table table() const { return {columns_, rows_}; }
  size_t rows() const { return static_cast<size_t>(rows_); }
  size_t columns() const { return columns_.size(); }
  CacheKey key() const { return key_; }

 private:
  std::vector<forest::Column> columns_;
  int64_t rows_;
  CacheKey key_;
};

forest::StoredForest open_forest(const Rcpp::List& model);

// Also checks that the table has the forest's columns.
forest::StoredForest open_forest(const Rcpp::List& model, const TableView& table);

forest::Response response_of(const Rcpp::List& response, size_t rows);

// Also checks that the response is of the forest's kind.
forest::Response response_of(const Rcpp::List& response, size_t rows, const forest::Shape& shape);

// The clusters and the rule for weights come with the response.
forest::Sampling sampling_of(const Rcpp::List& response, size_t rows, const Rcpp::List& options);
forest::Bags bags_of(const Rcpp::List& response, size_t rows, const Rcpp::List& options);

forest::StoredLists stored_lists(const Rcpp::List& model);

// A vector for the predictions of `rows` rows, and `out` set to fill it. `type` is a type of predict().
Rcpp::RObject allocate_predictions(const std::string& type, const forest::Shape& shape, size_t rows,
                                   forest::Predictions& out);

}  // namespace zf::glue
