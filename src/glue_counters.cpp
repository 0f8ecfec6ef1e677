// An ALTREP integer vector whose element i is i / each % cycle + 1. It is saved as a plain vector.
#include "glue_counters.h"

#include <R_ext/Altrep.h>

#include "base/system.h"

namespace zf::glue {
namespace {

R_altrep_class_t counter_class;

struct Counter {
  int length;
  int each;
  int cycle;
};

const Counter& counter_of(SEXP vector) { return *reinterpret_cast<const Counter*>(INTEGER(R_altrep_data1(vector))); }

R_xlen_t length_of(SEXP vector) { return counter_of(vector).length; }

const void* address_or_null(SEXP vector) {
  SEXP expanded = R_altrep_data2(vector);
  return expanded == R_NilValue ? nullptr : INTEGER(expanded);
}

int element(SEXP vector, R_xlen_t index) {
  if (const void* values = address_or_null(vector)) return static_cast<const int*>(values)[index];
  const Counter& counter = counter_of(vector);
  return static_cast<int>(index) / counter.each % counter.cycle + 1;
}

R_xlen_t region(SEXP vector, R_xlen_t first, R_xlen_t count, int* into) {
  const Counter counter = counter_of(vector);
  count = std::min(count, counter.length - first);
  if (const void* values = address_or_null(vector)) {
    std::copy_n(static_cast<const int*>(values) + first, count, into);
    return count;
  }
  int value = element(vector, first);
  int repeats = static_cast<int>(first % counter.each);
  for (R_xlen_t at = 0; at < count; ++at) {
    into[at] = value;
    if (++repeats < counter.each) continue;
    repeats = 0;
    value = value == counter.cycle ? 1 : value + 1;
  }
  return count;
}

void* address(SEXP vector, Rboolean /*writeable*/) {
  if (R_altrep_data2(vector) == R_NilValue) {
    SEXP expanded = PROTECT(Rf_allocVector(INTSXP, length_of(vector)));
    advise_huge_pages(INTEGER(expanded), length_of(vector) * sizeof(int));
    region(vector, 0, length_of(vector), INTEGER(expanded));
    R_set_altrep_data2(vector, expanded);
    UNPROTECT(1);
  }
  return INTEGER(R_altrep_data2(vector));
}

Rcpp::RObject make_counter(size_t length, int each, int cycle) {
  if (length == 0) return Rcpp::IntegerVector(0);
  const Rcpp::IntegerVector counter = {static_cast<int>(length), each, cycle};
  return Rcpp::unwindProtect([&] { return R_new_altrep(counter_class, counter, R_NilValue); });
}

}  // namespace

Rcpp::RObject query_column(size_t queries, int k) { return make_counter(queries * k, k, static_cast<int>(queries)); }
Rcpp::RObject rank_column(size_t queries, int k) { return make_counter(queries * k, 1, k); }

}  // namespace zf::glue

// [[Rcpp::init]]
void register_counter_class(DllInfo* library) {
  namespace glue = zf::glue;
  glue::counter_class = R_make_altinteger_class("counter", "zforest", library);
  R_set_altrep_Length_method(glue::counter_class, glue::length_of);
  R_set_altvec_Dataptr_method(glue::counter_class, glue::address);
  R_set_altvec_Dataptr_or_null_method(glue::counter_class, glue::address_or_null);
  R_set_altinteger_Elt_method(glue::counter_class, glue::element);
  R_set_altinteger_Get_region_method(glue::counter_class, glue::region);
}
