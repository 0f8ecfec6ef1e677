// Launching and waiting. All kernels run on the default stream of the current Session's device.
#pragma once

#include <cuda_runtime.h>

#include <utility>

#include "base/error.h"
#include "cuda/devices.h"

namespace zf::cuda {

// Throws MemoryError or DeviceError unless `status` is success.
void check(cudaError_t status);

// False in a forked child, and after a fault that has ruined the CUDA context.
bool runtime_is_usable();

// As in 90 for an H100.
int compute_capability(int device);

// That of the current Session's device.
const DeviceProfile& device_profile();

// Waits for the work launched so far, and lets the user interrupt meanwhile.
void synchronize();

// A device word that turns non-zero when the user interrupts synchronize(). The blocks of a long kernel return at
// once if it is set, so nothing that needs such a kernel's results whole may be launched before synchronize() returns.
const int* cancel_flag();

struct Grid {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes = 0;
};

// One thread for each of `count` items.
inline Grid grid_for(size_t count, unsigned threads = 256) {
  return {static_cast<unsigned>(divide_up(count, threads)), threads};
}

// Lets a kernel have so much dynamic shared memory. Throws DeviceError if the card has too little.
void reserve_shared_memory(const void* kernel, size_t bytes);

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, Arguments&&... arguments) {
  if (grid.blocks.x == 0 || grid.blocks.y == 0) return;
  // Static and dynamic shared memory together may pass 48 kB only on request.
  if (grid.shared_bytes > size_t{16} * 1024)
    reserve_shared_memory(reinterpret_cast<const void*>(kernel), grid.shared_bytes);
  cudaLaunchConfig_t config{};
  config.gridDim = grid.blocks;
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.shared_bytes;
  check(cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...));
}

__device__ __forceinline__ size_t thread_index() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// The block's Grid::shared_bytes, aligned to 16.
template <class T = char>
__device__ __forceinline__ T* dynamic_shared() {
#ifdef __CUDACC__
  extern __shared__ uint4 shared_memory[];
  return reinterpret_cast<T*>(shared_memory);
#else
  return static_cast<T*>(emulator::dynamic_shared());
#endif
}

}  // namespace zf::cuda
