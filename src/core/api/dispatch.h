// The one place that picks a device.
#pragma once

#include <string>
#include <vector>

#include "api/cost.h"
#include "base/context.h"
#include "base/error.h"
#include "base/host_array.h"
#include "cuda/devices.h"

namespace zf::api {

#ifdef ZF_WITH_CUDA
constexpr bool kWithCuda = true;
#else
constexpr bool kWithCuda = false;
#endif

// kCpuDevice or a usable GPU. Throws DeviceError if the context asks for a GPU that cannot be used. Where "auto" takes
// the CPU, the context's record says why.
int choose_device(Context& context, const Cost& cost);

// The profile of a GPU that choose_device() has returned.
DeviceProfile gpu_profile(int device);

// The GPU that "auto" would take without paying CUDA's start, or kAnyGpu. For looking into the cache.
int warm_gpu();

template <class Work>
auto run_on_cpu(Context& context, Work work) {
  struct Booking {
    RunRecord& record;
    Stopwatch stopwatch;
    ~Booking() {
      record.compute_seconds += stopwatch.seconds();
      record.peak_bytes = larger(record.peak_bytes, host_meter.peak());
    }
  };
  context.record.device = kCpuDevice;
  host_meter.reset_peak();
  const Booking booking{context.record, {}};
  return work();
}

// Calls on_cpu(), or on_gpu() inside a cuda::Session; a build without CUDA never refers to what on_gpu() calls.
// Under "auto", work that the GPU cannot do starts again on the CPU.
template <class OnCpu, class OnGpu>
auto dispatch(Context& context, const Cost& cost, OnCpu on_cpu, [[maybe_unused]] OnGpu on_gpu) {
  [[maybe_unused]] const int device = choose_device(context, cost);
  if constexpr (kWithCuda) {
    if (device != kCpuDevice) {
      const auto fall_back = [&](const std::exception& error) {
        if (context.device != kAutoDevice) throw;
        context.record = {};
        context.record.reason = error.what();
      };
      try {
        const cuda::Session session(context, device);
        return on_gpu();
      } catch (const MemoryError& error) {
        fall_back(error);
      } catch (const DeviceError& error) {
        fall_back(error);
      }
    }
  }
  return run_on_cpu(context, on_cpu);
}

struct GpuInfo {
  int device;  // kAnyGpu in the single entry that says why there are none.
  std::string name;
  size_t memory;
  std::string problem;
};

std::vector<GpuInfo> list_gpus();

// Empties the cache, and returns spare GPU memory to the driver.
void release_memory();

// For tests of recovery and leaks: see cuda/devices.h.
void fail_gpu_allocation_after(int64_t count);
size_t gpu_bytes_in_use();

}  // namespace zf::api
