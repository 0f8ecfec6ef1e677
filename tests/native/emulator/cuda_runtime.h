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
  cudaErrorUnsupportedPtxVersion
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };

// Each attribute's number is its value. The sizes are an H100's, but for the multiprocessors and the cache.
enum cudaDeviceAttr {
  cudaDevAttrComputeCapabilityMinor = 0,
  cudaDevAttrComputeCapabilityMajor = 9,
  cudaDevAttrMultiProcessorCount = 2,
  cudaDevAttrMaxSharedMemoryPerBlockOptin = 227 << 10,
  cudaDevAttrL2CacheSize = 256 << 10
};

enum {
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

struct cudaFuncAttributes {};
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
ZF_EMULATE_NOTHING(cudaSetDevice)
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
ZF_EMULATE_NOTHING(cudaMemPoolGetAttribute)
ZF_EMULATE_NOTHING(cudaMemPoolSetAttribute)
ZF_EMULATE_NOTHING(cudaMemPoolTrimTo)

inline const char* cudaGetErrorString(cudaError_t /*status*/) { return "the emulator refused a launch"; }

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

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, Kernel /*kernel*/) {
  return emulator::has_fault("other_card") ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int /*device*/) {
  *value = which;
  return cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  *total_bytes = cudaDeviceProp{}.totalGlobalMem;
  *free_bytes = emulator::has_fault("full_card") ? 0 : *total_bytes;
  return cudaSuccess;
}

inline cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  *pool = &emulator::block;
  return cudaSuccess;
}

namespace emulator {

// Each allocation lies between two guards. The first starts with its size; both are checked when it is freed.
constexpr size_t kGuard = 256;

}  // namespace emulator

template <class T>
cudaError_t cudaMalloc(T** data, size_t bytes) {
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
cudaError_t cudaMallocHost(T** data, size_t bytes) {
  return cudaMalloc(data, bytes);
}

inline cudaError_t cudaMallocFromPoolAsync(void** data, size_t bytes, cudaMemPool_t /*pool*/, cudaStream_t /*stream*/) {
  return emulator::has_fault("full_card") ? cudaErrorMemoryAllocation : cudaMalloc(data, bytes);
}

inline cudaError_t cudaFreeAsync(void* data, cudaStream_t /*stream*/) {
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
      config->dynamicSmemBytes > cudaDevAttrMaxSharedMemoryPerBlockOptin) {
    return cudaErrorInvalidConfiguration;
  }
  emulator::log_launch(reinterpret_cast<void*>(kernel));
  const std::tuple<Parameters...> parameters(std::forward<Arguments>(arguments)...);
  emulator::run_grid(config->gridDim, threads, config->dynamicSmemBytes, [&] { std::apply(kernel, parameters); });
  return cudaSuccess;
}
