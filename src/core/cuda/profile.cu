// Reads a card's profile from its attributes, which opens no context on it.
#include <cstdlib>
#include <sstream>

#include "cuda/runtime.cuh"

namespace zf::cuda {
namespace {

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

// ZFOREST_GPU_LIMITS makes a card pass for a lesser one, so that the paths of such cards can be tested on it.
// An example is "shared_kb=64 multiprocessors=40 pools=0 watchdog=1". It cannot raise a limit.
void impose_limits(DeviceProfile& profile) {
  const char* setting = std::getenv("ZFOREST_GPU_LIMITS");
  std::istringstream limits(setting != nullptr ? setting : "");
  for (std::string name; std::getline(limits >> std::ws, name, '=');) {
    int value = -1;
    if (!(limits >> value)) value = -1;
    if (name == "shared_kb" && value > 0) {
      profile.shared_bytes_per_block = smaller(profile.shared_bytes_per_block, static_cast<size_t>(value) << 10);
    } else if (name == "multiprocessors" && value > 0) {
      profile.multiprocessors = smaller(profile.multiprocessors, value);
    } else if (name == "pools" && value == 0) {
      profile.has_pools = false;
    } else if (name == "watchdog" && value == 1) {
      profile.has_watchdog = true;
    } else {
      throw DeviceError("ZFOREST_GPU_LIMITS cannot be read at '" + name + "'. Correct or unset it.");
    }
  }
}

}  // namespace

int compute_capability(int device) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, device) +
         attribute(cudaDevAttrComputeCapabilityMinor, device);
}

DeviceProfile read_profile(int device) {
  const int floats_per_cycle = compute_capability(device) <= 80 ? 64 : 128;
  DeviceProfile profile{
      attribute(cudaDevAttrMultiProcessorCount, device),
      1e3 * attribute(cudaDevAttrClockRate, device),
      larger(floats_per_cycle / larger(attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device), 1), 1),
      static_cast<size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)),
      static_cast<size_t>(attribute(cudaDevAttrL2CacheSize, device)),
      attribute(cudaDevAttrMemoryPoolsSupported, device) != 0,
      attribute(cudaDevAttrKernelExecTimeout, device) != 0};
  impose_limits(profile);
  return profile;
}

}  // namespace zf::cuda
