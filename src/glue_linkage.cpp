// Dendrograms and sweeps of a spanning tree, for R.
#include "glue.h"
#include "spatial/cluster/linkage.h"

namespace {

zf::spatial::OrderedEdges as_edges(const Rcpp::IntegerVector& from, const Rcpp::IntegerVector& to, int points) {
  return {{from.begin(), static_cast<size_t>(from.size())},
          {to.begin(), static_cast<size_t>(to.size())},
          static_cast<size_t>(points)};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector cpp_largest_groups(const Rcpp::IntegerVector& from, const Rcpp::IntegerVector& to, int points) {
  Rcpp::IntegerVector largest(from.size() + 1);
  zf::spatial::largest_groups(as_edges(from, to, points), largest.begin());
  return largest;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_dendrogram(const Rcpp::IntegerVector& from, const Rcpp::IntegerVector& to, int points) {
  Rcpp::IntegerMatrix merge(static_cast<int>(from.size()), 2);
  Rcpp::IntegerVector order(points);
  zf::spatial::dendrogram(as_edges(from, to, points), merge.begin(), merge.begin() + from.size(), order.begin());
  return Rcpp::List::create(Rcpp::Named("merge") = merge, Rcpp::Named("order") = order);
}
