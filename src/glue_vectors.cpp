// Room for results.
//
// R collects all its garbage before it grows its heap for a large vector, which takes longer than a search of 10^7
// points. So mid-sized results are ALTREP vectors over memory outside that heap. They copy and save as plain vectors.
#include "glue.h"

#include <R_ext/Altrep.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/system.h"

namespace zf::glue {
namespace {

constexpr size_t kSmallestOutside = size_t{32} << 20;
constexpr size_t kGarbageAllowance = size_t{1} << 30;

R_altrep_class_t logical_class, integer_class, real_class, raw_class;

// R does not count this memory, so collections are asked for here, once enough of it may have become garbage.
size_t bytes_outside = 0;
size_t bytes_known_live = 0;
size_t bytes_before_call = 0;

struct alignas(64) Header {
  size_t length;
  size_t bytes;
  void* allocation;
};

Header* header_of(SEXP vector) { return static_cast<Header*>(R_ExternalPtrAddr(R_altrep_data1(vector))); }
R_xlen_t length_of(SEXP vector) { return static_cast<R_xlen_t>(header_of(vector)->length); }
void* address(SEXP vector, Rboolean /*writeable*/) { return header_of(vector) + 1; }
const void* address_or_null(SEXP vector) { return header_of(vector) + 1; }

template <class T>
T element(SEXP vector, R_xlen_t index) {
  return static_cast<const T*>(address_or_null(vector))[index];
}

void free_outside(SEXP pointer) {
  const auto* header = static_cast<Header*>(R_ExternalPtrAddr(pointer));
  if (header == nullptr) return;
  bytes_outside -= header->bytes;
  bytes_known_live = smaller(bytes_known_live, bytes_outside);
  bytes_before_call = smaller(bytes_before_call, bytes_outside);
  std::free(header->allocation);
  R_ClearExternalPtr(pointer);
}

void collect_garbage() {
  Rcpp::Function("gc", R_BaseEnv)(false);
  bytes_known_live = bytes_outside;
}

R_altrep_class_t class_of(SEXPTYPE type) {
  if (type == LGLSXP) return logical_class;
  if (type == INTSXP) return integer_class;
  return type == REALSXP ? real_class : raw_class;
}

// Null if there is no memory. May jump.
SEXP allocate_outside(SEXPTYPE type, size_t length, size_t bytes) {
  SEXP pointer = PROTECT(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  R_RegisterCFinalizerEx(pointer, free_outside, FALSE);
  SEXP vector = R_new_altrep(class_of(type), pointer, R_NilValue);
  UNPROTECT(1);
  char* allocation = static_cast<char*>(std::malloc(bytes + 2 * sizeof(Header)));
  if (allocation == nullptr) return nullptr;
  char* aligned = allocation + -reinterpret_cast<uintptr_t>(allocation) % sizeof(Header);
  R_SetExternalPtrAddr(pointer, new (aligned) Header{length, bytes, allocation});
  bytes_outside += bytes;
  return vector;
}

R_altrep_class_t with_vector_methods(R_altrep_class_t kind) {
  R_set_altrep_Length_method(kind, length_of);
  R_set_altvec_Dataptr_method(kind, address);
  R_set_altvec_Dataptr_or_null_method(kind, address_or_null);
  return kind;
}

}  // namespace

void start_results() { bytes_before_call = bytes_outside; }

void require_host_memory(double bytes, const std::string& ways_out) {
  // Asking the system takes longer than a small call does.
  constexpr double kAlwaysFits = 64e6;
  const auto fits = [&] { return bytes <= kAlwaysFits || bytes <= static_cast<double>(available_host_memory()); };
  if (fits()) return;
  // Earlier results may be garbage that R has not collected yet.
  if (bytes < static_cast<double>(total_host_memory())) collect_garbage();
  if (fits()) return;
  throw ResultSizeError("The result needs " + format_bytes(bytes) + " of memory, and " +
                        format_bytes(static_cast<double>(available_host_memory())) + " is available." +
                        (ways_out.empty() ? "" : " " + ways_out));
}

Rcpp::RObject allocate(SEXPTYPE type, size_t length) {
  const size_t bytes = length * (type == REALSXP ? sizeof(double) : type == RAWSXP ? 1 : sizeof(int));
  const size_t available = bytes < kSmallestOutside ? 0 : available_host_memory();
  if (bytes > available) require_host_memory(static_cast<double>(bytes));
  // What R cannot count stays a small part of the free memory.
  const size_t uncounted_limit = available / 8;
  const bool outside = bytes < uncounted_limit;
  if (bytes >= kSmallestOutside && bytes_before_call > bytes_known_live + smaller(kGarbageAllowance, uncounted_limit)) {
    collect_garbage();
  }
  Rcpp::RObject vector = Rcpp::unwindProtect([&] {
    SEXP made = outside ? allocate_outside(type, length, bytes) : nullptr;
    return made != nullptr ? made : Rf_allocVector(type, static_cast<R_xlen_t>(length));
  });
  advise_huge_pages(const_cast<void*>(DATAPTR_RO(vector)), bytes);
  return vector;
}

}  // namespace zf::glue

// [[Rcpp::init]]
void register_result_classes(DllInfo* library) {
  namespace glue = zf::glue;
  glue::logical_class = glue::with_vector_methods(R_make_altlogical_class("logicals", "zforest", library));
  glue::integer_class = glue::with_vector_methods(R_make_altinteger_class("integers", "zforest", library));
  glue::real_class = glue::with_vector_methods(R_make_altreal_class("reals", "zforest", library));
  glue::raw_class = glue::with_vector_methods(R_make_altraw_class("bytes", "zforest", library));
  R_set_altlogical_Elt_method(glue::logical_class, glue::element<int>);
  R_set_altinteger_Elt_method(glue::integer_class, glue::element<int>);
  R_set_altreal_Elt_method(glue::real_class, glue::element<double>);
  R_set_altraw_Elt_method(glue::raw_class, glue::element<Rbyte>);
}

// [[Rcpp::export(rng = false)]]
double cpp_bytes_outside_heap() { return static_cast<double>(zf::glue::bytes_outside); }
