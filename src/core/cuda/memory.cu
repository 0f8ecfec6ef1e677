#include "cuda/memory.cuh"

#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "base/host_array.h"

namespace zf::cuda {
namespace {

// CUDA's own pool, or on a card without one, such as a fraction of a virtual GPU, a list of the blocks that were
// released. cudaFree() would wait for the running kernels, deaf to Ctrl-C. All kernels are on one stream, so a released
// block can serve again at once.
struct Pool {
  cudaMemPool_t handle = nullptr;
  std::multimap<size_t, void*> released;
  size_t released_bytes = 0;
  size_t total_bytes = 0;
  size_t cap = 0;
  MemoryMeter meter;

  // Mapping memory anew costs more than most searches, so this much stays with the process between calls.
  size_t reserve() const { return smaller(cap, total_bytes / 3); }

  size_t idle_bytes() const {
    if (handle == nullptr) return released_bytes;
    uint64_t held = 0;
    check(cudaMemPoolGetAttribute(handle, cudaMemPoolAttrReservedMemCurrent, &held));
    return held - smaller<size_t>(held, meter.used());
  }

  size_t bytes_under_cap() const { return cap - smaller(cap, meter.used()); }
  size_t bytes_held() const { return meter.used() + released_bytes; }

  void free_released() {
    for (const auto& block : released) cudaFree(block.second);
    released.clear();
    released_bytes = 0;
  }

  cudaError_t take(void** data, size_t bytes) {
    if (handle != nullptr) return cudaMallocFromPoolAsync(data, bytes, handle, nullptr);
    if (const auto block = released.find(bytes); block != released.end()) {
      *data = block->second;
      released.erase(block);
      released_bytes -= bytes;
      return cudaSuccess;
    }
    if (!released.empty()) {
      if (bytes_held() + bytes <= reserve() && cudaMalloc(data, bytes) == cudaSuccess) return cudaSuccess;
      cudaGetLastError();
      synchronize();
      free_released();
    }
    return cudaMalloc(data, bytes);
  }

  void give_back(void* data, size_t bytes) {
    if (handle != nullptr) {
      cudaFreeAsync(data, nullptr);
    } else {
      released.emplace(bytes, data);
      released_bytes += bytes;
    }
    meter.remove(bytes);
  }
};

std::mutex pools_mutex;
std::map<int, Pool> pools;
std::set<const void*> allocations;
std::atomic<int64_t> allocations_before_failure{-1};

Pool& pool_of(int device) {
  const std::lock_guard lock(pools_mutex);
  return pools[device];
}

Pool& current_pool() { return pool_of(Session::current().device()); }

void* try_allocate(Pool& pool, size_t bytes) {
  if (bytes > pool.bytes_under_cap()) return nullptr;
  void* data = nullptr;
  const cudaError_t status = pool.take(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status);
  pool.meter.add(bytes);
  const std::lock_guard lock(pools_mutex);
  allocations.insert(data);
  return data;
}

[[noreturn]] void refuse(const Pool& pool, size_t bytes) {
  const bool capped = bytes > pool.bytes_under_cap();
  throw MemoryError("The GPU has too little memory: " + format_bytes(static_cast<double>(pool.meter.used() + bytes)) +
                    " is needed, and " + format_bytes(static_cast<double>(pool.meter.used() + available_bytes())) +
                    (capped ? " is allowed. Raise options(zforest.gpu_memory)" : " is free. Free some") +
                    ", or use device = \"cpu\".");
}

}  // namespace

void open_pool(int device, size_t cap) {
  Pool& pool = pool_of(device);
  if (size_t free_bytes = 0; pool.total_bytes == 0) check(cudaMemGetInfo(&free_bytes, &pool.total_bytes));
  if (pool.handle == nullptr && started_profile(device).has_pools) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    check(cudaMemPoolCreate(&pool.handle, &properties));
  }
  if (pool.cap != cap) {
    pool.cap = cap;
    uint64_t reserve = pool.reserve();
    if (pool.handle != nullptr) check(cudaMemPoolSetAttribute(pool.handle, cudaMemPoolAttrReleaseThreshold, &reserve));
  }
  while (pool.meter.used() > cap && evict_one(device)) {
  }
  pool.meter.reset_peak();
}

// CUDA's own pool has done so already, when the stream was waited for.
void close_pool(int device) noexcept {
  Pool& pool = pool_of(device);
  if (pool.bytes_held() > pool.reserve()) pool.free_released();
}

size_t peak_bytes(int device) { return pool_of(device).meter.peak(); }
size_t cache_limit() { return current_pool().reserve(); }

void* allocate(size_t bytes) {
  if (bytes == 0) return nullptr;
  Pool& pool = current_pool();
  if (allocations_before_failure >= 0 && allocations_before_failure-- == 0) refuse(pool, bytes);
  do {
    if (void* data = try_allocate(pool, bytes)) return data;
  } while (evict_one(Session::current().device()));
  refuse(pool, bytes);
}

void release(void* data, size_t bytes, int device) noexcept {
  if (data == nullptr || !runtime_is_usable()) return;
  const std::lock_guard lock(pools_mutex);
  allocations.erase(data);
  int current = device;
  cudaGetDevice(&current);
  if (current != device) cudaSetDevice(device);
  pools[device].give_back(data, bytes);
  if (current != device) cudaSetDevice(current);
}

bool starts_allocation(const void* address) {
  const std::lock_guard lock(pools_mutex);
  return allocations.count(address) > 0;
}

size_t available_bytes() {
  // Room for the pool's granularity, and for kernels that are not loaded yet.
  constexpr size_t kMargin = size_t{128} << 20;
  const Pool& pool = current_pool();
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes));
  return smaller(pool.bytes_under_cap(), pool.idle_bytes() + free_bytes - smaller(free_bytes, kMargin));
}

bool can_allocate(size_t bytes) {
  const Pool& pool = current_pool();
  if (bytes <= smaller(pool.bytes_under_cap(), pool.idle_bytes())) return true;
  while (bytes > available_bytes()) {
    if (!evict_one(Session::current().device())) return false;
  }
  return true;
}

void release_memory() {
  if (!runtime_is_usable()) return;
  const std::lock_guard lock(pools_mutex);
  for (auto& [device, pool] : pools) {
    check(cudaSetDevice(device));
    check(cudaStreamSynchronize(nullptr));
    if (pool.handle != nullptr) check(cudaMemPoolTrimTo(pool.handle, 0));
    pool.free_released();
  }
}

void fail_allocation_after(int64_t count) { allocations_before_failure = count; }

size_t bytes_in_use() {
  const std::lock_guard lock(pools_mutex);
  size_t bytes = 0;
  for (const auto& entry : pools) bytes += entry.second.meter.used();
  return bytes;
}

}  // namespace zf::cuda
