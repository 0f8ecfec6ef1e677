// Lists of neighbours, for R: the nearest, those within a radius, and the shared. The R side has checked the arguments.
#include "api/image_search.h"
#include "api/near_lists.h"
#include "api/pair_estimate.h"
#include "api/points.h"
#include "api/shared_neighbours.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/system.h"
#include "glue_counters.h"
#include "glue_points.h"

using Rcpp::Named;
using zf::api::run_spatial;
using zf::api::SpatialTask;
using zf::glue::allocate;
using zf::glue::PairVectors;
using zf::glue::radii_of;
using zf::glue::Sets;
using zf::spatial::Engine;
using zf::spatial::NeighbourLayout;

namespace {

std::string with_commas(double count) {
  std::string text = std::to_string(static_cast<uint64_t>(count));
  for (size_t at = text.size(); at > 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

void require_long_result(double rows, double bytes_per_row, const std::string& ways_out) {
  if (rows > INT_MAX) {
    throw zf::ResultSizeError("The result would have " + with_commas(rows) + " rows (" +
                              zf::format_bytes(rows * bytes_per_row) +
                              "), and a data frame holds at most 2,147,483,647. " + ways_out);
  }
  zf::glue::require_host_memory(rows * bytes_per_row, ways_out);
}

constexpr double kBytesPerPair = 16;
constexpr const char* kWaysRoundPairs =
    "Use zcount(), pair_counts() or zknn(), a smaller radius, or fewer queries at a time.";

// Refuses a list that is surely too long without counting it. The exact count of few queries is as quick. The result
// has `share` of the pairs, and the work takes `bytes` for each of its rows.
void refuse_far_too_many_pairs(zf::Context& context, const zf::spatial::Subjects& subjects, zf::spatial::Radii radii,
                               double share, double bytes) {
  constexpr size_t kFewQueries = 4096;
  if (subjects.query_count() <= kFewQueries) return;
  const double most = std::min<double>(INT_MAX, static_cast<double>(zf::available_host_memory()) / bytes);
  require_long_result(share * zf::api::pairs_if_over(context, subjects, radii, most / share), bytes,
                      std::string("That size is a low estimate, from samples. ") + kWaysRoundPairs);
}

// The column `vector` of a result. `axes` names its columns, or is NULL if no vectors are wanted.
class VectorColumn {
 public:
  explicit VectorColumn(SEXP axes) : axes_(axes) {}

  double bytes_per_pair() const { return 8.0 * Rf_length(axes_); }

  // Null if none is wanted.
  double* resize(size_t pairs) {
    if (axes_ == R_NilValue) return nullptr;
    cells_ = zf::glue::allocate_matrix(pairs, Rf_length(axes_), axes_);
    return REAL(cells_);
  }

  Rcpp::List added_to(Rcpp::List result) const {
    if (axes_ != R_NilValue) result.push_back(cells_, "vector");
    return result;
  }

 private:
  SEXP axes_;
  Rcpp::RObject cells_;
};

// A long result of the nearest with its vectors. `from` is null if every query has all its neighbours.
Rcpp::List with_vectors(zf::Context& context, const zf::spatial::Subjects& subjects, const Rcpp::List& result,
                        int32_t* from, SEXP axes) {
  if (axes == R_NilValue) return result;
  SEXP to = result["to"];
  const auto count = static_cast<size_t>(Rf_xlength(to));
  VectorColumn vectors(axes);
  zf::glue::require_host_memory(vectors.bytes_per_pair() * static_cast<double>(count), "Leave out `vectors`.");
  zf::api::find_vectors(context, subjects, {from, INTEGER(to), nullptr, vectors.resize(count)}, count);
  return vectors.added_to(result);
}

// Whether some query's group of `by` has fewer than k points for it to choose from.
bool has_short_lists(zf::Context& context, const zf::spatial::Subjects& subjects, uint32_t k, int group_count) {
  const uint32_t needed = k + (subjects.own_row() == zf::spatial::OwnRow::kLeftOut ? 1 : 0);
  std::vector<uint32_t> sizes(group_count + size_t{1});
  for (const int32_t group : zf::Span(subjects.points.groups, subjects.points.count)) ++sizes[group];
  if (subjects.queries == nullptr) {
    return std::any_of(sizes.begin(), sizes.end(), [=](uint32_t size) { return size > 0 && size < needed; });
  }
  std::atomic<bool> is_short = false;
  zf::parallel_each(context, subjects.queries->count, [&](size_t query) {
    if (sizes[subjects.queries->groups[query]] < needed) is_short.store(true, std::memory_order_relaxed);
  });
  return is_short;
}

Rcpp::List long_result(SEXP from, SEXP to, SEXP rank, SEXP dist) {
  return Rcpp::List::create(Named("from") = from, Named("to") = to, Named("rank") = rank, Named("dist") = dist);
}

constexpr const char* kWaysRoundNeighbours = "Use kth_distance(), zcount() or zradius(), or fewer queries at a time.";

// A long result of just the neighbours that there are, within a length or in a small group.
Rcpp::List neighbours_within(zf::Context& context, const zf::spatial::Subjects& subjects, int k, double max_dist,
                             SEXP axes) {
  const zf::api::NearLists lists(context, subjects, k, max_dist, [](double bytes, bool is_estimate) {
    zf::glue::require_host_memory(
        bytes, std::string(is_estimate ? "That size is a low estimate, from samples. " : "") + kWaysRoundNeighbours);
  });
  require_long_result(static_cast<double>(lists.pair_count()), 20, "Use shape = \"wide\", kth_distance() or zcount().");
  PairVectors pairs;
  const zf::spatial::PairColumns columns = pairs.resize(lists.pair_count());
  const Rcpp::RObject rank = allocate(INTSXP, lists.pair_count());
  lists.write(context, columns, INTEGER(rank));
  return with_vectors(context, subjects, long_result(pairs.from, pairs.to, rank, pairs.dist), columns.from, axes);
}

// A wide result, whose columns past those that the search wrote are NA.
Rcpp::List wide_result(zf::Context& context, Rcpp::RObject to, Rcpp::RObject dist, size_t queries, size_t searched,
                       int k) {
  const zf::spatial::NeighbourColumns columns{{}, INTEGER(to), REAL(dist)};
  zf::parallel_each(context, queries * (k - searched),
                    [&](size_t cell) { columns.write(queries * searched + cell, {0, zf::spatial::kNoRow}); });
  zf::glue::shape_as_matrix(to, queries, k);
  zf::glue::shape_as_matrix(dist, queries, k);
  return Rcpp::List::create(Named("to") = to, Named("dist") = dist);
}

}  // namespace

// `axes` names the columns of the vectors, which only a long result has, or is NULL for none.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_knn(const Rcpp::List& x, SEXP query, int k, bool self, double max_dist, const std::string& shape,
                   SEXP axes, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, query);
  const zf::spatial::Subjects subjects = sets.subjects(self);
  const bool has_groups = sets.points.space.has_groups();
  if (shape == "long" &&
      (max_dist < zf::kInfinity || (has_groups && has_short_lists(run, subjects, k, x["by_count"])))) {
    return neighbours_within(run, subjects, k, max_dist, axes);
  }
  const size_t queries = subjects.query_count();
  const NeighbourLayout layout = shape == "long"   ? NeighbourLayout::kLong
                                 : shape == "wide" ? NeighbourLayout::kWide
                                                   : NeighbourLayout::kLastOrdinal;
  const bool last_only = layout == NeighbourLayout::kLastOrdinal;
  const size_t cells = last_only ? queries : queries * k;
  if (layout == NeighbourLayout::kLong) {
    require_long_result(static_cast<double>(cells), 12 + VectorColumn(axes).bytes_per_pair(),
                        "Use shape = \"wide\", kth_distance() or zcount(), or fewer queries at a time.");
  } else {
    zf::glue::require_host_memory(12 * static_cast<double>(cells), kWaysRoundNeighbours);
  }
  const Rcpp::RObject to = allocate(INTSXP, last_only ? 0 : cells);
  const Rcpp::RObject dist = allocate(REALSXP, cells);
  const zf::spatial::NearestRequest request{zf::api::ordinals_to_search(subjects, k), max_dist, layout,
                                            last_only ? nullptr : INTEGER(to), REAL(dist)};
  zf::api::find_nearest(run, subjects, request);

  // With groups, k may exceed all the points, and then the last ordinal that was searched is not the k-th.
  if (last_only && request.k < static_cast<uint32_t>(k)) std::fill_n(REAL(dist), queries, NA_REAL);
  if (last_only) return Rcpp::List::create(Named("dist") = dist);
  if (layout == NeighbourLayout::kWide) return wide_result(run, to, dist, queries, request.k, k);
  const Rcpp::List result =
      long_result(zf::glue::query_column(queries, k), to, zf::glue::rank_column(queries, k), dist);
  return with_vectors(run, subjects, result, nullptr, axes);
}

// `axes` is as for cpp_knn().
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_radius(const Rcpp::List& x, SEXP query, SEXP radius, bool self, bool all_images, bool half, SEXP axes,
                      const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, query);
  const zf::spatial::Radii radii = radii_of(radius);
  const zf::api::ImageSearch search(run, sets.subjects(self), radii, all_images);
  const zf::spatial::Subjects subjects = search.subjects();
  VectorColumn vectors(axes);
  const double share = half ? 0.5 : 1;
  const double bytes = kBytesPerPair + vectors.bytes_per_pair();
  refuse_far_too_many_pairs(run, subjects, radii, share, bytes);
  const zf::spatial::PairListing listing = search.listing(half, [&](uint64_t count) {
    constexpr double kBytesPerUnselectedPair = kBytesPerPair + 5;
    require_long_result(share * static_cast<double>(count), bytes + kBytesPerUnselectedPair / share, kWaysRoundPairs);
  });
  PairVectors pairs;
  run_spatial(run, {SpatialTask::kWithin, subjects.points, subjects.queries, 1, radii}, [&](Engine& engine) {
    engine.within(subjects, radii, listing, [&](uint64_t count) {
      const zf::Stopwatch stopwatch;
      pairs = {};
      vectors = VectorColumn(axes);
      require_long_result(static_cast<double>(count), bytes, kWaysRoundPairs);
      zf::spatial::PairColumns columns = pairs.resize(count);
      columns.vector = vectors.resize(count);
      // R may collect its garbage here, which is a cost of bringing the result to the host.
      if (run.record.device != zf::kCpuDevice) run.record.download_seconds += stopwatch.seconds();
      return columns;
    });
  });
  return vectors.added_to(pairs.list());
}

// `from` is NULL if `to` is a matrix with a row for each point. The result's `dist` holds the shares.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_shared_neighbours(SEXP from, SEXP to, int points, double min_share, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const auto count = static_cast<size_t>(Rf_xlength(to));
  const bool fits = from == R_NilValue ? Rf_nrows(to) == points : zf::glue::is_vector_of(from, INTSXP, count);
  if (TYPEOF(to) != INTSXP || !fits) throw zf::InputError("The neighbours are damaged: they do not fit their points.");
  constexpr double kWorkingBytesPerLink = 28;
  require_long_result(static_cast<double>(count), kBytesPerPair + kWorkingBytesPerLink, "Search with a smaller `k`.");
  PairVectors pairs;
  const zf::spatial::NeighbourLinks links{from == R_NilValue ? nullptr : INTEGER_RO(from), INTEGER_RO(to), count,
                                          static_cast<uint32_t>(points)};
  zf::api::share_neighbours(run, {links, min_share, [&](uint64_t kept) { return pairs.resize(kept); }});
  return pairs.list();
}
