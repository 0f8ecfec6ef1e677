#include "api/dispatch.h"

#include "base/cache.h"

namespace zf::api {
namespace {

constexpr double kCudaStartSeconds = 0.4;

std::string driver_problem() {
  if constexpr (kWithCuda) return cuda::driver_problem();
  return "zforest was installed without its CUDA backend. Install the CUDA Toolkit, then zforest again with "
         "ZFOREST_CUDA=yes.";
}

// The GPU `wanted`, or for kAnyGpu the first usable one from `turn` on. Otherwise kCpuDevice, with the reason in
// `problem`.
int find_gpu([[maybe_unused]] int wanted, [[maybe_unused]] int turn, std::string& problem) {
  problem = driver_problem();
  if constexpr (kWithCuda) {
    if (!problem.empty()) return kCpuDevice;
    if (wanted == kAnyGpu && turn == 0 && warm_gpu() != kAnyGpu) return warm_gpu();
    const int count = cuda::device_count();
    problem = "There is no gpu:" + std::to_string(wanted) + "; the last is gpu:" + std::to_string(count - 1) + ".";
    for (int step = 0; step < count; ++step) {
      const int device = (turn + step) % count;
      if (wanted != kAnyGpu && wanted != device) continue;
      problem = cuda::device_problem(device);
      if (problem.empty()) return device;
    }
  }
  return kCpuDevice;
}

}  // namespace

int warm_gpu() {
  if constexpr (kWithCuda) return cuda::started_device();
  return kAnyGpu;
}

int choose_device(const Context& context, Cost cost) {
  if (context.device == kCpuDevice) return kCpuDevice;
  std::string problem;
  if (context.device == kAutoDevice) {
    const double start = warm_gpu() == kAnyGpu ? kCudaStartSeconds : 0;
    return cost.gpu + start < cost.cpu ? find_gpu(kAnyGpu, context.gpu_turn, problem) : kCpuDevice;
  }
  const int device = find_gpu(context.device, context.gpu_turn, problem);
  if (device == kCpuDevice) throw DeviceError("The GPU cannot be used. " + problem + " Or use device = \"cpu\".");
  return device;
}

std::vector<GpuInfo> list_gpus() {
  const std::string problem = driver_problem();
  if (!problem.empty()) return {{kAnyGpu, "", 0, problem}};
  std::vector<GpuInfo> gpus;
  if constexpr (kWithCuda) {
    for (int device = 0; device < cuda::device_count(); ++device) {
      gpus.push_back({device, cuda::device_name(device), cuda::device_memory(device), cuda::device_problem(device)});
    }
  }
  return gpus;
}

void release_memory() {
  forget_all_cached();
  if constexpr (kWithCuda) cuda::release_memory();
}

void fail_gpu_allocation_after([[maybe_unused]] int64_t count) {
  if constexpr (kWithCuda) cuda::fail_allocation_after(count);
}

size_t gpu_bytes_in_use() {
  if constexpr (kWithCuda) return cuda::bytes_in_use();
  return 0;
}

}  // namespace zf::api
