// Contexts, cache handles and devices, for R.
#include "glue.h"

#include "api/dispatch.h"
#include "base/parallel.h"
#include "base/system.h"

namespace zf::glue {
namespace {

RunRecord last_run;

struct Handle {
  CacheKey key = 0;
  std::vector<Rcpp::RObject> sources;
};

void finalize_handle(SEXP pointer) {
  const std::unique_ptr<Handle> handle(static_cast<Handle*>(R_ExternalPtrAddr(pointer)));
  R_ClearExternalPtr(pointer);
  if (handle) forget_cached(handle->key);
}

SEXP handle_tag() { return Rf_install("zforest_handle"); }

}  // namespace

Run::Run(const Rcpp::List& settings) {
  start_results();
  device = settings["device"];
  threads = settings["threads"];
  gpu_turn = settings["gpu_turn"];
  const double cap = settings["gpu_memory"];
  if (cap < 1e18) gpu_memory_cap = static_cast<size_t>(cap);
  on_poll = [show = Rcpp::RObject(settings["progress"])](double share) {
    Rcpp::unwindProtect([] {
      R_CheckUserInterrupt();
      return R_NilValue;
    });
    if (!show.isNULL()) Rcpp::Function{static_cast<SEXP>(show)}(share);
  };
  on_notice = [](const std::string& notice) { Rcpp::Function("inform", "zforest")(notice); };
}

Run::~Run() {
  if (record.device != kAutoDevice) last_run = record;
}

CacheKey cache_key(SEXP handle, const std::vector<SEXP>& sources) {
  if (TYPEOF(handle) != EXTPTRSXP || R_ExternalPtrTag(handle) != handle_tag()) return 0;
  // A handle is empty when new, and after readRDS().
  if (R_ExternalPtrAddr(handle) == nullptr) {
    R_RegisterCFinalizerEx(handle, finalize_handle, FALSE);
    R_SetExternalPtrAddr(handle, new Handle);
  }
  Handle& held = *static_cast<Handle*>(R_ExternalPtrAddr(handle));
  const auto same = [](SEXP a, SEXP b) { return a == b; };
  if (held.key == 0 || !std::equal(sources.begin(), sources.end(), held.sources.begin(), held.sources.end(), same)) {
    forget_cached(held.key);
    held.key = new_cache_key();
    held.sources.assign(sources.begin(), sources.end());
    for (SEXP source : sources) MARK_NOT_MUTABLE(source);
  }
  return held.key;
}

}  // namespace zf::glue

// [[Rcpp::export(rng = false)]]
SEXP new_handle() { return R_MakeExternalPtr(nullptr, zf::glue::handle_tag(), R_NilValue); }

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_last_run() {
  const zf::RunRecord& record = zf::glue::last_run;
  return Rcpp::List::create(Rcpp::Named("device") = record.device,
                            Rcpp::Named("seconds") = Rcpp::NumericVector{record.upload_seconds, record.compute_seconds,
                                                                         record.download_seconds},
                            Rcpp::Named("peak_bytes") = static_cast<double>(record.peak_bytes),
                            Rcpp::Named("across") = record.across, Rcpp::Named("reason") = record.reason);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_gpus() {
  Rcpp::List gpus;
  for (const zf::api::GpuInfo& gpu : zf::api::list_gpus()) {
    gpus.push_back(Rcpp::List::create(Rcpp::Named("device") = gpu.device, Rcpp::Named("name") = gpu.name,
                                      Rcpp::Named("memory") = static_cast<double>(gpu.memory),
                                      Rcpp::Named("problem") = gpu.problem));
  }
  return gpus;
}

// [[Rcpp::export(rng = false)]]
int cpp_usable_cores() { return zf::usable_cores(); }

// [[Rcpp::export(rng = false)]]
std::vector<int> cpp_allowed_cores() { return zf::allowed_cores(); }

// [[Rcpp::export(rng = false)]]
double cpp_core_quota() { return zf::core_quota(); }

// [[Rcpp::export(rng = false)]]
int cpp_job_cores() { return zf::job_cores(); }

// [[Rcpp::export(rng = false)]]
int cpp_claim_turn(const std::string& queue) { return zf::claim_turn(queue); }

// [[Rcpp::export(rng = false)]]
double cpp_host_memory() { return static_cast<double>(zf::machine_memory()); }

// [[Rcpp::export(rng = false)]]
void cpp_require_memory(double bytes, const std::string& ways_out) { zf::glue::require_host_memory(bytes, ways_out); }

// [[Rcpp::export(rng = false)]]
void cpp_release() { zf::api::release_memory(); }

// [[Rcpp::export(rng = false)]]
void cpp_stop_workers() { zf::stop_workers(); }

// [[Rcpp::export(rng = false)]]
void cpp_fail_gpu_allocation_after(int count) { zf::api::fail_gpu_allocation_after(count); }

// [[Rcpp::export(rng = false)]]
double cpp_gpu_bytes_in_use() { return static_cast<double>(zf::api::gpu_bytes_in_use()); }
