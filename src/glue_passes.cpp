// Passes over whole vectors, for which R's own would take as long as a search on the GPU. Copies of what an object
// keeps, and checksums of what it must share, guard against changes in place.
#include "glue.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "base/span.h"

namespace {

const void* cells_at(SEXP values) {
  const void* cells = nullptr;
  // Asking for the cells of a lazy vector allocates them.
  Rcpp::unwindProtect([&] {
    cells = DATAPTR_RO(values);
    return R_NilValue;
  });
  return cells;
}

template <class Body>
void in_pieces(int threads, size_t count, size_t grain, Body body) {
  zf::Context context;
  context.threads = threads;
  zf::parallel_for(context, count, grain, [&](size_t begin, size_t end, int) { body(begin, end); });
}

// R's NA is the least integer, and its missing doubles fail every comparison.
template <class Cell>
Rcpp::NumericVector whole_range(zf::Span<const Cell> cells) {
  Cell low = INT_MAX;
  Cell high = -INT_MAX;
  for (const Cell cell : cells) {
    if constexpr (std::is_floating_point_v<Cell>) {
      if (!(std::abs(cell) < INT_MAX) || static_cast<int>(cell) != cell) return {};
    }
    low = zf::smaller(low, cell);
    high = zf::larger(high, cell);
  }
  if (low > high || low <= -INT_MAX || high >= INT_MAX) return {};
  return Rcpp::NumericVector::create(low, high);
}

}  // namespace

// A vector of numbers or logical values with its attributes, copied several times faster than by R.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_copy_cells(SEXP values, int threads) {
  const size_t length = Rf_xlength(values);
  Rcpp::RObject copy = zf::glue::allocate(TYPEOF(values), length);
  Rcpp::unwindProtect([&] {
    DUPLICATE_ATTRIB(copy, values);
    return R_NilValue;
  });
  const auto* from = static_cast<const char*>(cells_at(values));
  auto* to = static_cast<char*>(const_cast<void*>(cells_at(copy)));
  in_pieces(threads, length * (TYPEOF(values) == REALSXP ? sizeof(double) : sizeof(int)), size_t{1} << 21,
            [&](size_t begin, size_t end) { std::copy(from + begin, from + end, to + begin); });
  return copy;
}

// The sum of integer or logical values, each times a scrambled number for its position; "" for other types. Reading all
// of a long vector would add a tenth to the search that made it, so about a million values are read, in evenly spaced
// stretches. Saved results hold this sum: it cannot change.
// [[Rcpp::export(rng = false)]]
std::string cpp_checksum(SEXP values, int threads) {
  if (TYPEOF(values) != INTSXP && TYPEOF(values) != LGLSXP) return "";
  constexpr size_t kStretch = 1024;
  const auto* cells = static_cast<const uint32_t*>(cells_at(values));
  const size_t length = Rf_xlength(values);
  const size_t spacing = kStretch * (length / (kStretch * kStretch) + 1);
  std::atomic<uint64_t> total{0};
  in_pieces(threads, length, 32 * spacing, [&](size_t begin, size_t end) {
    uint64_t sum = 0;
    for (size_t first = begin; first < end; first += spacing) {
      for (uint64_t at = first; at < zf::smaller(end, first + kStretch); ++at) {
        const uint64_t position = (at + 1) * 0x9E3779B97F4A7C15;
        sum += cells[at] * (position ^ position >> 32);
      }
    }
    total += sum;
  });
  return std::to_string(total);
}

// Whether doubles are in order, with none missing. R's own check of a spanning tree takes longer than a sweep of it.
// [[Rcpp::export(rng = false)]]
bool cpp_ascends(SEXP values, int threads) {
  if (TYPEOF(values) != REALSXP) return false;
  const auto* cells = static_cast<const double*>(cells_at(values));
  std::atomic<bool> ascends = true;
  in_pieces(threads, Rf_xlength(values), size_t{1} << 18, [&](size_t begin, size_t end) {
    bool holds = true;
    for (size_t at = begin; at < end; ++at) holds &= cells[at > 0 ? at - 1 : 0] <= cells[at];
    if (!holds) ascends = false;
  });
  return ascends;
}

// The least and greatest value, if all are whole numbers of a size below the greatest integer. Otherwise nothing.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_whole_range(SEXP values) {
  const size_t length = Rf_xlength(values);
  if (TYPEOF(values) == REALSXP) return whole_range<double>({static_cast<const double*>(cells_at(values)), length});
  if (TYPEOF(values) != INTSXP && TYPEOF(values) != LGLSXP) return {};
  return whole_range<int>({static_cast<const int*>(cells_at(values)), length});
}
