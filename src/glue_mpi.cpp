// Neighbours and groups across MPI processes, for R. Nothing here links to MPI: Rmpi does the sending.
#include "glue_mpi.h"

#include <R_ext/Altrep.h>

#include <optional>

#include "base/error.h"
#include "glue_points.h"
#include "mpi/friends.h"
#include "mpi/message_check.h"
#include "mpi/nearest.h"

namespace zf::glue {
namespace {

// A raw vector over the library's memory, so that Rmpi reads and writes it in place. It lives for one exchange.
R_altrep_class_t window_class;

R_xlen_t window_length(SEXP window) { return static_cast<R_xlen_t>(Rf_asReal(R_altrep_data2(window))); }
void* window_address(SEXP window, Rboolean /*writeable*/) { return R_ExternalPtrAddr(R_altrep_data1(window)); }

SEXP window_on(Span<const char> bytes) {
  return Rcpp::unwindProtect([&] {
    if (bytes.empty()) return Rf_allocVector(RAWSXP, 0);
    SEXP address = PROTECT(R_MakeExternalPtr(const_cast<char*>(bytes.data()), R_NilValue, R_NilValue));
    SEXP length = PROTECT(Rf_ScalarReal(static_cast<double>(bytes.size())));
    SEXP window = R_new_altrep(window_class, address, length);
    UNPROTECT(2);
    return window;
  });
}

Span<char> view_bytes(SEXP bytes) {
  return {reinterpret_cast<char*>(RAW(bytes)), static_cast<size_t>(Rf_xlength(bytes))};
}

mpi::OwnPoints view_own_points(const Rcpp::List& set) {
  const auto offsets = Rcpp::as<std::vector<double>>(set["offsets"]);
  SEXP rows = set["rows"];
  mpi::OwnPoints own{view_points(set), Rf_isNull(rows) ? nullptr : INTEGER_RO(rows), {}};
  for (const double offset : offsets) own.offsets.push_back(static_cast<size_t>(offset));
  return own;
}

Rcpp::RObject allocate_numbers(const mpi::OwnPoints& points, size_t count) {
  return allocate(points.has_wide_numbers() ? REALSXP : INTSXP, count);
}

}  // namespace

mpi::Communicator join_world(Context& context, const Rcpp::List& world) {
  context.gpu_turn = world["local_rank"];
  const auto transport = [swap_all = Rcpp::Function(world["swap_all"])](const std::vector<mpi::Swap>& swaps) {
    Rcpp::List listed(swaps.size());
    for (size_t at = 0; at < swaps.size(); ++at) {
      const Rcpp::RObject outgoing = window_on(swaps[at].outgoing);
      const Rcpp::RObject incoming = window_on(swaps[at].incoming);
      listed[at] = Rcpp::List::create(outgoing, swaps[at].to, incoming, swaps[at].from);
    }
    swap_all(listed);
  };
  return {context, world["rank"], world["size"], transport};
}

mpi::Numbers view_numbers(SEXP vector) {
  if (TYPEOF(vector) == INTSXP) return {INTEGER(vector), nullptr};
  if (TYPEOF(vector) == REALSXP) return {nullptr, REAL(vector)};
  throw InputError("The groups are damaged: they are not numbers.");
}

}  // namespace zf::glue

namespace glue = zf::glue;
using Rcpp::Named;

// [[Rcpp::init]]
void register_window_class(DllInfo* library) {
  glue::window_class = R_make_altraw_class("window", "zforest", library);
  R_set_altrep_Length_method(glue::window_class, glue::window_length);
  R_set_altvec_Dataptr_method(glue::window_class, glue::window_address);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_fof_across(const Rcpp::List& x, double link_length, int min_size, const Rcpp::List& processes,
                          const Rcpp::List& settings) {
  glue::Run run(settings);
  zf::mpi::Communicator world = glue::join_world(run, processes);
  const zf::mpi::OwnPoints own = glue::view_own_points(x);
  const Rcpp::RObject group = glue::allocate_numbers(own, own.points.count);
  const Rcpp::RObject size = glue::allocate_numbers(own, own.points.count);
  zf::mpi::friends(world, own.points, link_length, min_size, glue::view_numbers(group), glue::view_numbers(size));
  return Rcpp::List::create(Named("group") = group, Named("size") = size);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_knn_across(const Rcpp::List& x, SEXP query, int k, bool self, double max_dist, bool wide,
                          const Rcpp::List& processes, const Rcpp::List& settings) {
  glue::Run run(settings);
  zf::mpi::Communicator world = glue::join_world(run, processes);
  const zf::mpi::OwnPoints own = glue::view_own_points(x);
  std::optional<zf::mpi::OwnPoints> queries;
  if (query != R_NilValue) queries = glue::view_own_points(query);
  const size_t count = (queries ? *queries : own).points.count;
  // The neighbours are held twice on their way back.
  glue::require_host_memory(28.0 * k * static_cast<double>(count), "Use more machines, or fewer queries at a time.");
  Rcpp::RObject to = glue::allocate_numbers(own, count * k);
  Rcpp::RObject dist = glue::allocate(REALSXP, count * k);
  zf::mpi::nearest(world, own, queries ? &*queries : nullptr,
                   {static_cast<uint32_t>(k), self, max_dist, wide, glue::view_numbers(to), REAL(dist)});
  if (wide) {
    glue::shape_as_matrix(to, count, k);
    glue::shape_as_matrix(dist, count, k);
  }
  return Rcpp::List::create(Named("to") = to, Named("dist") = dist);
}

// Calls MPI_Finalized(), which Rmpi does not wrap, at its address in the loaded MPI library.
// [[Rcpp::export(rng = false)]]
bool cpp_mpi_has_ended(SEXP finalized) {
  int ended = 1;
  reinterpret_cast<int (*)(int*)>(reinterpret_cast<void (*)()>(R_ExternalPtrAddrFn(finalized)))(&ended);
  return ended != 0;
}

// [[Rcpp::export(rng = false)]]
double cpp_message_digest(SEXP bytes) { return static_cast<double>(zf::mpi::message_digest(glue::view_bytes(bytes))); }

// Changes `bytes` in place.
// [[Rcpp::export(rng = false)]]
void cpp_mark_unfilled(SEXP bytes) { zf::mpi::mark_unfilled(glue::view_bytes(bytes)); }
