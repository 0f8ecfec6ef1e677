// The spatial functions, for R. The R side has checked the arguments.
#include "glue_points.h"

#include "api/image_search.h"
#include "api/near_lists.h"
#include "api/pair_estimate.h"
#include "api/points.h"
#include "api/shared_neighbours.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/system.h"
#include "glue_counters.h"
#include "spatial/space/separation.h"

using Rcpp::Named;
using zf::api::run_spatial;
using zf::api::SpatialTask;
using zf::glue::allocate;
using zf::glue::PairVectors;
using zf::glue::Sets;
using zf::glue::view_points;
using zf::spatial::Engine;
using zf::spatial::LocalFigures;
using zf::spatial::LocalVote;
using zf::spatial::NeighbourLayout;
using zf::spatial::Points;

namespace {

// Most sets lack `metric`, `cell` and `by`.
SEXP optional_part(const Rcpp::List& set, const char* name) {
  return set.containsElementNamed(name) ? SEXP{set[name]} : R_NilValue;
}

// The rows of `cell` are its periodic vectors.
zf::spatial::Lattice lattice_of(SEXP cell) {
  const int rows = Rf_isMatrix(cell) && TYPEOF(cell) == REALSXP ? Rf_nrows(cell) : 0;
  if (rows < 1 || rows > Rf_ncols(cell) || Rf_ncols(cell) > zf::spatial::kLatticeAxes) {
    throw zf::InputError("The stored cell is damaged: it is not a matrix of up to three vectors.");
  }
  std::vector<zf::spatial::LatticeVector> vectors(rows);
  for (int at = 0; at < Rf_length(cell); ++at) vectors[at % rows][at / rows] = REAL_RO(cell)[at];
  return zf::spatial::Lattice::spanned_by(vectors);
}

zf::spatial::Space space_of(const Rcpp::List& set, const std::vector<zf::spatial::Axis>& along) {
  using zf::spatial::Space;
  using zf::spatial::Surface;
  if (Rcpp::as<bool>(set["lonlat"])) return Space::globe();
  if (SEXP cell = optional_part(set, "cell"); cell != R_NilValue) {
    const zf::spatial::Lattice lattice = lattice_of(cell);
    return Space::skewed(Rf_ncols(cell), lattice);
  }
  SEXP metric = optional_part(set, "metric");
  if (metric == R_NilValue) return Space(along);
  const bool is_cosine = Rcpp::as<std::string>(metric) == "cosine";
  return Space::normalised(static_cast<int>(along.size()), is_cosine ? Surface::kCosine : Surface::kCorrelation);
}

// A cached tree knows no groups, so the points lose their key.
void view_groups(zf::Context& context, const Rcpp::List& set, int count, Points& points) {
  SEXP by = set["by"];
  const auto require = [](bool holds) {
    if (!holds) throw zf::InputError("The stored groups of `by` are damaged: they do not fit their points.");
  };
  require(TYPEOF(by) == INTSXP && static_cast<size_t>(Rf_xlength(by)) == points.count);
  const int32_t* groups = points.groups = INTEGER_RO(by);
  zf::parallel_each(context, points.count, [=](size_t row) { require(groups[row] >= 1 && groups[row] <= count); });
  points.key = 0;
}

}  // namespace

Points zf::glue::view_points(const Rcpp::List& set) {
  SEXP columns = set["columns"];
  Points points;
  std::vector<spatial::Axis> along;
  for (const double period : Rcpp::as<std::vector<double>>(set["period"])) along.push_back({period});
  points.space = space_of(set, along);
  const bool is_list = TYPEOF(columns) == VECSXP;
  const R_xlen_t width = is_list ? Rf_xlength(columns) : Rf_ncols(columns);
  // A saved tree may have been damaged.
  const auto require = [](bool holds) {
    if (!holds) throw InputError("The stored coordinates are damaged: their types or lengths do not fit together.");
  };
  require(width > 0 && static_cast<size_t>(width) == along.size() && width == points.space.columns());
  require(std::all_of(along.begin(), along.end(), [](spatial::Axis axis) { return axis.period > 0; }));
  const R_xlen_t count = is_list ? Rf_xlength(VECTOR_ELT(columns, 0)) : Rf_xlength(columns) / width;
  if (count > INT_MAX) throw InputError("There may be at most 2,147,483,647 points.");
  for (R_xlen_t column = 0; column < width; ++column) {
    SEXP values = is_list ? VECTOR_ELT(columns, column) : columns;
    require(TYPEOF(values) == REALSXP && (!is_list || Rf_xlength(values) == count));
    points.columns.push_back(REAL_RO(values) + (is_list ? 0 : column * count));
  }
  points.count = count;
  points.key = cache_key(
      set["handle"], {columns, set["period"], set["lonlat"], optional_part(set, "metric"), optional_part(set, "cell")});
  return points;
}

Sets::Sets(Context& context, const Rcpp::List& x, SEXP query) : points(view_points(x)) {
  if (query != R_NilValue) other = view_points(query);
  if (other && !(other->space == points.space)) {
    throw InputError("The two sets of points must have the same columns and geometry.");
  }
  if (optional_part(x, "by") == R_NilValue) return;
  const int count = Rcpp::as<int>(x["by_count"]);
  view_groups(context, x, count, points);
  if (other) view_groups(context, query, count, *other);
  spatial::separate_groups(context, points, other ? &*other : nullptr, larger(count, 1));
}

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

// The column `vector` of a result, if `axes` names its columns. They get their names here, where that takes no copy.
class VectorColumn {
 public:
  explicit VectorColumn(SEXP axes) : axes_(axes) {}

  double bytes_per_pair() const { return 8.0 * Rf_length(axes_); }

  // Null if none is wanted.
  double* resize(size_t pairs) {
    if (axes_ == R_NilValue) return nullptr;
    cells_ = allocate(REALSXP, pairs * Rf_length(axes_));
    cells_.attr("dim") = Rcpp::IntegerVector{static_cast<int>(pairs), Rf_length(axes_)};
    cells_.attr("dimnames") = Rcpp::List::create(R_NilValue, axes_);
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

// One radius, or one for each query.
zf::spatial::Radii radii_of(SEXP radius) {
  if (Rf_xlength(radius) == 1) return {REAL_RO(radius)[0]};
  return {0, REAL_RO(radius)};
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
  to.attr("dim") = Rcpp::IntegerVector{static_cast<int>(queries), k};
  dist.attr("dim") = Rcpp::IntegerVector{static_cast<int>(queries), k};
  return Rcpp::List::create(Named("to") = to, Named("dist") = dist);
}

// One column of zlocal()'s values, and its results by the name of each figure.
class LocalColumn {
 public:
  LocalColumn(SEXP values, const std::vector<std::string>& stats, zf::spatial::Weighting weighting, size_t queries)
      : values_(values), weighting_(weighting), queries_(queries) {
    for (const std::string& stat : stats) results_[stat] = allocate(stat == "mode" ? INTSXP : REALSXP, queries);
    if (results_.count("sd") > 0 && results_.count("mean") == 0) results_["mean"] = allocate(REALSXP, queries);
  }

  // Adds the column's reducer for a round, if it needs one: a deviation comes after the mean, and a vote may go on.
  void add_round(int round, int32_t* n, std::vector<zf::spatial::AnyReducer>& reducers) {
    if (TYPEOF(values_) == INTSXP) {
      if (round > 0 && close_ballots()) return;
      before_ = std::exchange(after_, zf::HostArray<LocalVote::Ballot>(queries_));
      reducers.emplace_back(LocalVote{{}, weighting_, INTEGER_RO(values_), before_.data(), after_.data(), n});
    } else if (round == 0) {
      reducers.emplace_back(LocalFigures{
          {}, weighting_, REAL_RO(values_), nullptr, n, room("mean"), room("sum"), room("min"), room("max")});
    } else if (round == 1 && room("sd") != nullptr) {
      LocalFigures deviations{{}, weighting_, REAL_RO(values_), room("mean")};
      deviations.sd = room("sd");
      reducers.emplace_back(deviations);
    }
  }

  SEXP results() const { return Rcpp::wrap(results_); }

 private:
  double* room(const std::string& stat) const { return results_.count(stat) > 0 ? REAL(results_.at(stat)) : nullptr; }

  // Writes the winners if no query has categories left to count.
  bool close_ballots() const {
    if (!std::all_of(after_.begin(), after_.end(), std::mem_fn(&LocalVote::Ballot::is_closed))) return false;
    std::transform(after_.begin(), after_.end(), INTEGER(results_.at("mode")), std::mem_fn(&LocalVote::Ballot::winner));
    return true;
  }

  SEXP values_;
  zf::spatial::Weighting weighting_;
  size_t queries_;
  std::map<std::string, Rcpp::RObject> results_;
  zf::HostArray<LocalVote::Ballot> before_;
  zf::HostArray<LocalVote::Ballot> after_;
};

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
  run_spatial(run, {SpatialTask::kNearest, sets.points, sets.queries(), request.k},
              [&](Engine& engine) { engine.nearest(subjects, request); });

  // With groups, k may exceed all the points, and then the last ordinal that was searched is not the k-th.
  if (last_only && request.k < static_cast<uint32_t>(k)) std::fill_n(REAL(dist), queries, NA_REAL);
  if (last_only) return Rcpp::List::create(Named("dist") = dist);
  if (layout == NeighbourLayout::kWide) return wide_result(run, to, dist, queries, request.k, k);
  const Rcpp::List result =
      long_result(zf::glue::query_column(queries, k), to, zf::glue::rank_column(queries, k), dist);
  return with_vectors(run, subjects, result, nullptr, axes);
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_count(const Rcpp::List& x, SEXP query, SEXP radius, bool self, bool all_images, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, query);
  const Rcpp::RObject counts = allocate(INTSXP, sets.subjects().query_count());
  int32_t* count = INTEGER(counts);
  const zf::api::ImageSearch search(run, sets.subjects(self), radii_of(radius), all_images);
  zf::api::reduce(run, search.subjects(), radii_of(radius).counting(count));
  if (search.finds_unwanted_self()) zf::parallel_each(run, sets.points.count, [=](size_t row) { --count[row]; });
  return counts;
}

// `values` has columns of doubles, which get `stats`, and of codes, which get "mode". `k` is 0 for a radius.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_local(const Rcpp::List& x, SEXP query, const Rcpp::List& values, const std::vector<std::string>& stats,
                     int k, SEXP radius, bool self, const Rcpp::List& kernel, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Sets sets(run, x, query);
  const size_t queries = sets.subjects().query_count();
  const zf::spatial::Weighting weighting{static_cast<zf::spatial::Weighting::Kernel>(Rcpp::as<int>(kernel["code"])),
                                         kernel["power"], zf::spatial::WideNumber::of(kernel["bandwidth"])};
  double bytes_per_query = 4;
  for (SEXP column : values) {
    bytes_per_query +=
        static_cast<double>(TYPEOF(column) == INTSXP ? 4 + 2 * sizeof(LocalVote::Ballot) : 8 * (stats.size() + 1));
  }
  zf::glue::require_host_memory(bytes_per_query * static_cast<double>(queries),
                                "Take fewer columns or queries at a time.");
  const Rcpp::RObject n = allocate(INTSXP, queries);
  std::vector<LocalColumn> columns;
  for (SEXP column : values) {
    columns.emplace_back(column, TYPEOF(column) == INTSXP ? std::vector<std::string>{"mode"} : stats, weighting,
                         queries);
  }

  const zf::spatial::Radii radii = radii_of(radius);
  zf::spatial::Reduction reduction{{}, radii.common, radii.each, static_cast<uint32_t>(k)};
  for (int round = 0; true; ++round) {
    reduction.reducers.clear();
    for (LocalColumn& column : columns) {
      column.add_round(round, round == 0 && reduction.reducers.empty() ? INTEGER(n) : nullptr, reduction.reducers);
    }
    if (reduction.reducers.empty()) break;
    zf::api::reduce(run, sets.subjects(self), reduction);
  }
  Rcpp::List results(columns.size());
  std::transform(columns.begin(), columns.end(), results.begin(), std::mem_fn(&LocalColumn::results));
  return Rcpp::List::create(Named("n") = n, Named("columns") = results);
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
  const bool fits =
      from == R_NilValue ? Rf_nrows(to) == points : TYPEOF(from) == INTSXP && Rf_xlength(from) == Rf_xlength(to);
  if (TYPEOF(to) != INTSXP || !fits) throw zf::InputError("The neighbours are damaged: they do not fit their points.");
  constexpr double kWorkingBytesPerLink = 28;
  require_long_result(static_cast<double>(count), kBytesPerPair + kWorkingBytesPerLink, "Search with a smaller `k`.");
  PairVectors pairs;
  const zf::spatial::NeighbourLinks links{from == R_NilValue ? nullptr : INTEGER_RO(from), INTEGER_RO(to), count,
                                          static_cast<uint32_t>(points)};
  zf::api::share_neighbours(run, {links, min_share, [&](uint64_t kept) { return pairs.resize(kept); }});
  return pairs.list();
}

// [[Rcpp::export(rng = false)]]
void cpp_build_tree(const Rcpp::List& x, const Rcpp::List& settings) {
  zf::glue::Run run(settings);
  const Points points = view_points(x);
  run_spatial(run, {SpatialTask::kBuild, points}, [&](Engine& engine) { engine.keep_tree(points); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_lattice(SEXP cell) {
  const zf::spatial::Lattice lattice = lattice_of(cell);
  Rcpp::NumericMatrix vectors(lattice.rank, Rf_ncols(cell));
  for (int at = 0; at < Rf_length(cell); ++at) vectors[at] = lattice.vectors[at % lattice.rank][at / lattice.rank];
  return Rcpp::List::create(Named("vectors") = vectors, Named("shortest") = lattice.shortest);
}
