#include "cuda/devices.h"

#include <atomic>
#include <map>
#include <mutex>

#include "base/system.h"
#include "cuda/memory.cuh"
#include "cuda/runtime.cuh"

namespace zf::cuda {
namespace {

struct StartedDevice {
  DeviceLimits limits{};
  int* cancel_flag = nullptr;
  cudaStream_t side_stream = nullptr;
};

std::mutex devices_mutex;
std::map<int, StartedDevice> started_devices;
std::atomic<int64_t> cuda_process{0};
std::atomic<bool> ruined{false};
thread_local Session* current_session = nullptr;

__global__ void clear_flag(int* flag) { *flag = 0; }

bool is_forked() { return cuda_process != 0 && cuda_process != process_id(); }

const StartedDevice& current_device() {
  const std::lock_guard lock(devices_mutex);
  return started_devices.at(Session::current().device());
}

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

cudaDeviceProp properties(int device) {
  cudaDeviceProp found{};
  check(cudaGetDeviceProperties(&found, device));
  return found;
}

StartedDevice start(int device) {
  check(cudaSetDevice(device));
  cudaFuncAttributes probe{};
  const cudaError_t status = cudaFuncGetAttributes(&probe, clear_flag);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    const int capability = attribute(cudaDevAttrComputeCapabilityMajor, device) * 10 +
                           attribute(cudaDevAttrComputeCapabilityMinor, device);
    throw DeviceError("zforest was not built for this card. Install it again with ZFOREST_CUDA_ARCH=" +
                      std::to_string(capability) + ".");
  }
  check(status);
  StartedDevice started;
  started.limits = {attribute(cudaDevAttrMultiProcessorCount, device),
                    static_cast<size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)),
                    static_cast<size_t>(attribute(cudaDevAttrL2CacheSize, device))};
  check(cudaMalloc(&started.cancel_flag, sizeof(int)));
  check(cudaStreamCreateWithFlags(&started.side_stream, cudaStreamNonBlocking));
  launch(clear_flag, {1, 1}, started.cancel_flag);
  check(cudaDeviceSynchronize());
  return started;
}

// Ends the kernels that watch the flag, and waits for the rest.
void cancel_running_work() {
  const StartedDevice& device = current_device();
  cudaMemsetAsync(device.cancel_flag, 1, sizeof(int), device.side_stream);
  cudaDeviceSynchronize();
  cudaMemset(device.cancel_flag, 0, sizeof(int));
}

}  // namespace

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) {
    throw MemoryError("The GPU is out of memory. Free some, or use device = \"cpu\".");
  }
  std::string message = std::string("CUDA failed: ") + cudaGetErrorString(status) + ".";
  // A fault in a kernel outlasts cudaGetLastError(), and fails every later call.
  if (current_session != nullptr && cudaDeviceSynchronize() != cudaSuccess) {
    ruined = true;
    message += " The GPU cannot be used again until R restarts.";
  }
  throw DeviceError(message);
}

bool runtime_is_usable() { return !ruined && !is_forked(); }

std::string driver_problem() {
  if (is_forked()) {
    return "CUDA cannot be used in a forked child of a process that has used it. Start the workers with "
           "future::multisession or parallel::makeCluster().";
  }
  if (ruined) return "An earlier CUDA call failed, and the GPU cannot be used again until R restarts.";
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) {
    cuda_process = process_id();
    return "";
  }
  cudaGetLastError();
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (status == cudaErrorStubLibrary) {
    return "The CUDA driver that was loaded is the toolkit's stub. Take the stubs folder out of LD_LIBRARY_PATH.";
  }
  if (driver == 0) return "No NVIDIA driver was found. Install one, or run on a machine with a GPU.";
  if (status == cudaErrorInsufficientDriver) {
    return "The NVIDIA driver supports CUDA " + std::to_string(driver / 1000) + ", but zforest was built with CUDA " +
           std::to_string(CUDART_VERSION / 1000) + ". Update the driver, or install again with an older toolkit.";
  }
  if (status == cudaSuccess || status == cudaErrorNoDevice) return "No GPU is visible. Check CUDA_VISIBLE_DEVICES.";
  return std::string("CUDA could not start: ") + cudaGetErrorString(status) + ". Check that nvidia-smi works.";
}

int device_count() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  return count;
}

std::string device_problem(int device) {
  const std::lock_guard lock(devices_mutex);
  try {
    if (started_devices.count(device) == 0) started_devices.emplace(device, start(device));
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

int started_device() {
  if (!runtime_is_usable()) return kAnyGpu;
  const std::lock_guard lock(devices_mutex);
  return started_devices.empty() ? kAnyGpu : started_devices.begin()->first;
}

std::string device_name(int device) { return properties(device).name; }
size_t device_memory(int device) { return properties(device).totalGlobalMem; }
const DeviceLimits& device_limits() { return current_device().limits; }
const int* cancel_flag() { return current_device().cancel_flag; }

void synchronize() {
  const Stopwatch waited;
  cudaError_t status = cudaStreamQuery(nullptr);
  for (; status == cudaErrorNotReady; status = cudaStreamQuery(nullptr)) {
    try {
      Session::current().context().poll();
    } catch (...) {
      cancel_running_work();
      throw;
    }
    // Spinning answers soonest; in a long wait a short sleep costs nothing.
    if (waited.seconds() > 0.1) std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  check(status);
}

Session::Session(Context& context, int device)
    : context_(context),
      device_(device),
      outer_(current_session),
      copy_seconds_before_(context.record.upload_seconds + context.record.download_seconds) {
  check(cudaSetDevice(device));
  if (outer_ == nullptr) open_pool(device, context.gpu_memory_cap);
  context.record.device = device;
  current_session = this;
}

Session::~Session() {
  // The pool gives back what it holds beyond its reserve when the stream is next waited for.
  cudaStreamSynchronize(nullptr);
  RunRecord& record = context_.record;
  record.compute_seconds +=
      stopwatch_.seconds() - (record.upload_seconds + record.download_seconds - copy_seconds_before_);
  record.peak_bytes = larger(record.peak_bytes, peak_bytes(device_));
  current_session = outer_;
  if (outer_ != nullptr) cudaSetDevice(outer_->device_);
}

Session& Session::current() { return *current_session; }

}  // namespace zf::cuda
