// The clusterings, the spanning tree and what is made of it, for R. The R side has checked the arguments.
#include "api/linkage.h"
#include "api/points.h"
#include "glue_points.h"
#include "spatial/cluster/ranking.h"

using Rcpp::Named;
using zf::api::run_spatial;
using zf::api::SpatialTask;
using zf::glue::allocate;
using zf::glue::Sets;
using zf::spatial::Engine;
using zf::spatial::Points;

namespace {

// `weights` is NULL, or may come from a saved result.
zf::spatial::Crowd crowd_of(int min_points, SEXP weights, const Points& points) {
  if (weights == R_NilValue) return {static_cast<uint32_t>(min_points)};
  const auto require = [](bool holds) {
    if (!holds) throw zf::InputError("The stored weights are damaged: they do not fit their points.");
  };
  require(zf::glue::is_vector_of(weights, INTSXP, points.count));
  int64_t total = 0;
  for (const int32_t weight : zf::Span(INTEGER_RO(weights), points.count)) {
    total += weight;
    require(weight >= 1 && total <= INT_MAX);
  }
  return {static_cast<uint32_t>(min_points), INTEGER_RO(weights)};
}

Rcpp::List cluster_table(const zf::spatial::CondensedTree& tree) {
  const size_t count = tree.clusters.size();
  const auto column = [&](auto value_of) {
    constexpr bool kIsReal = std::is_same_v<decltype(value_of(size_t{0})), double>;
    Rcpp::Vector<kIsReal ? REALSXP : INTSXP> values = SEXP{allocate(kIsReal ? REALSXP : INTSXP, count)};
    auto* cells = values.begin();
    for (size_t at = 0; at < count; ++at) cells[at] = value_of(at);
    return values;
  };
  const auto parent_of = [&](size_t at) {
    const uint32_t parent = tree.clusters[at].parent;
    return parent == zf::spatial::kNoNode ? NA_INTEGER : static_cast<int>(parent + 1);
  };
  return Rcpp::List::create(
      Named("parent") = column(parent_of),
      Named("size") = column([&](size_t at) { return static_cast<int>(tree.clusters[at].size); }),
      Named("bottom_size") = column([&](size_t at) { return static_cast<int>(tree.clusters[at].bottom_size); }),
      Named("bottom") = column([&](size_t at) { return tree.clusters[at].bottom; }),
      Named("top") = column([&](size_t at) { return tree.clusters[at].top; }),
      Named("stability") = column([&](size_t at) { return tree.stability(at); }),
      Named("group") = column([&](size_t at) { return tree.is_selected(at) ? tree.verdicts[at].group : NA_INTEGER; }));
}

zf::spatial::OrderedEdges as_edges(const Rcpp::IntegerVector& from, const Rcpp::IntegerVector& to, int points) {
  return {from.begin(), to.begin(), static_cast<uint32_t>(from.size()), static_cast<uint32_t>(points)};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fof(const Rcpp::List& x, double link_length, int min_size, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Points points = Sets(run, x).points;
  const Rcpp::RObject group = allocate(INTSXP, points.count);
  const Rcpp::RObject size = allocate(INTSXP, points.count);
  run_spatial(run, {SpatialTask::kFriends, points},
              [&](Engine& engine) { engine.friends(points, link_length, min_size, {INTEGER(group), INTEGER(size)}); });
  return Rcpp::List::create(Named("group") = group, Named("size") = size);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_dbscan(const Rcpp::List& x, double eps, int min_points, SEXP weights, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Points points = Sets(run, x).points;
  const zf::spatial::Crowd crowd = crowd_of(min_points, weights, points);
  const Rcpp::RObject group = allocate(INTSXP, points.count);
  const Rcpp::RObject size = allocate(INTSXP, points.count);
  const Rcpp::RObject core = allocate(LGLSXP, points.count);
  run_spatial(run, {SpatialTask::kDbscan, points}, [&](Engine& engine) {
    engine.dbscan(points, eps, crowd, {INTEGER(group), INTEGER(size)}, LOGICAL(core));
  });
  if (crowd.weights != nullptr) zf::spatial::weigh_groups({crowd.weights, points.count}, INTEGER(group), INTEGER(size));
  return Rcpp::List::create(Named("group") = group, Named("size") = size, Named("core") = core);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_hdbscan(const Rcpp::List& x, int min_size, int min_points, SEXP weights, bool takes_leaves,
                       double min_dist, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Points points = Sets(run, x).points;
  const Rcpp::RObject group = allocate(INTSXP, points.count);
  const Rcpp::RObject size = allocate(INTSXP, points.count);
  const Rcpp::RObject probability = allocate(REALSXP, points.count);
  const Rcpp::RObject outlier = allocate(REALSXP, points.count);
  const Rcpp::RObject core = allocate(REALSXP, points.count);
  const zf::spatial::HdbscanRequest request{crowd_of(min_points, weights, points),
                                            static_cast<uint32_t>(min_size),
                                            {takes_leaves, min_dist},
                                            {INTEGER(group), INTEGER(size)},
                                            REAL(probability),
                                            REAL(outlier),
                                            REAL(core)};
  zf::spatial::CondensedTree tree;
  run_spatial(run, {SpatialTask::kHdbscan, points, nullptr, request.crowd.min_points},
              [&](Engine& engine) { tree = engine.hdbscan(points, request); });
  return Rcpp::List::create(Named("group") = group, Named("size") = size, Named("probability") = probability,
                            Named("outlier") = outlier, Named("core") = core, Named("clusters") = cluster_table(tree));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_mst(const Rcpp::List& x, int min_points, SEXP weights, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Points points = Sets(run, x).points;
  const zf::spatial::Crowd crowd = crowd_of(min_points, weights, points);
  zf::glue::PairVectors edges;
  run_spatial(run, {SpatialTask::kSpanningTree, points, nullptr, crowd.min_points}, [&](Engine& engine) {
    engine.spanning_tree(points, crowd, [&](uint64_t count) { return edges.resize(count); });
  });
  return edges.list();
}

// How many of the ascending `dist` are within each length. findInterval() would check their order again.
// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_edges_within(const Rcpp::NumericVector& dist, const std::vector<double>& lengths) {
  std::vector<int> counts(lengths.size());
  std::transform(lengths.begin(), lengths.end(), counts.begin(),
                 [&](double length) { return std::upper_bound(dist.begin(), dist.end(), length) - dist.begin(); });
  return counts;
}

// `linked` has ascending numbers of edges.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector cpp_largest_groups(const Rcpp::IntegerVector& from, const Rcpp::IntegerVector& to, int points,
                                       const Rcpp::IntegerVector& linked, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  Rcpp::IntegerVector largest(linked.size());
  zf::api::link_edges(
      run, {as_edges(from, to, points), {linked.begin(), static_cast<size_t>(linked.size())}, largest.begin()});
  return largest;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_dendrogram(const Rcpp::IntegerVector& from, const Rcpp::IntegerVector& to, int points,
                          const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  Rcpp::RObject merge = allocate(INTSXP, 2 * from.size());
  const Rcpp::RObject order = allocate(INTSXP, points);
  zf::api::link_edges(run, {as_edges(from, to, points), {}, nullptr, INTEGER(merge), INTEGER(order)});
  zf::glue::shape_as_matrix(merge, from.size(), 2);
  return Rcpp::List::create(Named("merge") = merge, Named("order") = order);
}
