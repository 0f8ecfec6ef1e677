// Stands in for CUDA's runtime, so that a C++ compiler builds the CUDA backend and the CPU runs it
// (ZFOREST_CUDA=emulate). Every call ends before it returns, and device memory is host memory.
#pragma once

// A fiber's jump to another stack is just what the fortified longjmp refuses.
#undef _FORTIFY_SOURCE

#include <map>
#include <tuple>

#include "base/portable.h"
#include "intrinsics.h"
#include "machine.h"
#include "tensor_cores.h"

#define CUDART_VERSION 13000

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorNotReady,
  cudaErrorNoDevice,
  cudaErrorStubLibrary,
  cudaErrorInsufficientDriver,
  cudaErrorNoKernelImageForDevice,
  cudaErrorInvalidDeviceFunction,
  cudaErrorUnsupportedPtxVersion,
  cudaErrorDevicesUnavailable,
  cudaErrorNotSupported
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };

enum cudaDeviceAttr {
  cudaDevAttrComputeCapabilityMajor,
  cudaDevAttrComputeCapabilityMinor,
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrClockRate,
  cudaDevAttrSingleToDoublePrecisionPerfRatio,
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrL2CacheSize,
  cudaDevAttrMemoryPoolsSupported,
  cudaDevAttrKernelExecTimeout
};

enum {
  cudaEnableDefault,
  cudaStreamNonBlocking,
  cudaEventDisableTiming,
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaFuncAttributePreferredSharedMemoryCarveout,
  cudaMemAllocationTypePinned,
  cudaMemLocationTypeDevice,
  cudaMemPoolAttrReleaseThreshold,
  cudaMemPoolAttrReservedMemCurrent
};

using cudaStream_t = void*;
using cudaEvent_t = void*;
using cudaMemPool_t = void*;

struct cudaFuncAttributes {
  size_t sharedSizeBytes;
  int ptxVersion, binaryVersion;
};
struct cudaDeviceProp {
  const char* name = "CUDA emulator";
  size_t totalGlobalMem = size_t{4} << 30;
};
struct cudaMemPoolProps {
  int allocType;
  struct {
    int type, id;
  } location;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
};

#define ZF_EMULATE_NOTHING(name)          \
  template <class... Arguments>           \
  cudaError_t name(const Arguments&...) { \
    return cudaSuccess;                   \
  }
ZF_EMULATE_NOTHING(cudaGetLastError)
ZF_EMULATE_NOTHING(cudaGetDevice)
ZF_EMULATE_NOTHING(cudaGetDeviceProperties)
ZF_EMULATE_NOTHING(cudaDeviceSynchronize)
ZF_EMULATE_NOTHING(cudaStreamCreateWithFlags)
ZF_EMULATE_NOTHING(cudaStreamSynchronize)
ZF_EMULATE_NOTHING(cudaStreamQuery)
ZF_EMULATE_NOTHING(cudaEventCreateWithFlags)
ZF_EMULATE_NOTHING(cudaEventRecord)
ZF_EMULATE_NOTHING(cudaEventSynchronize)
ZF_EMULATE_NOTHING(cudaFuncSetAttribute)

#define ZF_EMULATE_POOL(name)                                     \
  template <class... Arguments>                                   \
  cudaError_t name(cudaMemPool_t pool, const Arguments&...) {     \
    return pool != nullptr ? cudaSuccess : cudaErrorNotSupported; \
  }
ZF_EMULATE_POOL(cudaMemPoolGetAttribute)
ZF_EMULATE_POOL(cudaMemPoolSetAttribute)
ZF_EMULATE_POOL(cudaMemPoolTrimTo)

inline const char* cudaGetErrorString(cudaError_t /*status*/) { return "the emulator refused the call"; }

inline cudaError_t cudaDriverGetVersion(int* version) {
  *version = emulator::has_fault("no_driver") ? 0 : emulator::has_fault("old_driver") ? 11080 : CUDART_VERSION;
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  if (emulator::has_fault("no_driver") || emulator::has_fault("old_driver")) return cudaErrorInsufficientDriver;
  if (emulator::has_fault("stub_driver")) return cudaErrorStubLibrary;
  if (emulator::has_fault("no_card")) return cudaErrorNoDevice;
  *count = 1;
  return cudaSuccess;
}

inline cudaError_t cudaSetDevice(int /*device*/) {
  if (emulator::has_fault("taken_card")) return cudaErrorDevicesUnavailable;
  emulator::set_context(true);
  return cudaSuccess;
}

inline cudaError_t cudaDeviceReset() {
  emulator::set_context(false);
  return cudaSuccess;
}

// Only cuDevicePrimaryCtxGetState() is ever asked for.
inline cudaError_t cudaGetDriverEntryPointByVersion(const char* /*name*/, void** function, unsigned /*version*/,
                                                    int /*flags*/) {
  *function = reinterpret_cast<void*>(+[](int /*device*/, unsigned* /*flags*/, int* active) {
    *active = emulator::has_context ? 1 : 0;
    return 0;
  });
  return cudaSuccess;
}

// A kernel's __shared__ variables are plain statics here, so their size is not known. Only a real card counts them.
template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel /*kernel*/) {
  const int capability = emulator::card().capability;
  *attributes = {0, emulator::has_fault("ptx_only") ? 70 : capability, capability};
  return emulator::has_fault("other_card") ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  const emulator::Card& card = emulator::card();
  const std::map<cudaDeviceAttr, int> values = {{cudaDevAttrComputeCapabilityMajor, card.capability / 10},
                                                {cudaDevAttrComputeCapabilityMinor, card.capability % 10},
                                                {cudaDevAttrMultiProcessorCount, card.multiprocessors},
                                                {cudaDevAttrClockRate, card.clock_khz},
                                                {cudaDevAttrSingleToDoublePrecisionPerfRatio, card.floats_per_double},
                                                {cudaDevAttrMaxSharedMemoryPerBlockOptin, card.shared_kb << 10},
                                                {cudaDevAttrL2CacheSize, card.l2_kb << 10},
                                                {cudaDevAttrMemoryPoolsSupported, card.has_pools},
                                                {cudaDevAttrKernelExecTimeout, card.has_watchdog}};
  *value = values.at(which);
  return cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  *total_bytes = cudaDeviceProp{}.totalGlobalMem;
  *free_bytes = emulator::has_fault("full_card") ? 0 : *total_bytes;
  return cudaSuccess;
}

inline cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  if (!emulator::card().has_pools) return cudaErrorNotSupported;
  *pool = &emulator::block;
  return cudaSuccess;
}

namespace emulator {

// Each allocation lies between two guards. The first starts with its size; both are checked when it is freed.
constexpr size_t kGuard = 256;

}  // namespace emulator

template <class T>
cudaError_t cudaMallocHost(T** data, size_t bytes) {
  using emulator::kGuard;
  if (bytes > cudaDeviceProp{}.totalGlobalMem) return cudaErrorMemoryAllocation;
  auto* whole = static_cast<char*>(std::aligned_alloc(kGuard, (bytes / kGuard + 3) * kGuard));
  if (whole == nullptr) return cudaErrorMemoryAllocation;
  std::memset(whole, emulator::kPoison, bytes + 2 * kGuard);
  std::memcpy(whole, &bytes, sizeof(bytes));
  *data = static_cast<T*>(static_cast<void*>(whole + kGuard));
  return cudaSuccess;
}

template <class T>
cudaError_t cudaMalloc(T** data, size_t bytes) {
  return emulator::has_fault("full_card") ? cudaErrorMemoryAllocation : cudaMallocHost(data, bytes);
}

inline cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t pool, cudaStream_t /*stream*/) {
  return pool != nullptr ? cudaMalloc(data, bytes) : cudaErrorNotSupported;
}

inline cudaError_t cudaFree(void* data) {
  using emulator::kGuard;
  char* whole = static_cast<char*>(data) - kGuard;
  size_t bytes = 0;
  std::memcpy(&bytes, whole, sizeof(bytes));
  const auto intact = [](const char* begin, const char* end) {
    return std::all_of(begin, end, [](char byte) { return byte == emulator::kPoison; });
  };
  if (!intact(whole + sizeof(bytes), whole + kGuard) || !intact(whole + kGuard + bytes, whole + 2 * kGuard + bytes)) {
    emulator::fail("a write outside a device array");
  }
  std::free(whole);
  return cudaSuccess;
}

inline cudaError_t cudaFreeAsync(void* data, cudaStream_t /*stream*/) {
  if (!emulator::card().has_pools) emulator::fail("cudaFreeAsync() on a card without pools");
  return cudaFree(data);
}

inline cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/) {
  if (bytes > 0) std::memcpy(to, from, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t /*stream*/ = nullptr) {
  return cudaMemcpy(to, from, bytes, kind);
}

inline cudaError_t cudaMemsetAsync(void* data, int byte, size_t bytes, cudaStream_t /*stream*/ = nullptr) {
  if (bytes > 0) std::memset(data, byte, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemset(void* data, int byte, size_t bytes) { return cudaMemsetAsync(data, byte, bytes); }

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  const dim3 threads = config->blockDim;
  if (threads.x * threads.y * threads.z > emulator::kMaxThreads || config->gridDim.y > 65535 ||
      config->dynamicSmemBytes > static_cast<size_t>(emulator::card().shared_kb) << 10 ||
      emulator::has_fault("failed_launch")) {
    return cudaErrorInvalidConfiguration;
  }
  emulator::log_launch(reinterpret_cast<void*>(kernel));
  const std::tuple<Parameters...> parameters(std::forward<Arguments>(arguments)...);
  emulator::run_grid(config->gridDim, threads, config->dynamicSmemBytes, [&] { std::apply(kernel, parameters); });
  return cudaSuccess;
}
