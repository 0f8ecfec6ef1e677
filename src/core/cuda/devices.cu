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
  DeviceProfile profile{};
  std::string notice;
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

cudaDeviceProp properties(int device) {
  cudaDeviceProp found{};
  check(cudaGetDeviceProperties(&found, device));
  return found;
}

// Whether any library in this process has a context on the device. Only the driver's own interface can tell.
bool has_context(int device) {
  void* get_state = nullptr;
  constexpr const char* kName = "cuDevicePrimaryCtxGetState";
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(kName, &get_state, 12000, cudaEnableDefault));
#else
  check(cudaGetDriverEntryPoint(kName, &get_state, cudaEnableDefault));
#endif
  unsigned flags = 0;
  int active = 0;
  return reinterpret_cast<int (*)(int, unsigned*, int*)>(get_state)(device, &flags, &active) != 0 || active != 0;
}

// Closes the context that its scope opens on a device, unless it is told to keep it.
class TrialContext {
 public:
  explicit TrialContext(int device) : keeps_(has_context(device)) {
    cudaGetDevice(&device_before_);
    const cudaError_t status = cudaSetDevice(device);
    if (status == cudaErrorDevicesUnavailable) {
      cudaGetLastError();
      throw DeviceError("The card is in exclusive mode and another process has it, or it is closed to computing.");
    }
    check(status);
  }
  TrialContext(const TrialContext&) = delete;
  TrialContext& operator=(const TrialContext&) = delete;
  ~TrialContext() {
    if (!keeps_) cudaDeviceReset();
    if (started_devices.count(device_before_) != 0) cudaSetDevice(device_before_);
  }

  void keep() { keeps_ = true; }

 private:
  bool keeps_;
  int device_before_ = 0;
};

std::string advice_to_build_for(int capability) {
  if (capability < 70) return "zforest needs a card of compute capability 7.0 or later, and this one is older.";
  const std::string setting = "ZFOREST_CUDA_ARCH=" + std::to_string(capability) + ".";
  if (capability < 75 && CUDART_VERSION >= 13000) {
    return "This card needs CUDA 12, as later toolkits cannot compile for it. Install zforest again with CUDA 12's "
           "nvcc first on PATH, and " +
           setting;
  }
  return "zforest was not built for this card. Install it again with " + setting;
}

// Opens a context, and loads a kernel into it. The caller holds devices_mutex.
void try_device(int device, bool stays_started) {
  StartedDevice started;
  started.profile = read_profile(device);
  const int capability = compute_capability(device);
  TrialContext context(device);
  cudaFuncAttributes probe{};
  const cudaError_t status = cudaFuncGetAttributes(&probe, clear_flag);
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
      status == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    throw DeviceError(advice_to_build_for(capability));
  }
  check(status);
  // configure makes each card's machine code from PTX of the same version, so only the driver's own differs from it.
  if (probe.ptxVersion != probe.binaryVersion) {
    started.notice =
        "zforest has no machine code for this GPU, so the driver compiles each function at its first use. That can "
        "take many seconds, until the driver has cached it. To avoid it, install zforest again with "
        "ZFOREST_CUDA_ARCH=" +
        std::to_string(capability) + ".";
  }
  if (!stays_started) return;
  check(cudaMalloc(&started.cancel_flag, sizeof(int)));
  check(cudaStreamCreateWithFlags(&started.side_stream, cudaStreamNonBlocking));
  launch(clear_flag, {1, 1}, started.cancel_flag);
  check(cudaDeviceSynchronize());
  started_devices.emplace(device, started);
  context.keep();
}

std::string problem_in_trying(int device, bool stays_started) {
  const std::lock_guard lock(devices_mutex);
  try {
    if (started_devices.count(device) == 0) try_device(device, stays_started);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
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

std::string start_device(int device) { return problem_in_trying(device, true); }
std::string device_problem(int device) { return problem_in_trying(device, false); }

const DeviceProfile& started_profile(int device) {
  const std::lock_guard lock(devices_mutex);
  return started_devices.at(device).profile;
}

std::string take_notice(int device) {
  const std::lock_guard lock(devices_mutex);
  return std::exchange(started_devices.at(device).notice, {});
}

int started_device() {
  if (!runtime_is_usable()) return kAnyGpu;
  const std::lock_guard lock(devices_mutex);
  return started_devices.empty() ? kAnyGpu : started_devices.begin()->first;
}

std::string device_name(int device) { return properties(device).name; }
size_t device_memory(int device) { return properties(device).totalGlobalMem; }
const DeviceProfile& device_profile() { return current_device().profile; }
const int* cancel_flag() { return current_device().cancel_flag; }

void reserve_shared_memory(const void* kernel, size_t bytes) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel));
  const size_t needed = attributes.sharedSizeBytes + bytes;
  const size_t limit = device_profile().shared_bytes_per_block;
  if (needed > limit) {
    throw DeviceError("This job needs " + format_bytes(static_cast<double>(needed)) +
                      " of shared memory for a block, and the GPU has " + format_bytes(static_cast<double>(limit)) +
                      ". Use device = \"cpu\".");
  }
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)));
}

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
  cudaStreamSynchronize(nullptr);
  if (outer_ == nullptr) close_pool(device_);
  RunRecord& record = context_.record;
  record.compute_seconds +=
      stopwatch_.seconds() - (record.upload_seconds + record.download_seconds - copy_seconds_before_);
  record.peak_bytes = larger(record.peak_bytes, peak_bytes(device_));
  current_session = outer_;
  if (outer_ != nullptr) cudaSetDevice(outer_->device_);
}

Session& Session::current() { return *current_session; }

}  // namespace zf::cuda
