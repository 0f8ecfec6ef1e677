#include "api/dispatch.h"

#include <mutex>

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
      problem = cuda::start_device(device);
      if (problem.empty()) return device;
    }
  }
  return kCpuDevice;
}

// Chooses for "auto", over all the calls of a process.
//
// Starting CUDA, or uploading a forest, may cost more than any one call gains by it, and yet pay over many calls. So
// the time that calls lose on the CPU is added up, and such an outlay is made once the losses equal it. A script then
// spends at most twice as much on losses and outlays as it would if its future calls were known.
class AutoChoice {
 public:
  int choose(Context& context, const Cost& cost) {
    const std::lock_guard lock(mutex_);
    // Asking the driver is part of CUDA's start, so until that looks worthwhile the card is taken to be the best.
    if (warm_gpu() != kAnyGpu || is_worthwhile(cost)) learn_card(context.gpu_turn);
    if (!is_worthwhile(cost)) {
      lost_seconds_ += larger(gain(cost), 0.0);
      context.record.reason = !problem_.empty() ? problem_
                              : gain(cost) > 0
                                  ? "The GPU would be quicker, but the calls so far would not repay getting it ready."
                                  : "The CPU was expected to finish first.";
      return kCpuDevice;
    }
    // A start that fails takes time too, so the next attempt waits for new losses.
    if (gain(cost) < outlay(cost)) lost_seconds_ = 0;
    const int device = find_gpu(kAnyGpu, context.gpu_turn, problem_);
    context.record.reason = problem_;
    return device;
  }

 private:
  double gain(const Cost& cost) const { return cost.cpu - cost.gpu.seconds(card_); }
  static double outlay(const Cost& cost) { return cost.gpu.once + (warm_gpu() == kAnyGpu ? kCudaStartSeconds : 0); }
  bool is_worthwhile(const Cost& cost) const { return gain(cost) > 0 && lost_seconds_ + gain(cost) >= outlay(cost); }

  void learn_card([[maybe_unused]] int turn) {
    if constexpr (kWithCuda) {
      try {
        if (warm_gpu() != kAnyGpu) {
          card_ = cuda::started_profile(warm_gpu());
          problem_.clear();
        } else if (driver_problem().empty()) {
          card_ = cuda::read_profile(turn % cuda::device_count());
        }
      } catch (const DeviceError& error) {
        problem_ = error.what();
      }
    }
  }

  std::mutex mutex_;
  DeviceProfile card_ = kReferenceCard;
  double lost_seconds_ = 0;
  std::string problem_ = kWithCuda ? "" : driver_problem();  // Why the last attempt to get a GPU failed, if it did.
};

}  // namespace

int warm_gpu() {
  if constexpr (kWithCuda) return cuda::started_device();
  return kAnyGpu;
}

int choose_device(Context& context, const Cost& cost) {
  if (context.device == kCpuDevice) return kCpuDevice;
  static AutoChoice auto_choice;
  std::string problem;
  const int device = context.device == kAutoDevice ? auto_choice.choose(context, cost)
                                                   : find_gpu(context.device, context.gpu_turn, problem);
  if (!problem.empty()) throw DeviceError("The GPU cannot be used. " + problem + " Or use device = \"cpu\".");
  if constexpr (kWithCuda) {
    if (device != kCpuDevice && context.on_notice) {
      if (const std::string notice = cuda::take_notice(device); !notice.empty()) context.on_notice(notice);
    }
  }
  return device;
}

DeviceProfile gpu_profile([[maybe_unused]] int device) {
  if constexpr (kWithCuda) return cuda::started_profile(device);
  return kReferenceCard;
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
