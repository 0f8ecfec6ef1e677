// What all the glue shares. R's own errors jump over destructors, so every R call that can fail goes through Rcpp.
#pragma once

#include <Rcpp/Lightest>

#include <vector>

#include "base/cache.h"
#include "base/context.h"

namespace zf::glue {

// The context of one call, from run_settings(). Its record becomes zforest_last_run().
class Run : public Context {
 public:
  explicit Run(const Rcpp::List& settings);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();
};

// Throws ResultSizeError, naming the size and `ways_out`, unless `bytes` more fit in this process.
void require_host_memory(double bytes, const std::string& ways_out = "");

// Marks the start of a call: the results made before it may be garbage by now.
void start_results();

// An R vector that is not initialised, on huge pages where it is large.
Rcpp::RObject allocate(SEXPTYPE type, size_t length);

// The key under which the core may cache what it builds from `sources`, or 0 if `handle` is not from new_handle().
// The handle keeps the sources alive, so R copies them before any change; other sources get a new key.
CacheKey cache_key(SEXP handle, const std::vector<SEXP>& sources);

}  // namespace zf::glue
